use runlines_core::stats::Tally;
use runlines_core::stats::gate::{self, Comparison, Pair, Verdict};

use super::{Measure, TesterFindings, Trials};

/// What fresh trials say about a change. It is the only ground on which a gain is claimed.
#[derive(Clone, Debug)]
pub struct Proof {
    /// `None` if no case has a verdict on both sides.
    pub comparison: Option<Comparison>,
    /// Why no gain is shown.
    pub objection: Option<&'static str>,
    /// Before and after.
    pub errors: [u32; 2],
    pub hauls: Option<[TesterFindings; 2]>,
}

impl Proof {
    pub fn of(before: &Measure, after: &Measure) -> Self {
        let compare = |fails: fn(&Trials, &Trials) -> u32| {
            let pair = |(old, new): (&Trials, &Trials)| Pair {
                baseline: old.tally,
                candidate: Tally { fails: fails(old, new), ..new.tally },
            };
            gate::compare(&before.cases.iter().zip(&after.cases).map(pair).collect::<Vec<_>>())
        };
        let comparison = compare(|_, new| new.tally.fails);
        let rests_on_errors = || {
            let harsh = compare(|old, new| new.tally.fails + new.errors.saturating_sub(old.errors));
            harsh.is_none_or(|harsh| harsh.verdict != Verdict::Better)
        };
        let hauls = before.tester_findings.zip(after.tester_findings).map(<[_; 2]>::from);
        let objection = match comparison.as_ref().map(|comparison| comparison.verdict) {
            _ if !after.broken_rules.is_empty() => Some("it broke a rule"),
            None => Some("no case has a verdict both before and after"),
            Some(Verdict::Worse) => Some("it did worse"),
            Some(Verdict::NoChange) => Some("the difference is within noise"),
            _ if after.errors() > 0 && rests_on_errors() => {
                Some("the gain rests on leaving out trials that ended in errors")
            }
            _ if hauls.is_some_and(|[old, new]| new.per_call() <= old.per_call()) => {
                Some("it found no more distinct failures per call")
            }
            _ => None,
        };
        Self { comparison, objection, errors: [before.errors(), after.errors()], hauls }
    }

    pub fn shows_gain(&self) -> bool {
        self.objection.is_none()
    }

    pub fn shows_harm(&self) -> bool {
        self.comparison.as_ref().is_some_and(|comparison| comparison.verdict == Verdict::Worse)
    }

    /// Whether even a perfect fix could show with so few trials.
    pub fn is_possible(cases: usize, trials: u32) -> bool {
        let (baseline, candidate) =
            (Tally { passes: 0, fails: trials }, Tally { passes: trials, fails: 0 });
        gate::compare(&vec![Pair { baseline, candidate }; cases.min(100)])
            .is_some_and(|comparison| comparison.verdict == Verdict::Better)
    }
}
