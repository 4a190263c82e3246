//! A judge against code checks, against itself and against labels. The keys are AgentCI's.

use runlines_core::stats::Agreement;
use runlines_core::suite::CaseId;
use runlines_core::text::counted;
use runlines_core::{Outcome, Spend};
use runlines_engine::trial::TrialId;
use serde::Serialize;

use super::judge_verdict::{self, FEWEST_ANSWERS};
use super::{Answers, JudgeVerdict, Recorded};
use crate::{Experiment, LabError, Probe};
use runlines_analysis::labels::Correction;

#[derive(Clone, Debug, Default, Serialize)]
pub struct JudgeAudit {
    pub verdict: JudgeVerdict,
    /// Why the verdict is no better.
    pub reasons: Vec<String>,
    pub repeats: u32,
    pub judged: usize,
    pub checkable: usize,
    pub judgment_only: usize,
    pub agreement_rate: Option<f64>,
    pub false_pass_rate: Option<f64>,
    pub flip_rate: Option<f64>,
    pub labelled: usize,
    pub label_agreement: Option<f64>,
    pub cohens_kappa: Option<f64>,
    pub label_counts: Agreement,
    pub unused_labels: Vec<String>,
    pub low_sample: bool,
    pub judge_errors: usize,
    pub scope_note: String,
    pub corrected_pass_rate: Option<Correction>,
    pub stopped: Option<String>,
    pub spend: Spend,
    pub queries: Vec<AnswerAudit>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct AnswerAudit {
    pub query: String,
    pub case: CaseId,
    pub trial: Option<TrialId>,
    pub det_verdict: Option<bool>,
    /// A strict majority of the repeats that had a verdict.
    pub judge_verdict: Option<bool>,
    pub judge_verdicts: Vec<bool>,
    pub judge_flipped: bool,
    pub false_pass: bool,
    pub label: Option<bool>,
    pub rationales: Vec<String>,
    pub errors: Vec<String>,
}

impl JudgeAudit {
    pub async fn run(lab: &Experiment, answers: Answers, repeats: u32) -> Result<Self, LabError> {
        let queries = lab.each(&answers.all, |answer| judge(lab, answer, repeats)).await?;
        let mut audit = Self {
            repeats,
            unused_labels: answers.unused_labels,
            stopped: lab.control().stop().map(ToString::to_string),
            spend: lab.spent(),
            ..Self::measure(queries)
        };
        (audit.verdict, audit.reasons) = judge_verdict::of(&audit);
        Ok(audit)
    }

    fn measure(queries: Vec<AnswerAudit>) -> Self {
        let against = |truth: fn(&AnswerAudit) -> Option<bool>| {
            let pairs = queries.iter().filter_map(|query| query.judge_verdict.zip(truth(query)));
            let mut agreement = Agreement::default();
            (pairs.map(|(judge, truth)| agreement.record(judge, truth)).count(), agreement)
        };
        let ((checkable, code), (labelled, labels)) =
            (against(|q| q.det_verdict), against(|q| q.label));
        let count = |counts: fn(&AnswerAudit) -> bool| queries.iter().filter(|q| counts(q)).count();
        let share = |part: f64, whole: f64| (whole > 0.0).then(|| part / whole);
        let judged = count(|query| query.judge_verdict.is_some());
        let (flipped, repeated) =
            (count(|q| q.judge_flipped), count(|q| q.judge_verdicts.len() > 1));
        let code_failures = code.false_positives + code.true_negatives;
        Self {
            judged,
            checkable,
            judgment_only: judged - checkable,
            agreement_rate: code.rate(),
            false_pass_rate: share(code.false_positives.into(), code_failures.into()),
            flip_rate: share(flipped as f64, repeated as f64),
            labelled,
            label_agreement: labels.rate(),
            cohens_kappa: labels.kappa(),
            label_counts: labels,
            low_sample: checkable < FEWEST_ANSWERS,
            judge_errors: queries.iter().map(|query| query.errors.len()).sum(),
            scope_note: format!(
                "Of {}, {checkable} had a code check and {labelled} a label. A judge that does well on those may still err on others.",
                counted(judged, "judged answer")
            ),
            queries,
            ..Self::default()
        }
    }
}

async fn judge(lab: &Experiment, answer: &Recorded, repeats: u32) -> Result<AnswerAudit, LabError> {
    let Recorded { case, trial, record, label } = answer;
    let mut audit = AnswerAudit {
        query: case.query().into(),
        case: case.id.clone(),
        trial: *trial,
        det_verdict: answer.code_verdict(),
        label: *label,
        ..AnswerAudit::default()
    };
    for sample in 1..=repeats {
        let probe = Probe::judged_again(case.clone(), record).sample(sample);
        let probe = probe.label(trial.map(|id| id.to_string()).unwrap_or_default());
        let Some(again) = LabError::unless_stopped(lab.play(probe).await)? else { break };
        let Some(verdict) = &again.verdict else { break };
        if let Some(error) = &verdict.error {
            audit.errors.push(error.message.clone());
            continue;
        }
        audit.judge_verdicts.push(verdict.outcome == Outcome::Pass);
        let reasons = again.results.iter().filter_map(|result| result.details.reason());
        audit.rationales.push(reasons.collect::<Vec<_>>().join(" | "));
    }
    let passes = audit.judge_verdicts.iter().filter(|passed| **passed).count();
    let verdicts = audit.judge_verdicts.len();
    audit.judge_verdict = (verdicts > 0).then_some(passes * 2 > verdicts);
    audit.judge_flipped = passes > 0 && passes < verdicts;
    audit.false_pass = audit.judge_verdict == Some(true) && audit.det_verdict == Some(false);
    Ok(audit)
}
