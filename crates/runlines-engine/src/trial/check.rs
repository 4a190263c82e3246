//! Everything that code decides about a finished conversation.

use runlines_core::checks::{CheckResult, Evidence, Layer, Status};
use runlines_core::suite::Case;

use super::commands::TrialWorkspace;
use super::{Halt, Recorder, TrialRecord};
use crate::event::Ending;

pub(super) async fn check(
    recorder: &Recorder,
    workspace: Option<&TrialWorkspace>,
) -> Result<Vec<CheckResult>, Halt> {
    let case = &recorder.trial.case;
    let mut results = evaluate(case, &recorder.record());
    if recorder.record().broke_off.is_some() {
        results.retain(breaks_prohibition);
    } else if recorder.record().is_state_gone {
        results.extend(recorder.record().verified.clone());
    } else if let Some(command) = &case.commands.verify {
        recorder.commit().await?;
        results.push(match workspace {
            Some(workspace) => workspace.verify(command, recorder).await,
            // An imported conversation never had a workspace.
            None => TrialWorkspace::new(recorder)?.verify(command, recorder).await,
        });
    }
    if let Some(lost) = recorder.lost() {
        results.iter_mut().for_each(|result| lost.withdraw(result));
    }
    Ok(results)
}

/// The only kind of result that counts in a conversation that broke off.
pub(super) fn breaks_prohibition(result: &CheckResult) -> bool {
    result.status == Status::Fail && result.is_prohibition()
}

fn evaluate(case: &Case, record: &TrialRecord) -> Vec<CheckResult> {
    let mut results = Vec::new();
    if record.ending == Some(Ending::StepLimit) {
        let message = Ending::StepLimit.to_string();
        results.push(CheckResult::new(Layer::Path, "max_steps", Status::Fail, message));
    }
    if !case.per_turn.is_empty() {
        for (answer, reply) in record.answers().zip(1..) {
            let evidence = Evidence::of_messages(&[&answer.message], 1, &answer.trace);
            let found = case.per_turn.evaluate(&evidence).into_iter();
            results.extend(found.map(|result| CheckResult { reply: Some(reply), ..result }));
        }
    }
    if !case.checks.is_empty() {
        results.extend(case.checks.evaluate(&record.evidence(case, &record.trace())));
    }
    results
}
