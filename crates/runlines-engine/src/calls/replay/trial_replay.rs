//! Finding the recorded reply to each request of one trial.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use runlines_llm::Request;
use runlines_llm::wire::{conversation_in, conversations_of};
use serde_json::Value;

use super::difference::{describe_body, describe_messages, explain_miss};
use super::recording::Recording;
use super::tolerance::{Ignored, Tolerance};
use crate::event::{CallKey, ModelCall, Party};
use crate::journal::JournalError;
use crate::trial::{Halt, Recorder};

pub(crate) struct TrialReplay {
    recorder: Arc<Recorder>,
    recording: OnceLock<Result<Recording, JournalError>>,
}

/// A request of the agent's own code.
pub(crate) struct CapturedRequest<'a> {
    pub(crate) key: CallKey,
    pub(crate) path: &'a str,
    pub(crate) body: &'a [u8],
}

impl TrialReplay {
    pub(crate) fn new(recorder: Arc<Recorder>) -> Self {
        Self { recorder, recording: OnceLock::new() }
    }

    /// Whether a run is replayed.
    pub(crate) fn is_on(&self) -> bool {
        self.recorder.trial_runner.prepared.replay.is_some()
    }

    pub(crate) fn find_exact(&self, key: CallKey) -> Result<Option<&ModelCall>, Halt> {
        Ok(self.recording()?.find(key).map(|recorded| &recorded.call))
    }

    /// Puts the recorded reply into a `call` of one of our own roles, and gives the recorded body.
    pub(crate) fn answer(
        &self,
        call: &mut ModelCall,
        request: Request<'_>,
    ) -> Result<String, Halt> {
        let recording = self.recording()?;
        let nearly = || {
            let mut forms = conversations_of(request);
            forms.iter_mut().for_each(|form| self.recorder.hide_in_json(form));
            let alike = recording.calls.iter().filter(|other| other.call.setup == call.setup);
            let matching = alike.filter_map(|other| {
                let then = conversation_in(other.body.as_bytes());
                let ignored = forms.iter().find_map(|now| self.tolerance().compare(&then, now))?;
                (!ignored.is_empty()).then_some((other, ignored))
            });
            matching.max_by_key(|(other, _)| other.number)
        };
        let exact = recording.find(call.key).map(|recorded| (recorded, Ignored::new()));
        let Some((recorded, ignored)) = exact.or_else(nearly) else {
            return Err(self.miss(recording, call.party, &describe_messages(request.messages)));
        };
        (call.reply, call.latency_ms) = (recorded.call.reply.clone(), recorded.call.latency_ms);
        (call.replayed, call.ignored) = (true, ignored);
        Ok(recorded.body.clone())
    }

    /// `served` has the numbers of the recorded calls that this turn has used: each answers once.
    pub(crate) fn answer_captured(
        &self,
        request: &CapturedRequest<'_>,
        served: &mut HashSet<usize>,
    ) -> Result<ModelCall, Halt> {
        let (recording, turn) = (self.recording()?, self.recorder.record().message_count());
        let nearly = || {
            let now = document(&self.recorder.hide(&String::from_utf8_lossy(request.body)));
            let mut alike = recording.calls.iter().filter(|other| {
                let is_same_path = other.call.raw.as_ref().is_some_and(|r| r.path == request.path);
                is_same_path && other.turn == turn && !served.contains(&other.number)
            });
            alike.find_map(|other| {
                Some((other, self.tolerance().compare(&document(&other.body), &now)?))
            })
        };
        let exact = recording.find(request.key).filter(|same| !served.contains(&same.number));
        let Some((recorded, ignored)) = exact.map(|same| (same, Ignored::new())).or_else(nearly)
        else {
            let described = describe_body(request.path, request.body);
            return Err(self.miss(recording, Party::Target, &described));
        };
        // An earlier attempt's copy of the request must not answer a further repeat of it.
        let copies = recording.calls.iter().filter(|other| other.call.key == recorded.call.key);
        served.extend(copies.map(|copy| copy.number));
        Ok(ModelCall { key: request.key, replayed: true, ignored, ..recorded.call.clone() })
    }

    fn recording(&self) -> Result<&Recording, Halt> {
        let load = || match &self.recorder.trial_runner.prepared.replay {
            Some(replay) => {
                Recording::of(&replay.history_of(&self.recorder.trial)?, &self.recorder)
            }
            None => Ok(Recording::default()),
        };
        let loaded = self.recording.get_or_init(load).as_ref();
        loaded.map_err(|error| Halt::error(Party::Target, format!("cannot replay: {error}")))
    }

    fn tolerance(&self) -> Tolerance<'_> {
        Tolerance(&self.recorder.trial_runner.prepared.suite().run.replay_ignore)
    }

    fn miss(&self, recording: &Recording, party: Party, described: &str) -> Halt {
        let recorded = recording.calls.iter().filter(|other| other.call.party == party);
        let (trial, candidates) = (self.recorder.trial.id, recorded.clone().count());
        tracing::info!(%trial, %party, candidates, "no recorded request matches this one");
        // Hidden before lines are cut, which could leave half a secret.
        Halt::error(party, explain_miss(recorded, &self.recorder.hide(described), self.tolerance()))
    }
}

fn document(body: &str) -> Value {
    serde_json::from_str(body).unwrap_or_else(|_| body.into())
}
