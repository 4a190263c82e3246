//! A run of several variants, which gets its trials in stages, and the swaps that matched no call.

use std::collections::BTreeMap;

use runlines_core::stats::gate::variants::{USUAL_MARGIN, VariantTrials, next_stage, stages};
use runlines_core::suite::{Case, Suite, SwapPart, Target, Variant};

use super::{Origin, Plan, StoredRun, Totals, facts_of};
use crate::journal::{JournalError, Progress};

/// The models and prompts that some trials were to get, and did not.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SwapGaps {
    pub missed: Vec<MissedSwap>,
    /// A sentence on each that was still tested.
    pub partial: Vec<String>,
}

/// One that reached too few trials to count as tested.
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

impl SwapGaps {
    pub fn missed_in(&self, case: &Case) -> bool {
        self.missed.iter().any(|missed| missed.variant == case.variant)
    }
}

impl StoredRun {
    /// In the order of the suite's variants, and without costs.
    pub fn variant_trials(&self, totals: &Totals) -> Vec<VariantTrials> {
        let of_variant = |variant: &Variant| {
            let cases =
                || self.suite.places_of(variant).map(|p| (&*self.suite.cases[p], &totals.cases[p]));
            VariantTrials {
                cases: cases()
                    .map(|(_, totals)| (totals.tally, totals.without_verdict()))
                    .collect(),
                cost_usd: None,
                is_fake: variant.target.is_fake(),
                broke_prohibition: cases().any(|(case, totals)| {
                    facts_of(case, totals).absolute_breaks().next().is_some()
                }),
                missed_swap: cases().any(|(case, _)| totals.swaps.missed_in(case)),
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

    pub(super) fn swap_gaps(&self) -> Result<SwapGaps, JournalError> {
        let suite = &*self.suite;
        let has_swap = |target: &Target| target.swap().is_some_and(|swap| swap.parts().count() > 0);
        let own = (suite.variants.is_empty() && has_swap(&suite.target))
            .then(|| (None, &suite.target, Vec::from_iter(0..suite.cases.len())));
        // A regraded run has no targets, but its traces still tell.
        let is_regraded = matches!(self.header.origin, Origin::Regrade(_));
        let of_variants = suite.variants.iter().filter(|v| is_regraded || has_swap(&v.target));
        let of_variants =
            of_variants.map(|v| (Some(&v.name), &v.target, suite.places_of(v).collect()));
        let mut gaps = SwapGaps::default();
        for (variant, target, places) in own.into_iter().chain(of_variants) {
            let (played, missed) = self.trials_without_swaps(&places)?;
            let whose = variant.map(|name| format!(" of the variant `{name}`")).unwrap_or_default();
            for (part, missed) in missed {
                let reach = format!("it reached only {} of {played} trials", played - missed);
                let why = match part {
                    _ if missed == played => target
                        .swap()
                        .map_or("it reached no trial".into(), |swap| swap.why_missed(part)),
                    // A model is found by its name, but a prompt that the agent alters is not found.
                    SwapPart::Prompt if 2 * missed > played => format!(
                        "{reach}. If the agent has no use for it in the others, leave them out with --case or --tags"
                    ),
                    _ => {
                        gaps.partial
                            .push(format!("The {part}{whose} was not always used: {reach}."));
                        continue;
                    }
                };
                let message = format!("The {part}{whose} was not tested, because {why}.");
                gaps.missed.push(MissedSwap { variant: variant.cloned(), message });
            }
        }
        Ok(gaps)
    }

    /// The trials with a reply, and how many of them had each part in no turn.
    fn trials_without_swaps(
        &self,
        places: &[usize],
    ) -> Result<(u64, BTreeMap<SwapPart, u64>), JournalError> {
        let (mut played, mut missed) = (0, BTreeMap::new());
        for trial in places.iter().flat_map(|place| self.trials_of(*place)) {
            if matches!(self.progress(trial.id)?, Progress::NotStarted) {
                continue;
            }
            let record = self.record_without_calls(trial.id)?;
            let in_turns = record.answers().map(|answer| answer.trace.missed_swaps.clone());
            let Some(in_all) = in_turns.reduce(|a, b| &a & &b) else { continue };
            played += 1;
            in_all.into_iter().for_each(|part| *missed.entry(part).or_default() += 1);
        }
        Ok((played, missed))
    }
}
