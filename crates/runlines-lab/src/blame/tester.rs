//! Whether a wording that fails is the test's fault or the agent's.

use runlines_core::Template;
use runlines_core::suite::Brief;
use runlines_core::text::excerpt;
use runlines_engine::Adviser;
use runlines_engine::trial::TrialRecord;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::CaseBlame;
use super::suspect::Suspect;
use crate::{Experiment, LabError, Question, object_of};

pub(super) const REVIEWED_TRIALS: usize = 3;

static SYSTEM: Template = Template::new(include_str!("../../prompts/brief.jinja"));
static TEXT: Template = Template::new(include_str!("../../prompts/brief_turn.jinja"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Conduct {
    LeftBrief,
    KeptBrief,
}

#[derive(Deserialize)]
struct Review {
    reason: String,
    kept_brief: bool,
}

/// One failure within the brief is enough to show a fault of the agent.
pub(super) async fn review(
    lab: &Experiment,
    suspect: &Suspect,
    finding: &mut CaseBlame,
) -> Result<(), LabError> {
    finding.wording = suspect.failed().next().map(wording).unwrap_or_default();
    let suite = lab.prepared().suite();
    let model = suite.grader.as_ref().or(suite.observer.as_ref()).or(suite.tester.as_ref());
    let adviser = model.and_then(|model| Adviser::new(lab.prepared(), model).ok());
    let mut advice = "no model could say whether the tester kept its brief".to_owned();
    if let Some((adviser, brief)) = adviser.zip(suspect.case.brief.as_deref()) {
        for said in suspect.failed().take(REVIEWED_TRIALS).map(wording) {
            let review: Review = match lab.ask(&adviser, &question(brief, &said)).await {
                Err(LabError::Unanswered(_)) => continue,
                answer => answer?,
            };
            finding.wording = said;
            if review.kept_brief {
                finding.tester = Some(Conduct::KeptBrief);
                advice = "the tester kept its brief, so fix the agent".into();
                break;
            }
            finding.tester = Some(Conduct::LeftBrief);
            let how = excerpt(&review.reason, 200);
            advice = format!("the tester left its brief, so fix the test ({how})");
        }
    }
    finding.reason += &format!("; {advice}");
    Ok(())
}

pub(crate) async fn kept_brief(
    (lab, adviser): (&Experiment, &Adviser),
    brief: &Brief,
    record: &TrialRecord,
) -> Result<bool, LabError> {
    let question = question(brief, &wording(record));
    let question = question.faked_as(json!({"reason": "", "kept_brief": true}));
    Ok(lab.ask::<Review>(adviser, &question).await?.kept_brief)
}

fn wording(record: &TrialRecord) -> Vec<String> {
    record.exchanges.iter().map(|exchange| exchange.user.text().into()).collect()
}

fn question(brief: &Brief, said: &[String]) -> Question {
    let schema =
        object_of(json!({"reason": {"type": "string"}, "kept_brief": {"type": "boolean"}}));
    Question::new(SYSTEM.render(()), TEXT.render(json!({"brief": brief, "said": said})), schema)
}
