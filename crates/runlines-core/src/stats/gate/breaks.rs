//! Tests for single cases that stay valid when a case is played again because it failed.

use statrs::function::factorial::ln_binomial;

use super::Pair;
use super::evidence::Evidence;

/// For any number of total breaks together.
const BREAK_RISK: f64 = 0.02;
/// For all cases together, at each of the at most five numbers of trials that a case can stop at.
const FOLLOWED_RISK: f64 = 0.001;

/// The cases that fell by more than noise explains, however their numbers of trials were chosen.
pub fn proven_breaks(pairs: &[Pair]) -> Vec<usize> {
    let cases = pairs.iter().filter(|pair| pair.is_comparable()).count() as u64;
    let breaks = pairs.iter().enumerate().filter(|(_, pair)| pair.is_total_break());
    let mut breaks: Vec<_> = breaks.map(|(case, pair)| (ln_chance(pair), case)).collect();
    breaks.sort_by(|a, b| a.0.total_cmp(&b.0));
    // The chance that some `k` cases each break at least as surely as the k-th did. The shares
    // 1 / (k (k + 1)) of the risk add up to 1.
    let is_proven = |k: &usize| {
        let (ln_chance, k) = (breaks[k - 1].0, *k as f64);
        ln_binomial(cases, k as u64) + k * ln_chance <= (BREAK_RISK / (k * (k + 1.0))).ln()
    };
    let proven = (1..=breaks.len()).rfind(is_proven).unwrap_or(0);
    let drop = Evidence::of_drop(pairs);
    let fallen = drop.cases_below(FOLLOWED_RISK / cases as f64);
    breaks[..proven].iter().map(|(_, case)| *case).chain(fallen).collect()
}

/// How likely an unchanged case is to pass and then fail this often, at the rate that makes it
/// likeliest. Each further failure lowers it, so it may be looked at after every trial.
fn ln_chance(pair: &Pair) -> f64 {
    let ([passes, fails], rate) = (pair.trials(), pair.pooled_rate());
    passes * rate.ln() + fails * (1.0 - rate).ln()
}
