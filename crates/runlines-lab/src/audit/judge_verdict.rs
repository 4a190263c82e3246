use serde::{Serialize, Serializer};

use super::{AnswerAudit, JudgeAudit};

pub(super) const FEWEST_ANSWERS: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum JudgeVerdict {
    Trustworthy,
    NeedsCalibration,
    Unreliable,
    /// The judge gave no verdict at all.
    #[default]
    Error,
}

impl JudgeVerdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Trustworthy => "TRUSTWORTHY",
            Self::NeedsCalibration => "NEEDS CALIBRATION",
            Self::Unreliable => "UNRELIABLE",
            Self::Error => "ERROR",
        }
    }
}

impl Serialize for JudgeVerdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// The verdict, and the reasons for it.
pub(super) fn of(audit: &JudgeAudit) -> (JudgeVerdict, Vec<String>) {
    if audit.judged == 0 {
        let error = audit.queries.iter().flat_map(|query| &query.errors).next();
        return (JudgeVerdict::Error, error.into_iter().cloned().collect());
    }
    let above = |rate: Option<f64>, limit| rate.is_some_and(|rate| rate > limit);
    let below = |rate: Option<f64>, limit| rate.is_some_and(|rate| rate < limit);
    let faults = reasons_of([
        (above(audit.false_pass_rate, 0.15), "it passes over 15% of the answers that code fails"),
        (above(audit.flip_rate, 0.2), "it changes its verdict on over 20% of the answers"),
        (below(audit.label_agreement, 0.75), "it agrees with under 75% of the labels"),
        (below(audit.cohens_kappa, 0.4), "its κ against the labels is under 0.4"),
    ]);
    if !faults.is_empty() {
        return (JudgeVerdict::Unreliable, faults);
    }
    let known = audit.queries.iter().filter_map(|query| query.judge_verdict.zip(truth(query)));
    let known: Vec<_> = known.collect();
    let right = known.iter().filter(|(judge, truth)| judge == truth).count();
    let is_whole = audit.judged == audit.queries.len() && audit.stopped.is_none();
    let doubts = reasons_of([
        (above(audit.false_pass_rate, 0.0), "it passes an answer that code fails"),
        (above(audit.flip_rate, 0.05), "it changes its verdict on over 5% of the answers"),
        (below(audit.label_agreement, 0.9), "it agrees with under 90% of the labels"),
        (right * 4 < known.len() * 3, "it agrees with under 75% of the known verdicts"),
        (
            known.len() < FEWEST_ANSWERS,
            "under 5 answers have a label or a code check; add --labels",
        ),
        (!known.contains(&(false, false)), "it was not seen to fail an answer known to be bad"),
        (!known.contains(&(true, true)), "it was not seen to pass an answer known to be good"),
        (audit.flip_rate.is_none(), "it judged no answer twice; raise --repeats"),
        (!is_whole, "some answers were not judged"),
    ]);
    match doubts.is_empty() {
        true => (JudgeVerdict::Trustworthy, doubts),
        false => (JudgeVerdict::NeedsCalibration, doubts),
    }
}

fn truth(query: &AnswerAudit) -> Option<bool> {
    query.label.or(query.det_verdict)
}

fn reasons_of<const N: usize>(rules: [(bool, &str); N]) -> Vec<String> {
    rules.into_iter().filter(|(applies, _)| *applies).map(|(_, reason)| reason.into()).collect()
}
