use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use runlines_core::{Message, Part, Role, locked};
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
    /// The messages sent in each replay.
    pub(super) played: Mutex<HashMap<(Vec<Piece>, u32), usize>>,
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

    pub(super) async fn play(
        &self,
        talk: &[Piece],
        samples: Range<u32>,
    ) -> Result<Vec<Arc<TrialRecord>>, LabError> {
        let probe = &Probe::scripted(&self.failed_trial.case, self.messages(talk));
        let one = |sample| async move {
            let record = self.lab.play(probe.clone().sample(sample)).await?;
            locked(&self.played).insert((talk.to_vec(), sample), record.exchanges.len());
            Ok(record)
        };
        self.lab.each(samples, one).await
    }
}

impl Oracle for Replays<'_> {
    async fn failures(&self, talk: &[Piece], samples: Range<u32>) -> Result<u32, LabError> {
        if !self.guard.admits(self.lab, &self.messages(talk)).await? {
            return Ok(0);
        }
        let fails = |record: &&Arc<TrialRecord>| {
            self.failed_trial.fault.found_in(record).is_some() && self.guard.accepts(record)
        };
        Ok(self.play(talk, samples).await?.iter().filter(fails).count() as u32)
    }
}
