use std::time::Instant;

use runlines_llm::{Client, ErrorKind, Patience};

use super::attempts::Attempts;
use super::{KeyHasher, ModelCaller};
use crate::event::{ModelCall, Party, RawReply};
use crate::journal::JournalError;
use crate::trial::Halt;

impl ModelCaller {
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
        if self.replay.is_on() {
            let found =
                self.replay.find_exact(key)?.and_then(|call| Some((call, vectors_of(call)?)));
            let missing = || Halt::error(party, "this request for embeddings has no recording");
            let (call, vectors) = found.ok_or_else(missing)?;
            self.recorder.note_call(ModelCall { replayed: true, ..call.clone() }, request)?;
            return Ok(Ok(vectors));
        }
        self.limits.admit_turn().await?;
        let (bytes, started) = (|| request.len() as u64, Instant::now());
        let attempts = Attempts::new(&self.limits, party, client, &bytes);
        let vectors = match client.embed(texts, patience, &attempts).await {
            Ok(vectors) => vectors,
            Err(error) if error.kind == ErrorKind::Cancelled => {
                return Err(attempts.halt_for(error));
            }
            Err(error) => return Ok(Err(error.message)),
        };
        let raw = Some(RawReply {
            variable: None,
            path: "/embeddings".into(),
            content_type: "application/json".into(),
            body: serde_json::to_string(&vectors).map_err(JournalError::from)?,
        });
        let latency_ms = crate::target::milliseconds(started.elapsed());
        let call = ModelCall { raw, latency_ms, ..ModelCall::new(party, key) };
        self.recorder.note_call(call, request.clone())?;
        Ok(Ok(vectors))
    }
}
