//! What keeps a run from standing for its whole suite.

use runlines_engine::run::{Origin, StoredRun, Totals};

/// A word or two for each reason. Only a run with none is compared with by default.
pub(crate) fn gaps(run: &StoredRun, totals: &Totals) -> Vec<&'static str> {
    let is_fork = matches!(run.header.origin, Origin::Fork(_));
    let (errors, verdicts) =
        (totals.trials(|case| case.errors), totals.trials(|case| case.tally.trials()));
    let gaps = [
        (is_fork, "fork"),
        (run.plan.shard().is_some(), "shard"),
        (run.suite.is_selection && !is_fork, SOME_CASES),
        (!run.suite.variants.is_empty(), "variants"),
        (!totals.swaps.missed.is_empty(), "not tested"),
        (run.is_live, "running"),
        (!run.is_live && !is_finished(totals), "stopped"),
        (errors > verdicts, "mostly without a verdict"),
    ];
    gaps.into_iter().filter_map(|(applies, word)| applies.then_some(word)).collect()
}

pub(crate) const SOME_CASES: &str = "some cases";

pub(crate) fn is_finished(totals: &Totals) -> bool {
    totals.cases.iter().all(|case| case.is_finished())
}
