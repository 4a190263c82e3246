use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use runlines_core::Outcome;
use runlines_core::suite::Suite;
use runlines_engine::event::Entry;
use runlines_engine::trial::{TrialId, TrialRecord};
use serde_json::Value;

use super::causes::Causes;
use super::heatmap::heatmap;
use super::measures::Measures;
use super::row::LABELS;
use super::{Front, Mark, Row};
use crate::Report;

/// What one reading of every trial finds. It contains no conversation and no open file.
pub struct Survey {
    pub front: Front,
    pub suite: Arc<Suite>,
    pub charts: Value,
    /// Worst first.
    pub(in crate::html) rows: Vec<Row>,
    pub(super) causes: Causes,
    settled: Settled,
}

/// What the trials with a verdict add up to. Those never change, so each is read once.
#[derive(Clone, Default)]
struct Settled {
    trials: HashSet<TrialId>,
    failures: Causes,
    measures: Measures,
    /// Then only checks tell a cause, since a stray answer would mislead.
    lacks_talks: bool,
}

impl Survey {
    /// Goes on from an `earlier` survey, if that is of the same run.
    pub fn of(report: &Report, earlier: Option<&Self>) -> io::Result<Self> {
        let earlier = earlier.filter(|earlier| earlier.front.run_id == report.run.header.id);
        let settled = earlier.map(|earlier| earlier.settled.clone()).unwrap_or_default();
        let (front, rows) = (Front::of(report)?, Row::all_of(report)?);
        let survey = Self::read(front, rows, settled, &|id| Ok(report.run.history(id)?))?;
        Ok(Self { suite: report.run.suite.clone(), ..survey })
    }

    pub(in crate::html) fn of_results(
        front: Front,
        rows: Vec<Row>,
        history: &dyn Fn(TrialId) -> io::Result<Vec<Entry>>,
    ) -> io::Result<Self> {
        Self::read(front, rows, Settled { lacks_talks: true, ..Settled::default() }, history)
    }

    fn read(
        mut front: Front,
        mut rows: Vec<Row>,
        mut settled: Settled,
        history: &dyn Fn(TrialId) -> io::Result<Vec<Entry>>,
    ) -> io::Result<Self> {
        rows.sort_by_key(|row| LABELS.iter().position(|label| *label == row.label));
        let trials = || rows.iter().flat_map(|row| (0..row.trials.len()).map(move |n| (row, n)));
        for (row, place) in trials() {
            let (id, mark) = row.trials[place];
            if mark.outcome() != Outcome::Error && settled.trials.insert(id) {
                let history = history(id)?;
                let mut record = TrialRecord::of(&history);
                settled.measures.add(&history, &record);
                if settled.lacks_talks {
                    record.exchanges.clear();
                }
                settled.failures.add_failure(&row.trial(place), &record);
            }
        }
        let mut causes = settled.failures.clone();
        for (row, place) in trials().filter(|(row, place)| row.trials[*place].1 == Mark::Error) {
            let trial = row.trial(place);
            let verdict = TrialRecord::of(&history(trial.id)?).verdict;
            verdict.iter().flat_map(|v| &v.error).for_each(|error| causes.add_error(&trial, error));
        }
        front.causes = causes.view();
        let mut charts = settled.measures.view();
        charts["heatmap"] = heatmap(&rows);
        Ok(Self { front, suite: Arc::default(), charts, rows, causes, settled })
    }

    /// The trials that stand as examples of the causes.
    pub(in crate::html) fn cited(&self) -> HashSet<TrialId> {
        self.causes.cited().collect()
    }

    /// The trials that passed or failed.
    pub fn judged(&self) -> impl Iterator<Item = TrialId> {
        self.settled.trials.iter().copied()
    }
}
