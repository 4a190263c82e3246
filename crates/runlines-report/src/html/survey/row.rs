use std::io;
use std::ops::Range;
use std::sync::Arc;

use runlines_core::Outcome;
use runlines_core::stats::Tally;
use runlines_core::suite::Case;
use runlines_core::text::excerpt;
use runlines_engine::event::Verdict;
use runlines_engine::journal::Progress;
use runlines_engine::trial::{Trial, TrialId, TrialRecord};
use serde::Serialize;
use serde_json::{Value, json};

use crate::Report;

/// The labels of cases, in the order that they are listed.
pub(super) const LABELS: [&str; 6] = ["FAIL", "FLAKY", "ERROR", "WARN", "OPEN", "PASS"];

const NEARBY_TRIALS: usize = 16;

/// A trial's square in the grid, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::html) enum Mark {
    Fail,
    Error,
    Warn,
    Unfinished,
    Pass,
    Waiting,
}

/// A case's line in the grid.
#[derive(Clone)]
pub(in crate::html) struct Row {
    pub(in crate::html) case: Arc<Case>,
    pub(in crate::html) label: &'static str,
    pub(in crate::html) score: String,
    /// In the order of their repetitions.
    pub(in crate::html) trials: Vec<(TrialId, Mark)>,
}

impl Mark {
    pub(in crate::html) fn of(progress: &Progress) -> Self {
        match progress {
            Progress::NotStarted => Self::Waiting,
            Progress::Unfinished => Self::Unfinished,
            Progress::Finished(verdict) => Self::of_verdict(verdict),
        }
    }

    pub(in crate::html) fn of_record(record: &TrialRecord) -> Self {
        match &record.verdict {
            Some(verdict) => Self::of_verdict(verdict),
            None if record.attempts == 0 => Self::Waiting,
            None => Self::Unfinished,
        }
    }

    fn of_verdict(verdict: &Verdict) -> Self {
        match verdict.outcome {
            Outcome::Pass if verdict.warned => Self::Warn,
            Outcome::Pass => Self::Pass,
            Outcome::Fail => Self::Fail,
            Outcome::Error => Self::Error,
        }
    }

    pub(in crate::html) fn outcome(self) -> Outcome {
        match self {
            Self::Pass | Self::Warn => Outcome::Pass,
            Self::Fail => Outcome::Fail,
            Self::Error | Self::Unfinished | Self::Waiting => Outcome::Error,
        }
    }
}

impl Row {
    /// In the suite's order.
    pub(super) fn all_of(report: &Report) -> io::Result<Vec<Self>> {
        let rows = report.cases().zip(&report.run.suite.cases).map(|(shown, case)| {
            let mark = |trial: Trial| Ok((trial.id, Mark::of(&report.run.progress(trial.id)?)));
            let trials = shown.trials().map(mark).collect::<io::Result<_>>()?;
            Ok(Self { case: case.clone(), label: shown.label(), score: shown.score(), trials })
        });
        rows.collect()
    }

    /// The places of the trials that a conversation's page links to.
    pub(in crate::html) fn nearby(place: usize, trials: usize) -> Range<usize> {
        let start =
            place.saturating_sub(NEARBY_TRIALS / 2).min(trials.saturating_sub(NEARBY_TRIALS));
        start..trials.min(start + NEARBY_TRIALS)
    }

    pub(in crate::html) fn tally(&self) -> Tally {
        self.trials.iter().map(|(_, mark)| mark.outcome()).collect()
    }

    pub(in crate::html) fn trial(&self, place: usize) -> Trial {
        Trial { id: self.trials[place].0, case: self.case.clone(), repetition: place as u32 + 1 }
    }

    /// The place of the first of its worst trials.
    pub(in crate::html) fn telling(&self) -> Option<usize> {
        (0..self.trials.len()).min_by_key(|place| self.trials[*place].1)
    }

    /// The places of its first pass and its first failure.
    pub(in crate::html) fn pair(&self) -> Option<[usize; 2]> {
        let first = |outcome| self.trials.iter().position(|(_, mark)| mark.outcome() == outcome);
        Some([first(Outcome::Pass)?, first(Outcome::Fail)?])
    }

    /// With the marks of the trials at `places`.
    pub(in crate::html) fn view(&self, places: Range<usize>) -> Value {
        let about = match &self.case.brief {
            _ if !self.case.description.is_empty() => self.case.description.as_str().into(),
            Some(brief) if !brief.goal.is_empty() => brief.goal.as_str().into(),
            _ => self.case.query(),
        };
        let id = |place: usize| self.trials[place].0;
        json!({
            "id": self.case.id,
            "about": excerpt(&about, 160),
            "tags": self.case.tags,
            "label": self.label.to_lowercase(),
            "is_flaky": self.tally().is_flaky(),
            "score": self.score,
            "trials": Vec::from_iter(self.trials.iter().take(places.end).skip(places.start)),
            "more_trials": self.trials.len().saturating_sub(places.end),
            "telling": self.telling().map(id),
            "pair": self.pair().map(|places| places.map(id)),
        })
    }
}
