use std::collections::HashMap;

use runlines_core::stats::Tally;
use runlines_core::suite::CaseId;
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
        let tallies = Vec::from_iter(Totals::of(last).ok()?.cases.iter().map(|case| case.tally));
        tallies.iter().find(|tally| tally.trials() > 0)?;
        let before: HashMap<_, _> =
            last.suite.cases.iter().map(|case| &case.id).zip(tallies).collect();
        let kind = |tally: Tally| (tally.passes > 0, tally.fails > 0);
        let became = |wanted| {
            let changed = report.cases().filter(|now| {
                let differs = |then: &Tally| then.trials() > 0 && kind(*then) != wanted;
                kind(now.totals.tally) == wanted && before.get(&now.case.id).is_some_and(differs)
            });
            changed.map(|now| now.case.id.clone()).collect()
        };
        let ids = report.cases().map(|now| &now.case.id);
        Some(Self {
            run_id: last.header.id.clone(),
            now_failing: became((false, true)),
            now_flaky: became((true, true)),
            now_passing: became((true, false)),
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
