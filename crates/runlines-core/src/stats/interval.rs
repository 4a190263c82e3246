use statrs::function::beta::beta_reg;

/// The 97.5th percentile of the standard normal distribution.
pub(super) const Z_95: f64 = 1.959_963_984_540_054;

/// A 95% interval for the mean of values between 0 and 1.
///
/// Each end allows for one more value, unseen and as extreme as can be, so values that happen to
/// agree do not make it narrow. For zeros and ones it is the exact binomial interval.
pub(super) fn of_mean(values: &[f64]) -> [f64; 2] {
    [lower_end(values.iter().copied()), 1.0 - lower_end(values.iter().map(|value| 1.0 - value))]
}

/// The exact (Clopper–Pearson) 95% interval of a rate.
pub(super) fn of_rate(hits: f64, misses: f64) -> [f64; 2] {
    [beta_lower_end(hits, misses + 1.0), 1.0 - beta_lower_end(misses, hits + 1.0)]
}

/// Fits a beta distribution to the mean of the values and one zero, under flat Dirichlet weights.
fn lower_end(values: impl ExactSizeIterator<Item = f64> + Clone) -> f64 {
    let count = values.len() as f64 + 1.0;
    let mean = values.clone().sum::<f64>() / count;
    if mean <= 0.0 {
        return 0.0;
    }
    let spread = values.chain([0.0]).map(|value| (value - mean).powi(2)).sum::<f64>() / count;
    let size = mean * (1.0 - mean) * (count + 1.0) / spread - 1.0;
    beta_lower_end(mean * size, (1.0 - mean) * size)
}

fn beta_lower_end(a: f64, b: f64) -> f64 {
    if a <= 0.0 {
        return 0.0;
    }
    // Here the distribution is normal to many digits, and `beta_reg` converges slowly.
    if a.min(b) > 5_000.0 {
        let mean = a / (a + b);
        return mean - Z_95 * (mean * (1.0 - mean) / (a + b + 1.0)).sqrt();
    }
    least_where(50, |x| beta_reg(a, b, x) >= 0.025)
}

/// The least x in (0, 1] at which `is_true`, which must stay true from there on.
pub(super) fn least_where(halvings: u32, mut is_true: impl FnMut(f64) -> bool) -> f64 {
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..halvings {
        let middle = f64::midpoint(low, high);
        *(if is_true(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}
