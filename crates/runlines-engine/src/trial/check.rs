//! Everything that code decides about a finished conversation.

use std::borrow::Cow;

use runlines_core::checks::{CheckResult, Layer, Status};
use runlines_core::suite::{Case, CustomCheck, Suite, Target, UserCode};

use super::commands::TrialWorkspace;
use super::faults::never_fired;
use super::{Halt, Recorder, TrialRecord};
use crate::event::Ending;
use crate::judge::agent_instructions;

pub(super) async fn check(
    recorder: &Recorder,
    workspace: Option<&TrialWorkspace>,
) -> Result<Vec<CheckResult>, Halt> {
    let (case, record) = (&recorder.trial.case, recorder.record());
    let mut results = evaluate(recorder.trial_runner.prepared.suite(), case, &record);
    let has_broken_off = record.broke_off.is_some();
    // A trial that broke off is not played again, so after a kill its state is lost.
    let has_state = workspace.is_some() || record.is_state_gone || case.commands.setup.is_none();
    for custom in case.custom_checks() {
        if !has_broken_off || (custom.rule.is_some() && has_state) {
            results.push(run_custom(custom, recorder, workspace).await?);
        }
    }
    if has_broken_off {
        results.retain(breaks_prohibition);
    } else if recorder.trial_runner.prepared.suite().target != Target::Mock
        && let Some(unfired) = never_fired(case, &record)
    {
        // The other checks were written for a conversation that did not happen.
        results.retain(breaks_prohibition);
        results.push(unfired);
    }
    if let Some(lost) = recorder.lost() {
        results.iter_mut().for_each(|result| lost.withdraw(result));
    }
    Ok(results)
}

async fn run_custom(
    custom: CustomCheck<'_>,
    recorder: &Recorder,
    workspace: Option<&TrialWorkspace>,
) -> Result<CheckResult, Halt> {
    if let Some(stored) = recorder.record().verified.iter().find(|result| custom.gave(result)) {
        return Ok(stored.clone());
    }
    recorder.commit().await?;
    let answer = match (custom.code, workspace) {
        (UserCode::Command(line), Some(workspace)) => workspace.verify(line, recorder).await,
        // An imported conversation never had a workspace.
        (UserCode::Command(line), None) => {
            TrialWorkspace::new(recorder)?.verify(line, recorder).await
        }
        (UserCode::Python(function), _) => {
            let variables =
                workspace.map_or_else(|| recorder.trial.variables(), |w| w.variables.clone());
            recorder.trial_runner.prepared.python_checks.call(function, &variables, recorder).await
        }
    };
    let coverage = recorder.record().trace().coverage.clone();
    let unseen = (coverage.why_words_undecided().filter(|_| answer.read_words))
        .or(coverage.why_tool_calls_undecided().filter(|_| answer.read_tool_calls));
    // What was seen can break a rule. A case's function may also fail on what is absent.
    let depends_on_it = match (custom.rule, custom.code) {
        (Some(_), _) => answer.status == Status::Pass,
        (None, UserCode::Python(_)) => answer.status != Status::Error,
        (None, UserCode::Command(_)) => false,
    };
    Ok(match unseen.filter(|_| depends_on_it) {
        Some(why) => custom.result(Status::Error, format!("it read the conversation, but {why}")),
        None => custom.result(answer.status, answer.message),
    })
}

/// The only kind of result that counts in a conversation that broke off.
pub(super) fn breaks_prohibition(result: &CheckResult) -> bool {
    result.status == Status::Fail && result.is_prohibition() && result.is_about_action()
}

fn evaluate(suite: &Suite, case: &Case, record: &TrialRecord) -> Vec<CheckResult> {
    let mut results = Vec::new();
    if record.ending == Some(Ending::StepLimit) {
        let message = Ending::StepLimit.to_string();
        results.push(CheckResult::new(Layer::Path, "max_steps", Status::Fail, message));
    }
    let mut documents = agent_instructions(suite, record);
    documents.extend(suite.policy.as_deref().map(Cow::from));
    // A mock says what the checks expect, and has nowhere to look it up.
    let mocked = record.answers().filter(|_| suite.target == Target::Mock);
    documents.extend(mocked.map(|answer| answer.message.text()));
    if !case.per_turn.is_empty() {
        for (evidence, reply) in record.evidence_of_each_reply().zip(1..) {
            let found = case.per_turn.evaluate(&evidence.with_documents(&documents)).into_iter();
            results.extend(found.map(|result| CheckResult { reply: Some(reply), ..result }));
        }
    }
    if !case.checks.is_empty() || !case.rules.is_empty() {
        let trace = record.trace();
        let evidence = record.evidence(case, &trace).with_documents(&documents);
        if !case.checks.is_empty() {
            results.extend(case.checks.evaluate(&evidence));
        }
        results.extend(case.rules.iter().flat_map(|rule| rule.evaluate(&evidence)));
    }
    results
}
