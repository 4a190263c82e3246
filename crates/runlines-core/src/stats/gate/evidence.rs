use std::f64::consts::SQRT_2;

use statrs::function::erf::erfc;

use super::Pair;
use super::shuffled::Shuffled;

/// Multiplications that an exact test may take. Past it, there is data enough to approximate.
const EXACT_WORK: usize = 5_000_000;

/// What speaks for a change in one direction.
pub(super) struct Evidence {
    cases: Vec<Shuffled>,
    /// How many standard deviations the suite as a whole moved in that direction.
    pub score: f64,
    skew: f64,
    /// Whether the plain pass rate moved that way too.
    pub rate_agrees: bool,
}

impl Evidence {
    pub(super) fn of_drop(pairs: &[Pair]) -> Self {
        let cases: Vec<_> =
            pairs.iter().enumerate().filter_map(|(case, pair)| Shuffled::of(case, pair)).collect();
        let [shift, variance, third] = cases
            .iter()
            .map(Shuffled::moments)
            .fold([0.0; 3], |sum, case| std::array::from_fn(|n| sum[n] + case[n]));
        let deviation = variance.sqrt().max(f64::EPSILON);
        let rates = cases.iter().map(|shuffled| pairs[shuffled.case].rates());
        let fall: f64 = rates.map(|[before, after]| before - after).sum();
        let (score, skew) = (-shift / deviation, -third / deviation.powi(3));
        Self { cases, score, skew, rate_agrees: fall > 1e-9 }
    }

    pub(super) fn of_rise(pairs: &[Pair]) -> Self {
        Self::of_drop(&pairs.iter().map(Pair::mirrored).collect::<Vec<_>>())
    }

    /// Whether the suite as a whole moved. Noise passes with a chance of at most `risk`.
    pub(super) fn suite_moved(&self, risk: f64) -> bool {
        self.rate_agrees
            && self.score > 1.0
            && self.exact_p_value().unwrap_or_else(|| self.approximate_p_value()) <= risk
    }

    /// The cases that moved. Noise names any with a chance of at most `risk`.
    ///
    /// The risk is shared only among the results that each case could have had, so steady cases
    /// cost the others nothing.
    pub(super) fn cases_moved(&self, risk: f64) -> impl Iterator<Item = usize> {
        let mut results = Vec::new();
        for case in &self.cases {
            let tails = case.chances.iter().scan(0.0, |p_value, &chance| {
                *p_value += chance;
                Some((*p_value, chance))
            });
            results.extend(tails.take_while(|&(p_value, _)| p_value <= risk));
        }
        results.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut spent = 0.0;
        let too_likely = results.iter().find(|(_, chance)| {
            spent += chance;
            spent > risk
        });
        // The margin keeps together results that differ only by rounding.
        self.cases_below(too_likely.map_or(risk, |(p_value, _)| p_value * (1.0 - 1e-9)))
    }

    pub(super) fn cases_below(&self, p_value: f64) -> impl Iterator<Item = usize> {
        self.cases.iter().filter(move |case| case.p_value() <= p_value).map(|case| case.case)
    }

    /// The chance of a weighted sum of candidate passes this low, by convolution.
    fn exact_p_value(&self) -> Option<f64> {
        let observed: usize = self.cases.iter().map(|case| case.observed * case.weight).sum();
        let terms: usize = self.cases.iter().map(|case| case.chances.len()).sum();
        if terms.saturating_mul(observed) > EXACT_WORK {
            return None;
        }
        let mut sums = vec![1.0];
        for case in &self.cases {
            let reach = sums.len() + (case.chances.len() - 1) * case.weight;
            let mut next = vec![0.0; reach.min(observed + 1)];
            for (step, chance) in (0..next.len()).step_by(case.weight).zip(&case.chances) {
                for (to, from) in next[step..].iter_mut().zip(&sums) {
                    *to += from * chance;
                }
            }
            sums = next;
        }
        Some(sums.iter().sum())
    }

    /// The normal tail, after a Wilson–Hilferty correction where skew makes that tail heavier.
    fn approximate_p_value(&self) -> f64 {
        let normal_score = match self.skew {
            skew if skew > 1e-6 => {
                6.0 / skew * ((1.0 + skew * self.score / 2.0).cbrt() - 1.0) + skew / 6.0
            }
            _ => self.score,
        };
        erfc(normal_score / SQRT_2) / 2.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::Tally;

    fn pair(baseline: [u32; 2], candidate: [u32; 2]) -> Pair {
        let [baseline, candidate] =
            [baseline, candidate].map(|[passes, fails]| Tally { passes, fails });
        Pair { baseline, candidate }
    }

    #[test]
    fn one_case_is_fishers_test_and_single_trials_are_mcnemars() {
        let p_value = |pairs: &[Pair]| Evidence::of_drop(pairs).exact_p_value().unwrap();
        assert!((p_value(&[pair([3, 1], [1, 3])]) - 17.0 / 70.0).abs() < 1e-12);
        let mut flips = vec![pair([1, 0], [0, 1]); 10];
        flips[0] = flips[0].mirrored();
        assert!((p_value(&flips) - 11.0 / 1024.0).abs() < 1e-12);
    }

    #[test]
    fn the_approximation_is_close_where_it_takes_over() {
        let mut pairs = vec![pair([10, 0], [0, 1]); 36];
        pairs.extend([pair([9, 1], [1, 0]); 250]);
        pairs.extend([pair([7, 3], [1, 0]), pair([7, 3], [1, 0]), pair([8, 2], [0, 1])].repeat(30));
        let evidence = Evidence::of_drop(&pairs);
        let ratio = evidence.approximate_p_value() / evidence.exact_p_value().unwrap();
        assert!((0.9..1.1).contains(&ratio), "{ratio}");
        // Wilson–Hilferty gives a score of 1.8779 here.
        let skewed = Evidence { score: 2.0, skew: 0.3, ..evidence };
        assert!((skewed.approximate_p_value() - 0.030200).abs() < 1e-6);
    }
}
