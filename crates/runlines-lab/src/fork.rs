//! Going on from the middle of a stored conversation.

use std::sync::Arc;

use runlines_core::Message;
use runlines_core::suite::Case;
use runlines_core::text::counted;
use runlines_engine::event::Entry;
use runlines_engine::trial::TrialRecord;

use crate::{LabError, Probe};

pub struct Fork {
    /// Its script begins with what the user said, for a target that must hear it all again.
    pub case: Arc<Case>,
    probe: Probe,
}

impl Fork {
    /// The turns before `turn` stay as they were. At `turn` the user says `message`, or the same
    /// again, and all from there on is new.
    pub fn at(
        case: &Case,
        record: &TrialRecord,
        turn: usize,
        message: Option<Message>,
    ) -> Result<Self, LabError> {
        let last =
            if message.is_some() { record.answers().count() + 1 } else { record.exchanges.len() };
        let model = record.exchanges.get(turn.saturating_sub(1)).or(record.exchanges.last());
        let Some(mut next) = model.cloned().filter(|_| (1..=last).contains(&turn)) else {
            return Err(LabError::Invalid(format!(
                "the conversation has {}, so it cannot fork at turn {turn}\nTurns count the user's messages from 1. With --message, one more can follow the last.",
                counted(record.exchanges.len(), "turn")
            )));
        };
        if let Some(message) = message {
            (next.user, next.user_steps, next.is_last) = (message, Vec::new(), false);
        }
        (next.answer, next.observation) = (None, None);
        let exchanges = [&record.exchanges[..turn - 1], &[next]].concat();
        let said = exchanges.iter().map(|exchange| exchange.user.clone());
        let case = Arc::new(Case {
            script: said.chain(case.script.iter().skip(turn).cloned()).collect(),
            max_replies: case.max_replies.max(turn as u32),
            ..case.clone()
        });
        Ok(Self { probe: Probe::after(case.clone(), &exchanges), case })
    }

    /// What each trial of the fork begins with.
    pub fn history(&self) -> Vec<Entry> {
        self.probe.clone().into_prefix().into_iter().map(Entry::from).collect()
    }
}
