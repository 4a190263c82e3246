use std::time::Instant;

use runlines_llm::{Client, ErrorKind, Patience};

use super::attempts::Attempts;
use super::{KeyHasher, Meter};
use crate::event::{ModelCall, Party, RawReply};
use crate::journal::JournalError;
use crate::trial::Halt;

impl Meter {
    /// A tool's call for embeddings. The vectors are kept, for a resume and a replay. The inner
    /// error is one that the tool can tell its model of.
    pub(crate) async fn embed(
        &self,
        party: Party,
        client: &Client,
        texts: &[String],
        patience: Patience,
    ) -> Result<Result<Vec<Vec<f32>>, String>, Halt> {
        let key = KeyHasher::of(&(client.model(), texts));
        let vectors_of = |call: &ModelCall| serde_json::from_str(&call.raw.as_ref()?.body).ok();
        if let Some(known) = self.recorder.recall(key).and_then(|call| vectors_of(&call)) {
            return Ok(Ok(known));
        }
        let request = serde_json::json!({"model": client.model(), "input": texts}).to_string();
        if let Some(recorded) = self.recorded()? {
            let found = recorded.find(key).and_then(|(call, _)| Some((call, vectors_of(call)?)));
            let missing = || Halt::error(party, "this request for embeddings has no recording");
            let (call, vectors) = found.ok_or_else(missing)?;
            self.keep(ModelCall { replayed: true, ..call.clone() }, request)?;
            return Ok(Ok(vectors));
        }
        self.admit_turn().await?;
        let (bytes, started) = (|| request.len() as u64, Instant::now());
        let attempts = Attempts::new(self, party, client, &bytes);
        let vectors = match client.embed(texts, patience, &attempts).await {
            Ok(vectors) => vectors,
            Err(error) if error.kind == ErrorKind::Cancelled => {
                return Err(attempts.halt_for(error));
            }
            Err(error) => return Ok(Err(error.message)),
        };
        let raw = Some(RawReply {
            path: "/embeddings".into(),
            content_type: "application/json".into(),
            body: serde_json::to_string(&vectors).map_err(JournalError::from)?,
        });
        let latency_ms = crate::target::milliseconds(started.elapsed());
        let call = ModelCall {
            party,
            key,
            request: Default::default(),
            reply: None,
            raw,
            latency_ms,
            replayed: false,
        };
        self.keep(call, request.clone()).map(|()| Ok(vectors))
    }
}
