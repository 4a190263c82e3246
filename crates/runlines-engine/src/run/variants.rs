//! A run of several variants, which gets its trials in stages, and the swaps that matched no call.

use runlines_core::stats::gate::variants::{USUAL_MARGIN, VariantTrials, next_stage, stages};
use runlines_core::suite::{Case, Suite, SwapPart, Target};

use super::{Origin, Plan, StoredRun, Totals, facts_of};
use crate::journal::{JournalError, Progress};

/// A model or a prompt that was in none of a target's calls, so that it was not tested.
#[derive(Clone, Debug, PartialEq)]
pub struct MissedSwap {
    /// `None` for the suite's own target.
    pub variant: Option<String>,
    pub message: String,
}

impl Plan {
    /// What a run of the suite's variants begins with.
    pub fn first_stage_of_variants(suite: &Suite) -> Self {
        let cases = suite.cases.len() / suite.variants.len().max(1);
        Self::ByCase(vec![stages(suite.run.count, cases)[0]; suite.cases.len()])
    }
}

impl Totals {
    pub fn has_missed_swap(&self, case: &Case) -> bool {
        self.missed_swaps.iter().any(|missed| missed.variant == case.variant)
    }
}

impl StoredRun {
    /// In the order of the suite's variants, and without costs.
    pub fn variant_trials(&self, totals: &Totals) -> Vec<VariantTrials> {
        let of_variant = |variant| {
            let cases =
                || self.suite.places_of(variant).map(|p| (&*self.suite.cases[p], &totals.cases[p]));
            VariantTrials {
                cases: cases()
                    .map(|(_, totals)| (totals.tally, totals.without_verdict()))
                    .collect(),
                cost_usd: None,
                broke_prohibition: cases().any(|(case, totals)| {
                    facts_of(case, totals).absolute_breaks().next().is_some()
                }),
                missed_swap: cases().any(|(case, _)| totals.has_missed_swap(case)),
            }
        };
        self.suite.variants.iter().map(of_variant).collect()
    }

    pub fn margin(&self) -> f64 {
        self.suite.run.margin.unwrap_or(USUAL_MARGIN)
    }

    /// The plan with the variants' next stage added, if they have one to go.
    pub fn next_stage_of_variants(&self, totals: &Totals) -> Option<Plan> {
        let is_played = matches!(self.header.origin, Origin::Live | Origin::Replay(_));
        let variants = &self.suite.variants;
        (is_played && !variants.is_empty() && matches!(self.plan, Plan::ByCase(_))).then_some(())?;
        let repeats =
            next_stage(&self.variant_trials(totals), self.suite.run.count, self.margin())?;
        let mut plan = vec![0; self.suite.cases.len()];
        for (variant, repeats) in variants.iter().zip(repeats) {
            self.suite.places_of(variant).for_each(|place| plan[place] = repeats);
        }
        Some(Plan::ByCase(plan))
    }

    /// One turn that had a swap is enough, since an agent need not call its model in every turn.
    pub(super) fn missed_swaps(&self) -> Result<Vec<MissedSwap>, JournalError> {
        let suite = &*self.suite;
        let own = suite
            .target
            .swap()
            .filter(|swap| suite.variants.is_empty() && swap.parts().next().is_some());
        let own = own.map(|_| (None, &suite.target, Vec::from_iter(0..suite.cases.len())));
        let of_variants =
            suite.variants.iter().map(|v| (Some(&v.name), &v.target, suite.places_of(v).collect()));
        let mut all = Vec::new();
        for (variant, target, places) in own.into_iter().chain(of_variants) {
            if let Some(part) = self.missed_in_every_turn(&places)? {
                all.push(MissedSwap {
                    variant: variant.cloned(),
                    message: describe(variant, target, part),
                });
            }
        }
        Ok(all)
    }

    fn missed_in_every_turn(&self, places: &[usize]) -> Result<Option<SwapPart>, JournalError> {
        let mut missed = None::<std::collections::BTreeSet<SwapPart>>;
        for trial in places.iter().flat_map(|place| self.trials_of(*place)) {
            if matches!(self.progress(trial.id)?, Progress::NotStarted) {
                continue;
            }
            for answer in self.record_without_calls(trial.id)?.answers() {
                let in_turn = &answer.trace.missed_swaps;
                missed.get_or_insert_with(|| in_turn.clone()).retain(|part| in_turn.contains(part));
            }
            if missed.as_ref().is_some_and(|missed| missed.is_empty()) {
                break;
            }
        }
        Ok(missed.and_then(|missed| missed.first().copied()))
    }
}

fn describe(variant: Option<&String>, target: &Target, part: SwapPart) -> String {
    let whose = variant.map(|name| format!(" of the variant `{name}`")).unwrap_or_default();
    let why = target.swap().map(|swap| format!(", because {}", swap.why_missed(part)));
    format!("The {part}{whose} was not tested{}.", why.unwrap_or_default())
}
