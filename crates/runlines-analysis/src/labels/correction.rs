use runlines_core::Outcome;
use runlines_core::stats::{Agreement, Tally};
use runlines_engine::journal::Progress;
use runlines_engine::run::StoredRun;
use serde::Serialize;

use super::{Labelled, Labels};
use crate::ReadError;

/// A run's pass rate, without the errors that labels show in its verdicts.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Correction {
    pub rate: Option<f64>,
    pub interval: Option<[f64; 2]>,
    /// Why there is no rate.
    pub refused: Option<String>,
    /// How many labels were used.
    pub labels: usize,
    pub unused_labels: Vec<String>,
    pub counts: Agreement,
}

impl Correction {
    /// From the labels in the run's folder, if it has any. A bad file is a refusal.
    pub fn of_run(run: &StoredRun) -> Option<Self> {
        let corrected = Labels::of_run(&run.dir).transpose()?.and_then(|own| Self::of(run, &own));
        let refusal =
            |error: ReadError| Self { refused: Some(error.to_string()), ..Self::default() };
        Some(corrected.unwrap_or_else(refusal))
    }

    pub fn of(run: &StoredRun, labels: &Labels) -> Result<Self, ReadError> {
        let (mut items, mut outcomes) = (Vec::new(), Vec::new());
        for (place, case) in run.suite.cases.iter().enumerate() {
            for trial in run.trials_of(place) {
                if let Progress::Finished(verdict) = run.progress(trial.id)?
                    && verdict.outcome != Outcome::Error
                {
                    let answer = run.record(trial.id)?.last_answer().into();
                    items.push(Labelled { case, trial: Some(trial.id), answer });
                    outcomes.push(verdict.outcome);
                }
            }
        }
        let (found, unused_labels) = labels.assign(&items);
        let mut counts = Agreement::default();
        for (outcome, label) in outcomes.iter().zip(&found) {
            label.iter().for_each(|label| counts.record(*outcome == Outcome::Pass, *label));
        }
        let corrected = counts.corrected_rate(Tally::from_iter(outcomes));
        Ok(Self {
            rate: corrected.ok().map(|corrected| corrected.rate),
            interval: corrected.ok().map(|corrected| corrected.interval),
            refused: corrected.err().map(|why| why.to_string()),
            labels: found.iter().flatten().count(),
            unused_labels,
            counts,
        })
    }
}
