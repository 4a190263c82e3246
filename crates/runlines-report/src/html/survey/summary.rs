use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use runlines_core::Outcome;
use runlines_core::suite::Suite;
use runlines_engine::event::Entry;
use runlines_engine::trial::{Trial, TrialId, TrialRecord, owes_ruling};
use serde_json::Value;

use super::causes::Causes;
use super::heatmap::heatmap;
use super::measures::Measures;
use super::row::LABELS;
use super::rule_trials::RuleTrials;
use super::search::Searches;
use super::{Front, Mark, Row};
use crate::Report;

/// What one reading of every trial finds. It contains no conversation and no open file.
pub struct Survey {
    pub front: Front,
    pub suite: Arc<Suite>,
    pub charts: Value,
    /// Worst first.
    pub(in crate::html) rows: Vec<Row>,
    pub(super) all: Sums,
    /// Of the trials that `resume` leaves as they are, so that each is read once.
    settled: Sums,
    pub(super) searches: Searches,
}

/// What some trials add up to.
#[derive(Clone, Default)]
pub(super) struct Sums {
    /// Those that passed or failed.
    judged: HashSet<TrialId>,
    pub(super) causes: Causes,
    pub(super) rules: RuleTrials,
    measures: Measures,
    /// Then only checks tell a cause, since a stray answer would mislead.
    lacks_talks: bool,
}

impl Sums {
    fn add(&mut self, trial: &Trial, history: &[Entry], mut record: TrialRecord) {
        self.rules.add(trial, &record);
        let Some(verdict) = &record.verdict else { return };
        if verdict.outcome == Outcome::Error {
            verdict.error.iter().for_each(|error| self.causes.add_error(trial, error));
            return;
        }
        self.judged.insert(trial.id);
        self.measures.add(history, &record);
        if self.lacks_talks {
            record.exchanges.clear();
        }
        self.causes.add_failure(trial, &record);
    }
}

impl Survey {
    /// Goes on from an `earlier` survey, if that is of the same run.
    pub fn of(report: &Report, earlier: Option<&Self>) -> io::Result<Self> {
        let earlier = earlier.filter(|earlier| earlier.front.run_id == report.run.header.id);
        let settled = earlier.map(|earlier| earlier.settled.clone()).unwrap_or_default();
        let searches = earlier.map(|earlier| earlier.searches.of_trials(&settled.judged));
        let (front, rows) = (Front::of(report)?, Row::all_of(report)?);
        let survey = Self::read(front, rows, settled, &|id| Ok(report.run.history(id)?))?;
        Ok(Self {
            suite: report.run.suite.clone(),
            searches: searches.unwrap_or_default(),
            ..survey
        })
    }

    pub(in crate::html) fn of_results(
        front: Front,
        rows: Vec<Row>,
        history: &dyn Fn(TrialId) -> io::Result<Vec<Entry>>,
    ) -> io::Result<Self> {
        Self::read(front, rows, Sums { lacks_talks: true, ..Sums::default() }, history)
    }

    fn read(
        mut front: Front,
        mut rows: Vec<Row>,
        mut settled: Sums,
        history: &dyn Fn(TrialId) -> io::Result<Vec<Entry>>,
    ) -> io::Result<Self> {
        rows.sort_by_key(|row| LABELS.iter().position(|label| *label == row.label));
        let mut open = Vec::new();
        for (row, place) in rows.iter().flat_map(|row| (0..row.trials.len()).map(move |n| (row, n)))
        {
            let (id, mark) = row.trials[place];
            if mark == Mark::Waiting || settled.judged.contains(&id) {
                continue;
            }
            let trial = row.trial(place);
            if mark.outcome() != Outcome::Error {
                let history = history(id)?;
                let record = TrialRecord::of(&history);
                if mark != Mark::Fail || !owes_ruling(&trial.case, &record) {
                    settled.add(&trial, &history, record);
                    continue;
                }
            }
            open.push(trial);
        }
        let mut all = settled.clone();
        for trial in open {
            let history = history(trial.id)?;
            all.add(&trial, &history, TrialRecord::of(&history));
        }
        front.causes = all.causes.view();
        let mut charts = all.measures.view();
        charts["heatmap"] = heatmap(&rows);
        let (suite, searches) = Default::default();
        Ok(Self { front, suite, charts, rows, all, settled, searches })
    }

    /// The trials that stand as examples of the causes, the rules and the variants.
    pub(in crate::html) fn cited(&self) -> HashSet<TrialId> {
        let cases = self.front.variants["cases"].as_array().into_iter().flatten();
        let sides = cases.flat_map(|case| case["sides"].as_array().into_iter().flatten());
        let of_variants = sides.filter_map(|side| side["trial"].as_str()?.parse().ok());
        self.all.causes.cited().chain(self.all.rules.cited()).chain(of_variants).collect()
    }

    /// For each rule, the conversations by what they showed about it.
    pub fn rule_trials(&self) -> Value {
        self.all.rules.view()
    }

    /// The trials that passed or failed.
    pub fn judged(&self) -> impl Iterator<Item = TrialId> {
        self.all.judged.iter().copied()
    }
}
