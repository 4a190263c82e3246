//! How large a change is, and how large one must be to show.

use super::Pair;
use super::shuffled::weight;
use crate::stats::interval::{Z_95, least_where};

/// The normal scores of the suite test's risk and of an 80% chance to see a drop.
const Z_RISK: f64 = 2.144;
const Z_POWER: f64 = 0.842;

/// Half the width of a 95% interval for the mean difference on these very cases.
pub(super) fn margin(pairs: &[Pair]) -> f64 {
    margin_with(pairs, 1.0)
}

/// What it would be with `times` as many trials.
pub(super) fn margin_with(pairs: &[Pair], times: f64) -> f64 {
    let squared_count = (pairs.len() as f64).powi(2);
    let variance: f64 = pairs.iter().map(difference_variance).sum::<f64>() / squared_count;
    // Trials that all agree still leave room for a rare flip.
    let unseen = [0, 1].map(|side| {
        let trial = pairs.iter().map(|pair| pair.trials()[side].recip()).sum::<f64>();
        (Z_95 * trial / squared_count).powi(2) / 2.0
    });
    Z_95 * (variance / times + (unseen[0] + unseen[1]) / times.powi(2)).sqrt()
}

fn difference_variance(pair: &Pair) -> f64 {
    let ([before, after], [old, new]) = (pair.trials(), pair.rates());
    if before > 1.0 && after > 1.0 {
        old * (1.0 - old) / (before - 1.0) + new * (1.0 - new) / (after - 1.0)
    } else {
        pair.pooled_variance() * (before.recip() + after.recip())
    }
}

/// The fall in pass rate that the suite test finds four times in five, if every case loses the
/// same share of its passes. `None` if even losing them all would not show.
pub(super) fn detectable_drop(pairs: &[Pair]) -> Option<f64> {
    let rate = pairs.iter().map(|pair| pair.rates()[0]).sum::<f64>() / pairs.len() as f64;
    let shows = |share| would_show(pairs, share);
    (rate > 0.0 && shows(1.0)).then(|| rate * least_where(14, shows))
}

fn would_show(pairs: &[Pair], lost_share: f64) -> bool {
    // The sum moves in steps of at least the smallest weight; half a step is lost to that.
    let mut shift = -weight(0.5) / 2.0;
    let (mut assumed_variance, mut real_variance) = (0.0, 0.0);
    for pair in pairs {
        let [before, after] = pair.trials();
        let (trials, rate, noise) = (before + after, pair.pooled_rate(), pair.pooled_variance());
        let variance_at = |fallen: f64| noise + fallen * (1.0 - fallen) - rate * (1.0 - rate);
        let fallen = rate * (1.0 - lost_share);
        let pooled = (rate * before + fallen * after) / trials;
        let weight = weight(pooled.min(1.0 - trials.recip()).max(trials.recip()));
        let size = before * after / trials;
        shift += weight * size * (rate - fallen);
        assumed_variance += weight.powi(2) * size * variance_at(pooled);
        real_variance += (weight * size).powi(2) * (noise / before + variance_at(fallen) / after);
    }
    shift >= Z_RISK * assumed_variance.sqrt() + Z_POWER * real_variance.sqrt()
}
