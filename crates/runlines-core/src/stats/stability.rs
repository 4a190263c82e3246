use serde::{Deserialize, Serialize};

use super::{Tally, interval};

/// How reliably a suite passes. Each case weighs the same, however many trials it had.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stability {
    pub pass_rate: f64,
    /// Clustered by case, so `None` for a single case.
    pub standard_error: Option<f64>,
    /// 95%, for the rate on cases like these. For a single case it is that case's own.
    pub interval: [f64; 2],
    /// The chance that k trials of a case all pass, from k = 1 to the fewest trials of any case.
    pub pass_hat_k: Vec<f64>,
    /// The chance that at least one of k trials passes, for the same k.
    pub pass_at_k: Vec<f64>,
    /// Cases that both passed and failed.
    pub flaky: usize,
}

impl Stability {
    /// Cases without a verdict are left out. `None` if that leaves none.
    pub fn of(cases: &[Tally]) -> Option<Self> {
        let judged = || cases.iter().copied().filter(|case| case.trials() > 0);
        let depth = judged().map(Tally::trials).min()? as usize;
        let rates: Vec<f64> = judged().filter_map(Tally::rate).collect();
        let count = rates.len() as f64;
        let pass_rate = rates.iter().sum::<f64>() / count;
        let squares: f64 = rates.iter().map(|rate| (rate - pass_rate).powi(2)).sum();
        let (standard_error, interval) = if rates.len() == 1 {
            let only = judged().next()?;
            (None, interval::of_rate(only.passes.into(), only.fails.into()))
        } else {
            (Some((squares / (count - 1.0) / count).sqrt()), interval::of_mean(&rates))
        };
        let all_fail = summed_chances(judged().map(Tally::mirrored), depth);
        Some(Self {
            pass_rate,
            standard_error,
            interval,
            pass_hat_k: summed_chances(judged(), depth).map(|sum| sum / count).collect(),
            pass_at_k: all_fail.map(|sum| (count - sum) / count).collect(),
            flaky: judged().filter(|case| case.is_flaky()).count(),
        })
    }
}

fn summed_chances(cases: impl Iterator<Item = Tally>, depth: usize) -> impl Iterator<Item = f64> {
    let mut sums = vec![0.0; depth];
    for case in cases {
        sums.iter_mut().zip(case.all_pass_chances()).for_each(|(sum, chance)| *sum += chance);
    }
    sums.into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(cases: &[(u32, u32)]) -> Stability {
        let cases: Vec<_> = cases.iter().map(|&(passes, fails)| Tally { passes, fails }).collect();
        Stability::of(&cases).unwrap()
    }

    fn rounded(values: &[f64]) -> String {
        format!("{values:.4?}")
    }

    #[test]
    fn cases_weigh_the_same_and_those_without_a_verdict_nothing() {
        let stability = of(&[(2, 0), (0, 0), (2, 2), (0, 3)]);
        assert_eq!((stability.pass_rate, stability.flaky), (0.5, 1));
        assert_eq!(rounded(&stability.pass_hat_k), "[0.5000, 0.3889]");
        assert_eq!(rounded(&stability.pass_at_k), "[0.5000, 0.6111]");
        assert_eq!(rounded(&[stability.standard_error.unwrap()]), "[0.2887]");
        assert_eq!(Stability::of(&[Tally::default()]), None);
    }

    #[test]
    fn cases_that_never_flip_get_the_exact_binomial_interval() {
        assert_eq!(rounded(&of(&[(5, 0); 10]).interval), "[0.6915, 1.0000]");
        assert_eq!(rounded(&of(&[(0, 1); 10]).interval), "[0.0000, 0.3085]");
        assert_eq!(rounded(&of(&[(1, 0), (0, 1)].repeat(5)).interval), "[0.1871, 0.8129]");
    }

    #[test]
    fn a_single_case_gets_the_interval_of_its_own_trials() {
        let stability = of(&[(5, 5)]);
        assert_eq!(stability.standard_error, None);
        assert_eq!(rounded(&stability.interval), "[0.1871, 0.8129]");
    }

    #[test]
    fn one_more_failure_never_raises_the_interval() {
        let mut cases = [(10, 0); 10];
        let flawless = of(&cases).interval;
        cases[0] = (9, 1);
        assert!(of(&cases).interval[0] < flawless[0]);
    }

    #[test]
    fn large_runs_keep_their_digits() {
        assert_eq!(rounded(&of(&[(1, 0), (0, 1)].repeat(50_000)).interval), "[0.4969, 0.5031]");
        assert_eq!(rounded(&of(&[(99_000, 1_000)]).interval), "[0.9894, 0.9906]");
        assert_eq!(of(&[(9_000, 1_000); 3]).pass_hat_k.len(), 10_000);
    }
}
