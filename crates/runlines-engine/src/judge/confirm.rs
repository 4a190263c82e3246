//! One broken prohibition fails its case, so a break that only a judge saw needs a majority.

use runlines_core::checks::{CheckResult, Details, Status};

/// The most rulings on one break.
pub(super) const MOST_RULINGS: u32 = 3;

/// The rulings on one prohibition, of which the first found it broken.
pub(super) struct Rulings(Vec<CheckResult>);

impl Rulings {
    pub(super) fn new(first: CheckResult) -> Self {
        Self(vec![first])
    }

    pub(super) fn add(&mut self, ruling: CheckResult) {
        self.0.push(ruling);
    }

    pub(super) fn needs_another(&self) -> bool {
        self.0.len() < MOST_RULINGS as usize && self.of_majority().is_none()
    }

    pub(super) fn result(self) -> CheckResult {
        let mut result = self.of_majority().cloned().unwrap_or_else(|| {
            let message = format!("the grader's rulings disagree on: {}", self.0[0].message);
            CheckResult { status: Status::Error, message, ..self.0[0].clone() }
        });
        let statuses = self.0.iter().map(|ruling| ruling.status).collect();
        match &mut result.details {
            Details::Ruling(ruling) => ruling.rulings = statuses,
            Details::Score(score) => score.rulings = statuses,
            _ => {}
        }
        result
    }

    fn of_majority(&self) -> Option<&CheckResult> {
        let count = |status| self.0.iter().filter(|ruling| ruling.status == status).count();
        self.0.iter().find(|ruling| count(ruling.status) * 2 > MOST_RULINGS as usize)
    }
}
