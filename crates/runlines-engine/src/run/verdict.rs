//! What a stored run or a baseline file gives to the function that decides the verdict.

use runlines_core::suite::{Case, RunSettings, Target};
use runlines_core::verdict::{self, CaseFacts, CaseTotals, RunFacts, RunVerdict, decide};

use super::{Baseline, Origin, Scores, StoredRun, Totals};
use crate::Stop;

impl StoredRun {
    pub fn verdict(&self, totals: &Totals) -> RunVerdict {
        self.verdict_against(totals, self.header.against.as_ref().map(|own| &own.baseline))
    }

    /// Against any baseline. Its stages and further trials count only against its own.
    pub fn verdict_against(&self, totals: &Totals, baseline: Option<&Baseline>) -> RunVerdict {
        let has_stages_left = self.next_stage_of_variants(totals).is_some();
        let cases = self.suite.cases.iter().zip(&totals.cases).map(|(case, own)| CaseFacts {
            lacks_evidence: has_stages_left || totals.swaps.missed_in(case),
            flip: self.flips.get(&case.id).map(|flip| flip.source),
            baseline: baseline.and_then(|b| b.case(&case.id, self.wording_of(case).as_deref())),
            ..facts_of(case, own)
        });
        let against = baseline.map(|baseline| {
            let own = self.header.against.as_ref();
            let own = own.filter(|own| own.baseline.run_id == baseline.run_id);
            verdict::Against {
                adaptive: own.and_then(|own| own.adaptive),
                count: own.and_then(|own| own.count).unwrap_or(1),
                can_play_again: own.is_some() && self.header.origin == Origin::Live,
                is_same_suite: baseline.suite == self.suite.name,
            }
        });
        let spend = totals.target_spend();
        decide(&RunFacts {
            cases: &cases.collect::<Vec<_>>(),
            settings: &self.suite.run,
            against,
            target_cost_usd: spend.known_cost_usd,
            has_unknown_cost: self.suite.target != Target::Mock
                && (totals.has_unseen_cost || spend.cost_usd().is_none()),
            was_interrupted: self.stop == Some(Stop::Interrupted),
            is_shard: self.plan.shard().is_some(),
            is_away: self.away.is_some(),
        })
    }
}

impl Baseline {
    /// As the newer side of a comparison. The cases are in the order of their ids.
    pub fn verdict_against(&self, baseline: &Self) -> RunVerdict {
        let totals: Vec<_> = self.cases.values().map(Scores::totals).collect();
        let cases = self.cases.iter().zip(&totals).map(|((id, scores), totals)| CaseFacts {
            min_pass_rate: scores.min_pass_rate,
            baseline: baseline.case(id, scores.wording.as_deref()),
            ..CaseFacts::of(totals)
        });
        let (cases, settings) = (cases.collect::<Vec<_>>(), RunSettings::default());
        let is_same_suite = baseline.suite == self.suite;
        let against =
            verdict::Against { adaptive: None, count: 1, can_play_again: false, is_same_suite };
        decide(&RunFacts { against: Some(against), ..RunFacts::of(&cases, &settings) })
    }
}

/// Of a case with no baseline.
pub fn facts_of<'a>(case: &Case, totals: &'a CaseTotals) -> CaseFacts<'a> {
    CaseFacts {
        min_pass_rate: case.min_pass_rate,
        has_prohibition: case.has_prohibition(),
        has_rules: !case.rules.is_empty(),
        ..CaseFacts::of(totals)
    }
}
