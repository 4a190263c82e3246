use statrs::function::factorial::ln_binomial;

use super::Pair;

/// A case as it would look if nothing had changed: its passes and fails dealt at random between
/// the two runs. The candidate's passes then follow a hypergeometric distribution.
pub(super) struct Shuffled {
    /// The case's place among the pairs.
    pub case: usize,
    /// Of each possible number of candidate passes, from the fewest up.
    pub chances: Vec<f64>,
    /// The place in `chances` of what really happened.
    pub observed: usize,
    pub weight: usize,
}

impl Shuffled {
    /// `None` if every deal looks the same, so that the case is no evidence either way.
    pub(super) fn of(case: usize, pair: &Pair) -> Option<Self> {
        let passes = u64::from(pair.baseline.passes) + u64::from(pair.candidate.passes);
        let fails = u64::from(pair.baseline.fails) + u64::from(pair.candidate.fails);
        let dealt = u64::from(pair.candidate.trials());
        let (fewest, most) = (dealt.saturating_sub(fails), dealt.min(passes));
        if fewest == most {
            return None;
        }
        let deals = ln_binomial(passes + fails, dealt);
        let chance = |k| (ln_binomial(passes, k) + ln_binomial(fails, dealt - k) - deals).exp();
        Some(Self {
            case,
            chances: (fewest..=most).map(chance).collect(),
            observed: (u64::from(pair.candidate.passes) - fewest) as usize,
            weight: weight(pair.pooled_rate()).round() as usize,
        })
    }

    /// Fisher's exact test: the chance of this few candidate passes.
    pub(super) fn p_value(&self) -> f64 {
        self.chances[..=self.observed].iter().sum()
    }

    /// How far the weighted passes lie from their mean, then their second and third moments.
    pub(super) fn moments(&self) -> [f64; 3] {
        let scores = || (0..).step_by(self.weight).map(f64::from).zip(&self.chances);
        let mean: f64 = scores().map(|(score, chance)| score * chance).sum();
        let moment = |n| scores().map(|(score, chance)| (score - mean).powi(n) * chance).sum();
        [(self.observed * self.weight) as f64 - mean, moment(2), moment(3)]
    }
}

/// A failure says more in a steady case than in one that flips anyway. From 4 to 10, so that
/// rounding it costs little.
pub(super) fn weight(rate: f64) -> f64 {
    (2.0 / (rate * (1.0 - rate)).sqrt()).min(10.0)
}
