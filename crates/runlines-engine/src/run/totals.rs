//! Folding a run's trials into counts. The verdict comes from these, so it is the same after a
//! resume.

use runlines_core::Outcome;
use runlines_core::checks::{CheckResult, Layer};
use runlines_core::stats::Tally;
use runlines_core::suite::Case;
use runlines_core::verdict::CaseTotals;

use super::{Lengths, Origin, RuleTotals, StoredRun, SwapGaps};
use crate::event::{Party, PartySpend};
use crate::journal::{JournalError, Progress};
use crate::trial::{TrialRecord, owes_ruling};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    /// In the suite's order.
    pub cases: Vec<CaseTotals>,
    /// In the order of the suite's `rules`.
    pub rules: Vec<RuleTotals>,
    /// All that the run has paid for, the experiments of `--flaky-sources` included.
    pub spend: PartySpend,
    pub trial_spend: PartySpend,
    /// Each kind of difference that a replay ignored, and in how many trials.
    pub ignored_in_replay: std::collections::BTreeMap<String, u64>,
    pub lengths: Lengths,
    pub swaps: SwapGaps,
    /// Whether some turn of the target does not show its cost. Looked for only under a limit.
    pub(super) has_unseen_cost: bool,
}

impl Totals {
    pub fn of(run: &StoredRun) -> Result<Self, JournalError> {
        let mut totals = Self { swaps: run.swap_gaps()?, ..Self::default() };
        let has_cost_limit = run.suite.run.fail_on_cost_usd.is_some();
        let needs_records = has_cost_limit || matches!(run.header.origin, Origin::Replay(_));
        for (place, case) in run.suite.cases.iter().enumerate() {
            let mut counts = CaseTotals::default();
            RuleTotals::list(&mut totals.rules, case);
            let needs_record = needs_records || !case.rules.is_empty();
            for trial in run.trials_of(place) {
                match run.progress(trial.id)? {
                    Progress::NotStarted => counts.not_started += 1,
                    // Most trials pass, and their last event says all that is needed.
                    Progress::Finished(end) if end.outcome == Outcome::Pass && !needs_record => {
                        totals.spend.add_all(&end.spend);
                        counts.warned |= end.warned;
                        if case.simulated {
                            let ended = match end.ended {
                                None => run.record(trial.id)?.ended(),
                                stored => stored,
                            };
                            ended.into_iter().for_each(|ended| totals.lengths.add(ended));
                        }
                        counts.add(Some(end.outcome), &[]);
                    }
                    _ => {
                        let record = run.record(trial.id)?;
                        totals.spend.add_all(
                            record.verdict.as_ref().map_or(&record.spend, |end| &end.spend),
                        );
                        totals.has_unseen_cost |= has_cost_limit
                            && record.answers().any(|said| said.trace.total_cost_usd.is_none());
                        for kind in &record.ignored_in_replay {
                            *totals.ignored_in_replay.entry(kind.clone()).or_default() += 1;
                        }
                        add_trial(&mut counts, case, &record);
                        totals.rules.iter_mut().for_each(|rule| rule.add(case, &record));
                        let ended = record.ended().filter(|_| case.simulated);
                        ended.into_iter().for_each(|ended| totals.lengths.add(ended));
                    }
                }
                if trial.repetition <= run.rated_repeats() {
                    counts.rated = counts.tally;
                }
            }
            totals.cases.push(counts);
        }
        totals.trial_spend = totals.spend.clone();
        totals.spend.add_all(&run.blame_spend);
        Ok(totals)
    }

    /// The sum over all cases of one of their counts.
    pub fn trials(&self, count: impl Fn(&CaseTotals) -> u32) -> u64 {
        self.cases.iter().map(|case| u64::from(count(case))).sum()
    }

    pub fn tallies(&self) -> Vec<Tally> {
        self.cases.iter().map(|case| case.rated).collect()
    }

    pub(super) fn target_spend(&self) -> runlines_core::Spend {
        let of_target = self.trial_spend.iter().find(|(party, _)| *party == Party::Target);
        of_target.map(|(_, spend)| spend).unwrap_or_default()
    }
}

/// Adds a trial of `case` that has begun.
pub fn add_trial(totals: &mut CaseTotals, case: &Case, record: &TrialRecord) {
    let outcome = record.verdict.as_ref().map(|end| end.outcome);
    totals.add(outcome, &record.results);
    totals.warned |= record.verdict.as_ref().is_some_and(|end| end.warned);
    // A judge that did not get all of the words has cleared nothing.
    let has_unread_words = record.answers().any(|said| !said.trace.coverage.words.is_complete());
    let is_undecided = |result: &CheckResult| {
        let is_absolute = case.min_pass_rate.is_none() || result.rule.is_some();
        let read_words = result.layer == Layer::Correctness && result.is_prohibition();
        is_absolute && (result.leaves_prohibition_undecided() || (has_unread_words && read_words))
    };
    if outcome == Some(Outcome::Fail)
        && (record.results.iter().any(is_undecided) || owes_ruling(case, record))
    {
        totals.unchecked += 1;
    }
}
