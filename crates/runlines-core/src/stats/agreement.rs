use serde::{Deserialize, Serialize};

use super::Tally;
use super::interval::Z_95;

/// A judge's verdicts against labels. Positive means that the judge said pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agreement {
    pub true_positives: u32,
    pub false_positives: u32,
    pub false_negatives: u32,
    pub true_negatives: u32,
}

/// The pass rate that a flawless judge would have found.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CorrectedRate {
    pub rate: f64,
    /// 95%, allowing for the size of both the run and the labelled sample.
    pub interval: [f64; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CannotCorrect {
    #[error("the judge gave no verdict to correct")]
    NothingJudged,
    #[error("the labels need both passes and failures to measure the judge's errors")]
    OneSidedLabels,
    #[error("these labels do not show the judge to beat chance; label more or improve the judge")]
    NearChance,
}

impl Agreement {
    pub fn record(&mut self, judge_passed: bool, label_passed: bool) {
        let count = match (judge_passed, label_passed) {
            (true, true) => &mut self.true_positives,
            (true, false) => &mut self.false_positives,
            (false, true) => &mut self.false_negatives,
            (false, false) => &mut self.true_negatives,
        };
        *count = count.saturating_add(1);
    }

    /// The share of labels that the judge matched. `None` without a label.
    pub fn rate(&self) -> Option<f64> {
        let [tp, fp, r#fn, tn] = self.counts();
        let labels = tp + fp + r#fn + tn;
        (labels > 0.0).then(|| (tp + tn) / labels)
    }

    /// Cohen's κ. `None` when judge and labels all say the same, which chance explains as well.
    pub fn kappa(&self) -> Option<f64> {
        let [tp, fp, r#fn, tn] = self.counts();
        let by_chance = (tp + fp) * (fp + tn) + (tp + r#fn) * (r#fn + tn);
        (by_chance > 0.0).then(|| 2.0 * (tp * tn - fp * r#fn) / by_chance)
    }

    /// Corrects the judge's verdicts on a run for its errors on the labels (Rogan–Gladen, with
    /// Lang and Reiczigel's interval). The verdicts in `judged` count as independent.
    pub fn corrected_rate(&self, judged: Tally) -> Result<CorrectedRate, CannotCorrect> {
        let judged_rate = judged.rate().ok_or(CannotCorrect::NothingJudged)?;
        let [tp, fp, r#fn, tn] = self.counts();
        if tp + r#fn == 0.0 || tn + fp == 0.0 {
            return Err(CannotCorrect::OneSidedLabels);
        }
        let (sensitivity, specificity) = (Padded::of(tp, r#fn, 1.0), Padded::of(tn, fp, 1.0));
        let skill = sensitivity.rate + specificity.rate - 1.0;
        if skill <= Z_95 * (sensitivity.variance + specificity.variance).sqrt() {
            return Err(CannotCorrect::NearChance);
        }
        let seen = Padded::of(judged.passes.into(), judged.fails.into(), Z_95.powi(2) / 2.0);
        let centre = (seen.rate + specificity.rate - 1.0) / skill;
        let (passing, failing) =
            (centre * sensitivity.variance, (1.0 - centre) * specificity.variance);
        let shift = 2.0 * Z_95.powi(2) * (passing - failing);
        let variance = seen.variance + centre * passing + (1.0 - centre) * failing;
        let margin = Z_95 * variance.sqrt() / skill;
        let false_pass_rate = fp / (tn + fp);
        let rate = (judged_rate - false_pass_rate) / (tp / (tp + r#fn) - false_pass_rate);
        let rate = rate.clamp(0.0, 1.0);
        let interval = [
            (centre + shift - margin).clamp(0.0, rate),
            (centre + shift + margin).clamp(rate, 1.0),
        ];
        Ok(CorrectedRate { rate, interval })
    }

    fn counts(&self) -> [f64; 4] {
        [self.true_positives, self.false_positives, self.false_negatives, self.true_negatives]
            .map(f64::from)
    }
}

/// A rate with some hits and misses added, which keeps its variance honest near 0 and 1.
struct Padded {
    rate: f64,
    variance: f64,
}

impl Padded {
    fn of(hits: f64, misses: f64, padding: f64) -> Self {
        let count = hits + misses + 2.0 * padding;
        let rate = (hits + padding) / count;
        Self { rate, variance: rate * (1.0 - rate) / count }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const JUDGED: Tally = Tally { passes: 400, fails: 600 };

    fn agreement(counts: [u32; 4]) -> Agreement {
        let [true_positives, false_positives, false_negatives, true_negatives] = counts;
        Agreement { true_positives, false_positives, false_negatives, true_negatives }
    }

    #[test]
    fn kappa_discounts_chance() {
        let judge = agreement([20, 5, 10, 15]);
        assert_eq!((judge.rate(), judge.kappa()), (Some(0.7), Some(0.4)));
        assert_eq!(agreement([9, 1, 0, 0]).kappa(), Some(0.0));
        assert_eq!(agreement([9, 0, 0, 0]).kappa(), None);
        assert_eq!(Agreement::default().rate(), None);
    }

    /// The example of UW-Madison-Lee-Lab/LLM-judge-reporting (arXiv 2511.21140).
    #[test]
    fn the_corrected_rate_matches_the_published_example() {
        let found = agreement([180, 60, 20, 140]).corrected_rate(JUDGED).unwrap();
        assert_eq!(format!("{:.4} {:.4?}", found.rate, found.interval), "0.1667 [0.0564, 0.2627]");
    }

    #[test]
    fn a_judge_that_was_not_shown_to_work_corrects_nothing() {
        let refusal = |counts| agreement(counts).corrected_rate(JUDGED).unwrap_err();
        assert_eq!(refusal([52, 48, 48, 52]), CannotCorrect::NearChance);
        assert_eq!(refusal([10, 90, 90, 10]), CannotCorrect::NearChance);
        assert_eq!(refusal([1, 0, 0, 1]), CannotCorrect::NearChance);
        assert_eq!(refusal([50, 0, 5, 0]), CannotCorrect::OneSidedLabels);
    }
}
