use std::sync::Arc;

use runlines_core::{Message, Spend, Usage};
use runlines_llm::{Client, Finish, Reply, Request};

use super::attempts::Attempts;
use super::key::KeyHasher;
use super::limits::{TrialLimits, json_size};
use super::replay::TrialReplay;
use super::role_model::{ReplySource, RoleModel};
use crate::event::{CallKey, ModelCall, Party};
use crate::target::milliseconds;
use crate::trial::{Halt, Recorder};

/// Makes one trial's model calls. A reply comes from the trial's own history, else from the
/// replayed run, and only else from the model.
pub(crate) struct ModelCaller {
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) limits: Arc<TrialLimits>,
    pub(crate) replay: TrialReplay,
    /// Sent with the target's calls, if the run takes its spans.
    traceparent: Option<String>,
}

/// A reply with what names it in the journal.
pub(crate) struct Called {
    pub(crate) key: CallKey,
    pub(crate) reply: Reply,
}

impl ModelCaller {
    pub(crate) fn new(recorder: Arc<Recorder>, traceparent: Option<String>) -> Self {
        let limits = TrialLimits::new(Arc::clone(&recorder)).into();
        Self { replay: TrialReplay::new(Arc::clone(&recorder)), recorder, limits, traceparent }
    }

    /// `asker` tells apart equal requests that must each be answered, as an ensemble's are.
    pub(crate) async fn call(
        &self,
        role_model: &RoleModel,
        request: Request<'_>,
        asker: u32,
        fake: &(dyn Fn() -> String + Sync),
    ) -> Result<Called, Halt> {
        let (party, turn) = (role_model.party, self.recorder.record().message_count());
        let key =
            KeyHasher::of(&(role_model.settings, turn, asker, request.messages, request.tools));
        if let Some(known) = self.recalled(key).filter(|_| role_model.recalls) {
            self.recorder.note_recalled(key)?;
            return Ok(known);
        }
        self.limits.admit_turn().await?;
        let setup = Some(KeyHasher::of(&(role_model.settings, turn, asker)));
        let mut call = ModelCall { setup, ..ModelCall::new(party, key) };
        let body = match &role_model.reply_source {
            ReplySource::Live(client) => self.send(&mut call, client, request).await?,
            ReplySource::Fake => {
                self.limits.count(1).await?;
                call.reply = Some(fake_reply(fake()));
                String::new()
            }
            ReplySource::Replayed => self.replay.answer(&mut call, request)?,
        };
        self.recorder.note_call(call, body)?;
        self.recalled(key).ok_or_else(|| Halt::error(party, "its reply was not kept"))
    }

    fn recalled(&self, key: CallKey) -> Option<Called> {
        let call = self.recorder.recall(key)?;
        Some(Called { key, reply: call.reply.clone()? })
    }

    /// Puts the reply into `call`, and gives the body that was sent.
    async fn send(
        &self,
        call: &mut ModelCall,
        client: &Client,
        request: Request<'_>,
    ) -> Result<String, Halt> {
        let bytes = || json_size(&(request.messages, request.tools));
        let mut attempts = Attempts::new(&self.limits, call.party, client, &bytes);
        attempts.traceparent = self.traceparent.as_deref().filter(|_| call.party == Party::Target);
        let done = client.call(request, self.limits.patience(call.party), &attempts).await;
        let done = done.map_err(|error| attempts.halt_for(error))?;
        let spend = Spend::of_call(done.reply.usage, done.reply.cost_usd);
        match done.reply.finish {
            Finish::Broken => attempts.take_reservation().settle_failed(spend),
            _ => attempts.take_reservation().settle(spend),
        }
        (call.reply, call.latency_ms) = (Some(done.reply), milliseconds(done.latency));
        Ok(done.request_body)
    }
}

fn fake_reply(text: String) -> Reply {
    let reply = Reply::of(Message::assistant(text));
    Reply { usage: Some(Usage::default()), cost_usd: Some(0.0), ..reply }
}
