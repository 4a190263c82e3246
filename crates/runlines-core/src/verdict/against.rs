//! A run against a baseline: the statistical gate, and the rules that apply beside it.

use std::collections::{BTreeMap, BTreeSet};

use super::{CaseFacts, CaseStatus, CaseVerdict};
use crate::stats::Tally;
use crate::stats::gate::{self, Change, Comparison, Pair, Plan, Progress, Verdict};
use crate::suite::RunSettings;

/// A case that always passed and now always fails is played until it has the first of these many
/// trials, and then the second if it still has not passed.
const TRIALS_OF_A_BREAK: [u32; 2] = [10, 20];

#[derive(Clone, Copy, Debug)]
pub struct Against {
    /// The most trials of a case, if they are spent in stages.
    pub adaptive: Option<u32>,
    /// The trials that each case would have without a baseline.
    pub count: u32,
    /// Whether the run can get further trials of a case that broke.
    pub can_play_again: bool,
    /// If not, and no case can be compared, it is the wrong baseline.
    pub is_same_suite: bool,
}

/// A case that has a verdict in the baseline.
#[derive(Clone, Copy, Debug)]
pub struct BaselineCase<'a> {
    pub tally: Tally,
    /// The prohibitions that it broke. `None` if the baseline does not say.
    pub broke: Option<&'a BTreeSet<String>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Compared {
    /// `None` if no case can be compared, or an adaptive run has stages to go.
    pub verdict: Option<Verdict>,
    /// What the comparison by itself does to the exit code.
    pub status: CaseStatus,
    /// The statistical gate's figures, from the rated trials.
    pub figures: Option<Comparison>,
    /// The worse cases, then the undecided, then the better.
    pub changed: Vec<Change>,
    /// The new or reworded cases that fail.
    pub new_failures: Vec<usize>,
    /// The trials to add to each case before asking again.
    pub further: Vec<u32>,
    pub has_stages_left: bool,
}

impl Against {
    pub(super) fn judge(
        self,
        cases: &[CaseFacts<'_>],
        settings: &RunSettings,
    ) -> (Vec<CaseVerdict>, Compared) {
        let (rated, whole): (Vec<_>, Vec<_>) = cases.iter().map(CaseFacts::pairs).unzip();
        let (tested, staged) = match self.adaptive.map(|most| gate::plan(&progress(cases), most)) {
            None => (gate::compare(&rated), None),
            Some(Plan::Done(comparison)) => (comparison, None),
            Some(Plan::Run(missing)) => (None, Some(missing)),
        };
        let changed = changes(cases, &whole, tested.as_ref());
        let has = |verdict| changed.iter().any(|change| change.verdict == verdict);
        let tested_verdict = tested.as_ref().map(|tested| tested.verdict);
        let is_worse = has(Verdict::Worse) || tested_verdict == Some(Verdict::Worse);

        let (mut further, mut has_stages_left) = (vec![0; cases.len()], false);
        if !is_worse {
            for (place, case) in cases.iter().enumerate() {
                let made = case.totals.outcomes.len() as u32;
                let by_stage = staged.as_ref().map_or(0, |missing| made + missing[place]);
                let needed = by_stage.max(self.trials_for_own_rules(case, settings));
                has_stages_left |= needed > made;
                let is_replayed = self.can_play_again && staged.is_none();
                let of_break = TRIALS_OF_A_BREAK.into_iter().find(|trials| *trials > made);
                let of_break = of_break.filter(|_| is_replayed && whole[place].is_total_break());
                let wanted = needed.max(of_break.unwrap_or(0));
                further[place] = wanted.saturating_sub(case.totals.trials());
            }
        }
        let verdict = match tested_verdict {
            _ if is_worse => Some(Verdict::Worse),
            _ if has_stages_left => None,
            _ if has(Verdict::Undecided) => Some(Verdict::Undecided),
            tested => tested,
        };

        let judged = cases.iter().zip(&further).map(|(case, more)| case.judge(settings, *more));
        let mut verdicts: Vec<_> = judged.collect();
        for change in &changed {
            verdicts[change.case].at_best(status_of(change.verdict));
        }
        let fails_anew = |place: &usize| {
            cases[*place].baseline.is_none() && verdicts[*place].status == CaseStatus::Failed
        };
        let new_failures: Vec<_> = (0..cases.len()).filter(fails_anew).collect();
        let is_open =
            |case: &CaseFacts<'_>| case.totals.without_verdict() > 0 || case.could_hide_break();
        let is_all_new = !cases.is_empty() && cases.iter().all(|case| case.baseline.is_none());
        let status = match verdict.map(status_of) {
            Some(CaseStatus::Failed) => CaseStatus::Failed,
            _ if !new_failures.is_empty() => CaseStatus::Failed,
            _ if has_stages_left || cases.iter().any(is_open) => CaseStatus::Incomplete,
            None if is_all_new && self.is_same_suite => CaseStatus::Passed,
            status => status.unwrap_or(CaseStatus::Incomplete),
        };
        let figures = tested.or_else(|| verdict.and_then(|_| gate::compare(&rated)));
        let compared =
            Compared { verdict, status, figures, changed, new_failures, further, has_stages_left };
        (verdicts, compared)
    }

    /// Stopping early must not weaken a rule that applies whatever the baseline shows, nor fail a
    /// rate on its first few trials.
    fn trials_for_own_rules(self, case: &CaseFacts<'_>, settings: &RunSettings) -> u32 {
        let Some(most) = self.adaptive else { return 0 };
        let needs_rate = case.baseline.is_none() || case.least_rate(settings).is_some();
        let may_not_flip = settings.fail_on_flaky || !settings.flaky_sources.is_empty();
        let is_lost = case.absolute_breaks().next().is_some();
        if needs_rate && case.totals.tally.fails > 0 && !is_lost {
            most
        } else if needs_rate || may_not_flip || case.has_prohibition {
            self.count
        } else {
            0
        }
    }
}

impl CaseFacts<'_> {
    /// With the rated trials, and with all.
    fn pairs(&self) -> (Pair, Pair) {
        let baseline = self.baseline.map(|case| case.tally).unwrap_or_default();
        let pair = |candidate| Pair { baseline, candidate };
        (pair(self.totals.rated), pair(self.totals.tally))
    }

    /// What its broken prohibitions make of it.
    fn change_by_prohibitions(&self) -> Option<Verdict> {
        let (baseline, _) = self.baseline.zip(self.absolute_breaks().next())?;
        match baseline.broke {
            Some(before) => {
                self.absolute_breaks().any(|name| !before.contains(name)).then_some(Verdict::Worse)
            }
            None if baseline.tally.fails == 0 => Some(Verdict::Worse),
            None => Some(Verdict::Undecided),
        }
    }
}

fn progress<'a>(cases: &[CaseFacts<'a>]) -> Vec<Progress<'a>> {
    let of = |case: &CaseFacts<'a>| Progress {
        baseline: case.pairs().0.baseline,
        outcomes: &case.totals.outcomes,
    };
    cases.iter().map(of).collect()
}

/// Each case with the gravest thing that any rule finds.
fn changes(cases: &[CaseFacts<'_>], whole: &[Pair], tested: Option<&Comparison>) -> Vec<Change> {
    let by_test = tested.iter().flat_map(|tested| &tested.changed);
    let by_test = by_test.map(|change| (change.case, change.verdict));
    let breaks = (0..cases.len()).filter(|place| whole[*place].is_total_break());
    let by_prohibitions = cases.iter().map(CaseFacts::change_by_prohibitions).enumerate();
    let all = by_test
        .chain(breaks.map(|place| (place, Verdict::Undecided)))
        .chain(gate::proven_breaks(whole).into_iter().map(|place| (place, Verdict::Worse)))
        .chain(by_prohibitions.filter_map(|(place, verdict)| Some((place, verdict?))));
    let mut gravest = BTreeMap::new();
    for (place, verdict) in all {
        let kept = gravest.entry(place).or_insert(verdict);
        *kept = verdict.min(*kept);
    }
    let change = |(case, verdict)| Change { case, verdict, tallies: whole[case] };
    let mut changed: Vec<Change> = gravest.into_iter().map(change).collect();
    changed.sort_by_key(|change| change.verdict);
    changed
}

fn status_of(verdict: Verdict) -> CaseStatus {
    match verdict {
        Verdict::Worse => CaseStatus::Failed,
        Verdict::Undecided => CaseStatus::Incomplete,
        Verdict::Better | Verdict::NoChange => CaseStatus::Passed,
    }
}
