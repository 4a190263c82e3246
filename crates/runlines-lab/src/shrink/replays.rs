use std::ops::Range;
use std::sync::{Arc, Mutex};

use runlines_core::{Message, Outcome, Part, Role, locked};
use runlines_engine::event::Ending;
use runlines_engine::trial::TrialRecord;

use super::guard::Guard;
use super::search::{Oracle, Piece};
use super::shrunk::FailedTrial;
use crate::{Experiment, LabError, Probe};
use runlines_analysis::sentences::sentences;

/// Plays parts of a failed conversation to the real target.
pub(super) struct Replays<'a> {
    pub(super) lab: &'a Experiment,
    pub(super) failed_trial: &'a FailedTrial,
    pub(super) guard: Guard,
    pub(super) played: Mutex<Vec<Replay>>,
}

pub(super) struct Replay {
    messages: Vec<Message>,
    sample: u32,
    /// The turns that were taken from another replay.
    reused: usize,
    record: Arc<TrialRecord>,
}

impl Replay {
    /// How many of its first turns had these messages.
    fn turns_shared_with(&self, messages: &[Message]) -> usize {
        let answered = self.messages.iter().take(self.record.answers().count());
        answered.zip(messages).take_while(|(own, other)| own == other).count()
    }

    fn has_verdict(&self) -> bool {
        self.record.verdict.as_ref().is_some_and(|end| end.outcome != Outcome::Error)
    }
}

impl Replays<'_> {
    pub(super) fn all_pieces(&self) -> Vec<Piece> {
        let counts =
            self.failed_trial.record.exchanges.iter().map(|one| sentences(&one.user.text()).len());
        counts
            .enumerate()
            .flat_map(|(message, count)| (0..count).map(move |n| (message, n)))
            .collect()
    }

    pub(super) fn messages(&self, talk: &[Piece]) -> Vec<Message> {
        let message = |pieces: &[Piece]| {
            let whole = &self.failed_trial.record.exchanges[pieces[0].0].user;
            let text = whole.text();
            let all = sentences(&text);
            if pieces.len() == all.len() {
                return whole.clone();
            }
            let text: String = pieces.iter().map(|(_, sentence)| all[*sentence]).collect();
            let attached =
                whole.parts.iter().filter(|part| !matches!(part, Part::Text(_))).cloned();
            Message::new(
                Role::User,
                [Part::Text(text.trim().into())].into_iter().chain(attached).collect(),
            )
        };
        talk.chunk_by(|a, b| a.0 == b.0).map(message).collect()
    }

    /// The messages that the agent was sent.
    pub(super) fn calls(&self) -> usize {
        let sent = |replay: &Replay| replay.record.exchanges.len().saturating_sub(replay.reused);
        locked(&self.played).iter().map(sent).sum()
    }

    /// Each replay starts at the first message.
    pub(super) async fn play(
        &self,
        talk: &[Piece],
        samples: Range<u32>,
    ) -> Result<Vec<Arc<TrialRecord>>, LabError> {
        let messages = self.messages(talk);
        let probe = &Probe::scripted(&self.failed_trial.case, messages.clone());
        let records = self.lab.each(samples.clone(), |n| self.lab.play(probe.clone().sample(n)));
        let records = records.await?;
        // In the order of the samples, so that a resumed search reuses the same turns.
        for (sample, record) in samples.zip(records.clone()) {
            self.note(Replay { messages: messages.clone(), sample, reused: 0, record });
        }
        Ok(records)
    }

    fn note(&self, new: Replay) {
        let played = &mut *locked(&self.played);
        let is_same = |old: &Replay| {
            (old.sample, old.reused, &old.messages) == (new.sample, new.reused, &new.messages)
        };
        if !played.iter().any(is_same) {
            played.push(new);
        }
    }

    /// An earlier replay, and how many of its turns this one can take.
    fn reusable(&self, messages: &[Message], sample: u32) -> Option<(Arc<TrialRecord>, usize)> {
        let (case, played) = (&self.failed_trial.case, locked(&self.played));
        // The user's own code may read or prepare state that only a whole replay makes.
        if case.has_commands() || case.custom_checks().next().is_some() {
            return None;
        }
        let earlier = played.iter().filter(|replay| replay.has_verdict());
        // A longer replay that began with these messages needs only to be checked up to there.
        let mut longer = earlier.clone().filter(|replay| {
            (replay.reused + 1..replay.messages.len()).contains(&messages.len())
                && replay.turns_shared_with(messages) == messages.len()
        });
        if let Some(longer) = longer.nth(sample as usize - 1) {
            return Some((longer.record.clone(), messages.len()));
        }
        if self.lab.prepared().suite().target.keeps_state() {
            return None;
        }
        // The first turns of a replay that passed may lack what the failure needs.
        let failed = earlier.filter(|replay| self.fails(&replay.record));
        let before_last = &messages[..messages.len() - 1];
        let shared = failed.map(|replay| (replay, replay.turns_shared_with(before_last)));
        let (replay, turns) = shared.max_by_key(|(_, turns)| *turns)?;
        (turns > 0).then(|| (replay.record.clone(), turns))
    }

    fn fails(&self, record: &TrialRecord) -> bool {
        self.failed_trial.fault.found_in(record).is_some() && self.guard.accepts(record)
    }
}

impl Oracle for Replays<'_> {
    async fn replay(&self, talk: &[Piece], samples: Range<u32>) -> Result<Vec<bool>, LabError> {
        if !self.guard.admits(self.lab, &self.messages(talk)).await? {
            return Ok(vec![false; samples.len()]);
        }
        Ok(self.play(talk, samples).await?.iter().map(|record| self.fails(record)).collect())
    }

    async fn quick_replay(&self, talk: &[Piece], sample: u32) -> Result<bool, LabError> {
        let messages = self.messages(talk);
        let Some((earlier, turns)) = self.reusable(&messages, sample) else {
            return Ok(self.replay(talk, sample..sample + 1).await?.contains(&true));
        };
        if !self.guard.admits(self.lab, &messages).await? {
            return Ok(false);
        }
        let case = Probe::scripted(&self.failed_trial.case, messages.clone()).case;
        let mut probe = Probe::after(case, &earlier.exchanges[..turns]).sample(sample);
        if turns == messages.len() {
            probe = probe.ended(Ending::ScriptDone);
        }
        let record = self.lab.play(probe).await?;
        // A trial starts over if its tools had state in the turns that it was given.
        let reused = if record.attempts > 1 { 0 } else { turns };
        let fails = self.fails(&record);
        self.note(Replay { messages, sample, reused, record });
        Ok(fails)
    }
}
