use std::collections::HashMap;

use runlines_core::suite::CaseId;
use runlines_core::verdict::{CaseTotals, CaseVerdict};
use runlines_engine::run::{Header, Origin, StoredRun, Totals, runs_in};
use serde::Serialize;

use crate::Report;

/// How many older folders are looked at for a run of the same suite.
const SEARCHED_RUNS: usize = 200;

/// The cases whose results differ from the suite's previous run. It is no test of significance.
#[derive(Debug, Serialize)]
pub struct SinceLast {
    pub run_id: String,
    pub now_failing: Vec<CaseId>,
    pub now_flaky: Vec<CaseId>,
    pub now_passing: Vec<CaseId>,
    pub new: Vec<CaseId>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Passing,
    /// Some trials fail, but not most, and none by a prohibition.
    Flaky,
    Failing,
}

impl State {
    /// `None` if no trial has a verdict.
    fn of(totals: &CaseTotals, verdict: &CaseVerdict) -> Option<Self> {
        let tally = totals.tally;
        (tally.trials() > 0).then_some(match tally.fails {
            0 => Self::Passing,
            fails if fails > tally.passes || verdict.broke_prohibition => Self::Failing,
            _ => Self::Flaky,
        })
    }
}

impl SinceLast {
    /// `None` for the suite's first run. Mock runs and real ones are not compared.
    pub fn of(report: &Report) -> Option<Self> {
        // A baseline has answered the question, and a fork or a shard is no run of the suite.
        let is_fork = |header: &Header| matches!(header.origin, Origin::Fork(_));
        if report.gate.is_some() || is_fork(&report.run.header) || report.run.plan.shard().is_some()
        {
            return None;
        }
        let older =
            runs_in(report.run.dir.parent()?).into_iter().filter(|dir| *dir < report.run.dir);
        let same_suite = older.take(SEARCHED_RUNS).filter(|dir| {
            StoredRun::peek(dir).is_ok_and(|(header, suite)| {
                !is_fork(&header) && suite.is_version_of(&report.run.suite)
            })
        });
        same_suite
            .filter_map(|dir| StoredRun::open(&dir).ok())
            .filter(|last| last.plan.shard().is_none())
            .find_map(|last| Self::between(&last, report))
    }

    fn between(last: &StoredRun, report: &Report) -> Option<Self> {
        let totals = Totals::of(last).ok()?;
        let verdict = last.verdict(&totals);
        let states = totals
            .cases
            .iter()
            .zip(&verdict.cases)
            .map(|(totals, verdict)| State::of(totals, verdict));
        let before: HashMap<_, _> =
            last.suite.cases.iter().map(|case| &case.id).zip(states).collect();
        before.values().find(|state| state.is_some())?;
        let became = |wanted| {
            let changed = report.cases().filter(|now| {
                let then = before.get(&now.case.id).copied().flatten();
                State::of(now.totals, now.verdict) == Some(wanted)
                    && then.is_some_and(|then| then != wanted)
            });
            changed.map(|now| now.case.id.clone()).collect()
        };
        let ids = report.cases().map(|now| &now.case.id);
        Some(Self {
            run_id: last.header.id.clone(),
            now_failing: became(State::Failing),
            now_flaky: became(State::Flaky),
            now_passing: became(State::Passing),
            new: ids.filter(|id| !before.contains_key(id)).cloned().collect(),
        })
    }

    /// Such as `now failing: a, b; new: c`.
    pub fn describe(&self) -> String {
        let groups = [
            ("now failing", &self.now_failing),
            ("now flaky", &self.now_flaky),
            ("now passing", &self.now_passing),
            ("new", &self.new),
        ];
        let named = groups.iter().filter(|(_, ids)| !ids.is_empty());
        let parts: Vec<_> = named
            .map(|(name, ids)| format!("{name}: {}", crate::words::some_of(ids, ids.len())))
            .collect();
        if parts.is_empty() { "no case changed".into() } else { parts.join("; ") }
    }
}
