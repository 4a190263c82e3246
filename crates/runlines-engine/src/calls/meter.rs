use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use runlines_core::{Message, Spend, Usage};
use runlines_llm::{Client, Finish, Patience, Reply, Request};

use super::attempts::Attempts;
use super::spending::json_size;
use super::{
    KeyHasher, Recorded, ReplySource, Reservation, RoleModel, RoleTools, describe_messages,
};
use crate::Stop;
use crate::event::{CallKey, ModelCall, Party};
use crate::journal::JournalError;
use crate::otlp::{Inbox, Receiver};
use crate::trial::{Halt, Recorder};

/// The one way to a paid call. It serves what the journal already has, and holds to the budget.
pub(crate) struct Meter {
    pub(crate) recorder: Recorder,
    /// Where the target's spans arrive, if the run takes any.
    pub(crate) spans: Option<Arc<Inbox>>,
    pub(crate) role_tools: RoleTools,
    recorded: OnceLock<Result<Option<Recorded>, JournalError>>,
    /// What is held for the turn under way of a target that makes its own calls.
    pub(super) turn: Mutex<Reservation>,
    /// And for each of its captured calls in flight.
    pub(super) captured: Mutex<HashMap<u64, Reservation>>,
}

/// A reply with what names it in the journal.
pub(crate) struct Called {
    pub(crate) key: CallKey,
    pub(crate) reply: Reply,
}

impl Meter {
    pub(crate) fn new(recorder: Recorder) -> Self {
        let spans = recorder.trial_runner.prepared.otlp.as_ref().map(Receiver::open);
        Self {
            recorder,
            spans,
            role_tools: RoleTools::default(),
            recorded: OnceLock::new(),
            turn: Mutex::default(),
            captured: Mutex::default(),
        }
    }

    pub(crate) fn traceparent(&self) -> Option<String> {
        self.spans.as_ref().map(|spans| spans.traceparent())
    }

    /// This trial's counterpart in the run that is replayed, if one is.
    pub(crate) fn recorded(&self) -> Result<Option<&Recorded>, Halt> {
        let trial_runner = &self.recorder.trial_runner;
        let load = || {
            trial_runner
                .prepared
                .replay
                .as_ref()
                .map(|replay| replay.of(&self.recorder))
                .transpose()
        };
        match self.recorded.get_or_init(load) {
            Ok(recorded) => Ok(recorded.as_ref()),
            Err(error) => Err(Halt::error(Party::Target, format!("cannot replay: {error}"))),
        }
    }

    pub(crate) fn patience(&self, party: Party) -> Patience {
        let patience = self.recorder.trial_runner.prepared.patience;
        let own = self.recorder.trial.case.timeout_seconds.filter(|_| party == Party::Target);
        let timeout = own.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Patience { timeout: timeout.unwrap_or(patience.timeout), ..patience }
    }

    /// Whether the run is stopping and this trial with it. After a Ctrl-C, a conversation that
    /// could not be continued later is still brought to its end.
    pub(crate) fn must_pause(&self) -> bool {
        let Recorder { trial_runner, trial, .. } = &self.recorder;
        match trial_runner.control.stop() {
            None | Some(Stop::Budget(_)) => false,
            Some(Stop::Interrupted) => {
                let record = self.recorder.record();
                let keeps_state = trial_runner.prepared.suite().target.keeps_state()
                    || trial.case.commands != Default::default();
                !(keeps_state && record.ending.is_none() && !record.exchanges.is_empty())
            }
            Some(_) => true,
        }
    }

    /// Before a turn of the target, whose calls are reserved as it makes them.
    pub(crate) async fn admit_turn(&self) -> Result<(), Halt> {
        self.recorder.commit().await?;
        if self.must_pause() { Err(Halt::Paused) } else { Ok(()) }
    }

    /// Stops the run, since every other call would be refused as well.
    pub(crate) fn refused(&self, party: Party, message: String) -> Halt {
        let trial_runner = &self.recorder.trial_runner;
        let message = trial_runner.prepared.secrets.hide(&message).into_owned();
        trial_runner.control.drain(Stop::Refused { party, message: message.clone() });
        Halt::error(party, message)
    }

    pub(crate) fn keep(&self, call: ModelCall, request_body: String) -> Result<(), Halt> {
        Ok(self.recorder.note_call(call, request_body)?)
    }

    /// `asker` tells apart equal requests that must each be answered, as an ensemble's are.
    pub(crate) async fn call(
        &self,
        role_model: &RoleModel,
        request: Request<'_>,
        asker: u32,
        fake: &(dyn Fn() -> String + Sync),
    ) -> Result<Called, Halt> {
        let turn = self.recorder.record().message_count();
        let key =
            KeyHasher::of(&(role_model.settings, turn, asker, request.messages, request.tools));
        if let Some(known) = self.recalled(key).filter(|_| role_model.recalls) {
            self.recorder.note_recalled(key)?;
            return Ok(known);
        }
        self.admit_turn().await?;
        let (reply, body, latency_ms) = match &role_model.reply_source {
            ReplySource::Live(client) => self.send(role_model.party, client, request).await?,
            ReplySource::Fake => {
                self.count(1).await.map(|()| (fake_reply(fake()), String::new(), 0.0))?
            }
            ReplySource::Replayed => self.replay(role_model.party, key, request)?,
        };
        let replayed = matches!(role_model.reply_source, ReplySource::Replayed);
        let (party, request, reply) = (role_model.party, Default::default(), Some(reply));
        self.keep(ModelCall { party, key, request, reply, raw: None, latency_ms, replayed }, body)?;
        self.recalled(key).ok_or_else(|| Halt::error(party, "its reply was not kept"))
    }

    fn recalled(&self, key: CallKey) -> Option<Called> {
        let call = self.recorder.recall(key)?;
        Some(Called { key, reply: call.reply.clone()? })
    }

    async fn send(
        &self,
        party: Party,
        client: &Client,
        request: Request<'_>,
    ) -> Result<(Reply, String, f64), Halt> {
        let bytes = || json_size(&(request.messages, request.tools));
        let attempts = Attempts::new(self, party, client, &bytes);
        let done = client.call(request, self.patience(party), &attempts).await;
        let done = done.map_err(|error| attempts.halt_for(error))?;
        let spend = Spend::of_call(done.reply.usage, done.reply.cost_usd);
        match done.reply.finish {
            Finish::Broken => attempts.take_reservation().settle_failed(spend),
            _ => attempts.take_reservation().settle(spend),
        }
        Ok((done.reply, done.request_body, crate::target::milliseconds(done.latency)))
    }

    fn replay(
        &self,
        party: Party,
        key: CallKey,
        request: Request<'_>,
    ) -> Result<(Reply, String, f64), Halt> {
        let recorded = self.recorded()?.ok_or_else(|| Halt::error(party, "no run is replayed"))?;
        match recorded.find(key) {
            Some((ModelCall { reply: Some(reply), latency_ms, .. }, body)) => {
                Ok((reply.clone(), body.to_owned(), *latency_ms))
            }
            _ => {
                let request = self.recorder.hide(&describe_messages(request.messages));
                Err(Halt::error(party, recorded.miss(party, &request)))
            }
        }
    }
}

fn fake_reply(text: String) -> Reply {
    let reply = Reply::of(Message::assistant(text));
    Reply { usage: Some(Usage::default()), cost_usd: Some(0.0), ..reply }
}
