use std::sync::Arc;

use runlines_core::suite::Case;
use serde::{Deserialize, Serialize};

use crate::trial::{Trial, TrialId};

/// Which trials a run has. A trial's id depends only on its case and repetition, so a plan can
/// grow without renaming any.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Plan {
    /// This many repeats of every case.
    Even(u32),
    /// The repeats of each case, in the suite's order.
    ByCase(Vec<u32>),
}

impl Plan {
    pub fn repeats_of(&self, place: usize) -> u32 {
        match self {
            Self::Even(repeats) => *repeats,
            Self::ByCase(repeats) => repeats.get(place).copied().unwrap_or(0),
        }
    }

    pub fn most_repeats(&self) -> u32 {
        match self {
            Self::Even(repeats) => *repeats,
            Self::ByCase(repeats) => repeats.iter().copied().max().unwrap_or(0),
        }
    }

    pub fn trial_count(&self, cases: &[Arc<Case>]) -> u64 {
        (0..cases.len()).map(|place| u64::from(self.repeats_of(place))).sum()
    }

    pub(super) fn fits(&self, cases: &[Arc<Case>]) -> bool {
        u64::from(self.most_repeats()) * cases.len() as u64 <= u32::MAX.into()
    }

    /// In the order of their ids.
    pub fn trials<'a>(&'a self, cases: &'a [Arc<Case>]) -> impl Iterator<Item = Trial> + Send + 'a {
        (1..=self.most_repeats()).flat_map(move |repetition| {
            let places =
                (0..cases.len()).filter(move |place| repetition <= self.repeats_of(*place));
            places.map(move |place| trial(cases, place, repetition))
        })
    }

    pub fn trials_of<'a>(
        &self,
        cases: &'a [Arc<Case>],
        place: usize,
    ) -> impl Iterator<Item = Trial> + use<'a> {
        (1..=self.repeats_of(place)).map(move |repetition| trial(cases, place, repetition))
    }

    pub fn find(&self, cases: &[Arc<Case>], id: TrialId) -> Option<Trial> {
        let index = id.0.checked_sub(1)? as usize;
        let (place, repetition) =
            (index.checked_rem(cases.len())?, (index / cases.len()) as u32 + 1);
        (repetition <= self.repeats_of(place)).then(|| trial(cases, place, repetition))
    }
}

fn trial(cases: &[Arc<Case>], place: usize, repetition: u32) -> Trial {
    let id = TrialId((repetition - 1) * cases.len() as u32 + place as u32 + 1);
    Trial { id, case: Arc::clone(&cases[place]), repetition }
}
