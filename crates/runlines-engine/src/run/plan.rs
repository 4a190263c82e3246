use std::sync::Arc;

use runlines_core::suite::Case;
use serde::{Deserialize, Serialize};

use super::{Shard, Share};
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
    Share(Share),
}

impl Plan {
    pub fn repeats_of(&self, place: usize) -> u32 {
        self.repetitions(place).len() as u32
    }

    pub fn most_repeats(&self) -> u32 {
        match self {
            Self::Even(repeats) | Self::Share(Share { repeats, .. }) => *repeats,
            Self::ByCase(repeats) => repeats.iter().copied().max().unwrap_or(0),
        }
    }

    pub fn shard(&self) -> Option<Shard> {
        if let Self::Share(share) = self { Some(share.shard) } else { None }
    }

    pub fn trial_count(&self, cases: &[Arc<Case>]) -> u64 {
        (0..cases.len()).map(|place| u64::from(self.repeats_of(place))).sum()
    }

    pub(super) fn fits(&self, cases: &[Arc<Case>]) -> bool {
        u64::from(self.most_repeats()) * self.ids_a_repeat(cases) as u64 <= u32::MAX.into()
    }

    /// In the order of their ids.
    pub fn trials<'a>(&'a self, cases: &'a [Arc<Case>]) -> impl Iterator<Item = Trial> + Send + 'a {
        (1..=self.most_repeats()).flat_map(move |repetition| {
            let places = (0..cases.len()).filter(move |place| self.has(*place, repetition));
            places.map(move |place| self.maker(cases, place)(repetition))
        })
    }

    pub fn trials_of<'a>(
        &self,
        cases: &'a [Arc<Case>],
        place: usize,
    ) -> impl Iterator<Item = Trial> + use<'a> {
        self.repetitions(place).map(self.maker(cases, place))
    }

    pub fn find(&self, cases: &[Arc<Case>], id: TrialId) -> Option<Trial> {
        let (index, width) = (id.0.checked_sub(1)? as usize, self.ids_a_repeat(cases));
        let (mut place, repetition) = (index.checked_rem(width)?, (index / width) as u32 + 1);
        if let Self::Share(share) = self {
            place = share.places.binary_search(&(place as u32)).ok()?;
        }
        self.has(place, repetition).then(|| self.maker(cases, place)(repetition))
    }

    fn repetitions(&self, place: usize) -> std::iter::StepBy<std::ops::Range<u32>> {
        let repeats = match self {
            Self::Even(repeats) => *repeats,
            Self::ByCase(repeats) => repeats.get(place).copied().unwrap_or(0),
            Self::Share(share) => match share.places.get(place) {
                Some(place) => return share.repetitions(*place),
                None => 0,
            },
        };
        (1..repeats.saturating_add(1)).step_by(1)
    }

    fn has(&self, place: usize, repetition: u32) -> bool {
        match self {
            Self::Share(share) => {
                share.places.get(place).is_some_and(|p| share.has(*p, repetition))
            }
            _ => repetition <= self.repeats_of(place),
        }
    }

    fn ids_a_repeat(&self, cases: &[Arc<Case>]) -> usize {
        if let Self::Share(share) = self { share.cases as usize } else { cases.len() }
    }

    /// Makes the trials of one case from their repetitions.
    fn maker<'a>(&self, cases: &'a [Arc<Case>], place: usize) -> impl Fn(u32) -> Trial + use<'a> {
        let width = self.ids_a_repeat(cases) as u32;
        let first = 1 + match self {
            Self::Share(share) => share.places.get(place).copied().unwrap_or_default(),
            _ => place as u32,
        };
        move |repetition| Trial {
            id: TrialId((repetition - 1) * width + first),
            case: Arc::clone(&cases[place]),
            repetition,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use runlines_core::suite::{CaseId, Suite};

    use super::*;

    fn key(trial: Trial) -> (TrialId, CaseId, u32) {
        (trial.id, trial.case.id.clone(), trial.repetition)
    }

    #[test]
    fn a_stored_share_keeps_its_trials() {
        let stored = r#"{"share": {"shard": {"index": 2, "count": 2}, "repeats": 3, "cases": 3,
            "places": [1, 2], "digest": "0"}}"#;
        let (plan, cases) =
            (serde_json::from_str::<Plan>(stored).unwrap(), vec![Arc::default(); 2]);
        assert!(plan.trials(&cases).map(|trial| trial.id.0).eq([2, 5, 6, 8]));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn shards_divide_a_run_evenly(cases in 1..20, repeats in 1..12u32, count in 1..12u32) {
            let case = |n: i32| Case { id: CaseId(n.to_string()), ..Case::default() }.into();
            let mut whole = Suite { cases: (0..cases).map(case).collect(), ..Suite::default() };
            whole.run.count = repeats;
            let expected: Vec<_> = Plan::Even(repeats).trials(&whole.cases).map(key).collect();
            let mut all = Vec::new();
            for index in 1..=count {
                let mut suite = whole.clone();
                let plan = Shard { index, count }.narrow(&mut suite);
                let cases = &suite.cases;
                let own: Vec<_> = plan.trials(cases).map(key).collect();
                prop_assert!(own.len().abs_diff(expected.len() / count as usize) <= 1);
                prop_assert_eq!(own.len() as u64, plan.trial_count(cases));
                let found = expected.iter().filter_map(|trial| plan.find(cases, trial.0));
                prop_assert_eq!(&found.map(key).collect::<Vec<_>>(), &own);
                let by_case = (0..cases.len()).flat_map(|place| plan.trials_of(cases, place));
                let mut by_case: Vec<_> = by_case.map(key).collect();
                by_case.sort();
                prop_assert_eq!(&by_case, &own);
                all.extend(own);
            }
            all.sort();
            prop_assert_eq!(all, expected);
        }
    }
}
