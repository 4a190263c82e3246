//! How many passing replays it takes to believe that a cut does not fail.

/// The replays of talks that can fail. Before any, the failure is as likely to show every time as
/// not, and if not, every rate is as likely as another.
pub(super) struct Flakiness {
    failed: f64,
    passed: f64,
}

impl Flakiness {
    pub(super) fn of(failures: impl Iterator<Item = bool>) -> Self {
        let mut counts = Self { failed: 0.0, passed: 0.0 };
        for failed in failures {
            *(if failed { &mut counts.failed } else { &mut counts.passed }) += 1.0;
        }
        counts
    }

    /// The fewest replays, up to `most`, that a failing talk passes with a chance of at most `risk`.
    pub(super) fn tries_for(&self, risk: f64, most: u32) -> u32 {
        let Self { failed, passed } = *self;
        let mut chance = if passed > 0.0 { 1.0 } else { 1.0 / (failed + 2.0) };
        let is_enough = |tries: &u32| {
            let passed = passed + f64::from(*tries);
            chance *= passed / (failed + passed + 1.0);
            chance <= risk
        };
        (1..most).find(is_enough).unwrap_or(most)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_agent_is_asked_less_often_than_a_flaky_one() {
        let tries = |failed, passed| Flakiness { failed, passed }.tries_for(0.002, 6);
        assert_eq!([tries(30.0, 0.0), tries(12.0, 0.0), tries(1.0, 0.0)], [1, 2, 6]);
        assert_eq!([tries(29.0, 1.0), tries(8.0, 4.0)], [3, 6]);
    }
}
