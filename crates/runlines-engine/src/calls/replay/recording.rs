//! The calls of one recorded trial.

use crate::event::{CallKey, Entry, Event, ModelCall, rebuild_requests};
use crate::journal::JournalError;
use crate::trial::{Recorder, TrialRecord};

#[derive(Default)]
pub(super) struct Recording {
    /// Those of the last attempt first, and those of each attempt in their order.
    pub(super) calls: Vec<RecordedCall>,
}

pub(super) struct RecordedCall {
    pub(super) call: ModelCall,
    /// With its secrets hidden.
    pub(super) body: String,
    /// How many messages the conversation had.
    pub(super) turn: usize,
    attempt: u32,
    /// Its place among the trial's calls.
    pub(super) number: usize,
}

impl Recording {
    /// `recorder` fills in the secrets of the replies.
    pub(super) fn of(history: &[Entry], recorder: &Recorder) -> Result<Self, JournalError> {
        let (mut record, mut calls) = (TrialRecord::default(), Vec::new());
        let mut bodies = rebuild_requests(history).into_iter().map(|(_, body)| body);
        for entry in history {
            record.apply(entry);
            if let Event::Called(stored) = &entry.event {
                calls.push(RecordedCall {
                    call: recorder.restore_call(stored)?,
                    body: bodies.next().unwrap_or_default(),
                    turn: record.message_count(),
                    attempt: record.attempts,
                    number: calls.len(),
                });
            }
        }
        calls.sort_by_key(|recorded| std::cmp::Reverse(recorded.attempt));
        Ok(Self { calls })
    }

    /// A request that was asked again has the reply that came last.
    pub(super) fn find(&self, key: CallKey) -> Option<&RecordedCall> {
        let same = self.calls.iter().filter(|recorded| recorded.call.key == key);
        same.max_by_key(|recorded| recorded.number)
    }
}
