use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use runlines_core::stats::gate::{Change, Verdict};
use runlines_core::suite::CaseId;
use runlines_core::text::counted;
use runlines_core::verdict::{CaseTotals, CaseVerdict};
use runlines_engine::run::{Baseline, Header, Origin, StoredRun, Totals, id_of_run, runs_in};
use serde::{Deserialize, Serialize};

use crate::Report;
use crate::wholeness::{SOME_CASES, gaps, is_finished};
use crate::words::{percent, some_of};

/// How many older folders are looked at for a run of the same suite.
const SEARCHED_RUNS: usize = 200;

/// How a run differs from the last whole run of its suite.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SinceLast {
    pub run_id: String,
    /// The gate's, with the last run as the baseline.
    pub verdict: Option<Verdict>,
    /// Then and now, over the cases that both runs have.
    pub pass_rates: Option<[f64; 2]>,
    /// The cases that the gate names.
    pub worse: Vec<Change<CaseId>>,
    pub better: Vec<Change<CaseId>>,
    /// These only compare states, so noise can put a case in them.
    pub now_failing: Vec<CaseId>,
    pub now_in_error: Vec<CaseId>,
    pub now_flaky: Vec<CaseId>,
    pub now_passing: Vec<CaseId>,
    pub new: Vec<CaseId>,
    /// How many cases have another pass rate than before, by however little.
    pub other_rates: usize,
}

/// Cases that changed in the same way. Each has its counts of passes, if the gate named it.
pub(crate) struct Group<'a> {
    pub(crate) kind: &'static str,
    pub(crate) cases: Vec<(&'a CaseId, Option<String>)>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Passing,
    /// Some trials fail, but not most, and none by a prohibition.
    Flaky,
    Failing,
    /// Most trials have no verdict, and the others do not make it fail.
    InError,
}

impl State {
    fn of(totals: &CaseTotals, verdict: &CaseVerdict) -> Self {
        let tally = totals.tally;
        match tally.fails {
            fails if fails > tally.passes || verdict.broke_prohibition => Self::Failing,
            _ if totals.without_verdict() > tally.trials() => Self::InError,
            0 => Self::Passing,
            _ => Self::Flaky,
        }
    }
}

impl SinceLast {
    /// `None` for the suite's first run, and for one that has not ended. Mock runs and real ones
    /// are not compared.
    pub fn of(report: &Report) -> Option<Self> {
        let Report { run, totals, .. } = report;
        // A baseline has answered the question. A fork, a shard or variants are no run of the suite.
        let is_fork = |header: &Header| matches!(header.origin, Origin::Fork(_));
        let is_part =
            is_fork(&run.header) || run.plan.shard().is_some() || report.variants.is_some();
        if report.gate.is_some() || is_part || run.is_live || !is_finished(totals) {
            return None;
        }
        let same_suite = Self::earlier_runs(&run.dir).filter(|dir| {
            StoredRun::peek(dir).is_ok_and(|(header, suite)| {
                let may_cover = run.suite.is_selection || !suite.is_selection;
                !is_fork(&header) && may_cover && suite.is_version_of(&run.suite)
            })
        });
        same_suite.filter_map(|dir| StoredRun::open(&dir).ok()).find_map(|last| {
            let ids: HashSet<_> = last.suite.cases.iter().map(|case| &case.id).collect();
            let covers = run.suite.cases.iter().all(|case| ids.contains(&case.id));
            let before = Totals::of(&last).ok()?;
            let is_whole = gaps(&last, &before).iter().all(|gap| *gap == SOME_CASES && covers);
            let is_alike = last.is_fake() == run.is_fake();
            (is_whole && is_alike).then(|| Self::between(&last, &before, report))
        })
    }

    /// The runs among which the last one before `dir` is looked for, newest first.
    pub fn earlier_runs(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let (own, all) = (id_of_run(dir), dir.parent().map(runs_in).unwrap_or_default());
        all.into_iter().skip_while(move |other| id_of_run(other) >= own).take(SEARCHED_RUNS)
    }

    fn between(last: &StoredRun, totals: &Totals, report: &Report) -> Self {
        let verdict = last.verdict(totals);
        let ids = last.suite.cases.iter().map(|case| &case.id);
        let before: HashMap<_, _> = ids.zip(totals.cases.iter().zip(&verdict.cases)).collect();
        let mut since = Self { run_id: last.header.id.clone(), ..Self::default() };
        for now in report.cases() {
            let Some((totals, verdict)) = before.get(&now.case.id) else {
                since.new.push(now.case.id.clone());
                continue;
            };
            since.other_rates += usize::from(totals.tally.rate() != now.totals.tally.rate());
            let (was, is) = (State::of(totals, verdict), State::of(now.totals, now.verdict));
            let has_new_errors = now.totals.errors > 0 && totals.errors == 0;
            let list = match is {
                State::Failing if was != is => &mut since.now_failing,
                _ if has_new_errors => &mut since.now_in_error,
                _ if was == is => continue,
                State::Failing | State::InError => &mut since.now_in_error,
                State::Flaky => &mut since.now_flaky,
                State::Passing => &mut since.now_passing,
            };
            list.push(now.case.id.clone());
        }
        let baseline = Baseline::of_totals(last, totals);
        let compared = report.run.verdict_against(&report.totals, Some(&baseline)).compared;
        let compared = compared.unwrap_or_default();
        let named = |wanted| {
            let changed = compared.changed.iter().filter(|change| change.verdict == wanted);
            Vec::from_iter(changed.map(|&Change { case, verdict, tallies }| Change {
                case: report.run.suite.cases[case].id.clone(),
                verdict,
                tallies,
            }))
        };
        Self {
            verdict: compared.verdict,
            worse: named(Verdict::Worse),
            better: named(Verdict::Better),
            pass_rates: compared.figures.as_ref().map(|f| [f.baseline_rate, f.candidate_rate]),
            ..since
        }
    }

    /// Worst first. A case is in one group only.
    pub(crate) fn groups(&self) -> Vec<Group<'_>> {
        fn by_gate(changes: &[Change<CaseId>]) -> Vec<(&CaseId, Option<String>)> {
            Vec::from_iter(changes.iter().map(|Change { case, tallies, .. }| {
                let sides = [tallies.baseline, tallies.candidate];
                let [then, now] = sides.map(|side| format!("{}/{}", side.passes, side.trials()));
                (case, Some(format!("{then} to {now}")))
            }))
        }
        fn by_state(ids: &[CaseId]) -> Vec<(&CaseId, Option<String>)> {
            ids.iter().map(|id| (id, None)).collect()
        }
        let groups = [
            ("worse", by_gate(&self.worse)),
            ("now failing", by_state(&self.now_failing)),
            ("now in error", by_state(&self.now_in_error)),
            ("now passing", by_state(&self.now_passing)),
            ("better", by_gate(&self.better)),
            ("now flaky", by_state(&self.now_flaky)),
            ("new", by_state(&self.new)),
        ];
        let mut seen = HashSet::new();
        let groups = groups.into_iter().map(|(kind, mut cases)| {
            cases.retain(|(id, _)| seen.insert(*id));
            Group { kind, cases }
        });
        groups.filter(|group| !group.cases.is_empty()).collect()
    }

    /// What the gate found of the whole suite, if it names no case for it.
    pub(crate) fn even_shift(&self) -> Option<String> {
        let way = match self.verdict? {
            Verdict::Worse if self.worse.is_empty() => "worse",
            Verdict::Better if self.better.is_empty() => "better",
            _ => return None,
        };
        let [then, now] = self.pass_rates?.map(percent);
        Some(format!("{way} overall, from {then} to {now}"))
    }

    /// For a run in which there is no group and no even shift.
    pub(crate) fn no_change(&self) -> String {
        match self.other_rates {
            0 => "no case changed".into(),
            some => format!("no case changed by more than noise ({} moved)", counted(some, "rate")),
        }
    }

    /// Such as `worse: a (9/10 to 1/10); now failing: b, c`.
    pub fn describe(&self) -> String {
        let groups = self.groups().into_iter().map(|Group { kind, cases }| {
            let names = Vec::from_iter(cases.iter().map(|(id, counts)| match counts {
                Some(counts) => format!("{id} ({counts})"),
                None => id.to_string(),
            }));
            format!("{kind}: {}", some_of(&names, names.len()))
        });
        let parts: Vec<_> = self.even_shift().into_iter().chain(groups).collect();
        if parts.is_empty() { self.no_change() } else { parts.join("; ") }
    }
}
