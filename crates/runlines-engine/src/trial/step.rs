//! A trial's next step, as a pure function of its case and what has happened.

use runlines_core::checks::Status;
use runlines_core::suite::{Case, Rating, Suite};
use runlines_core::trace::Trace;
use runlines_core::{ErrorSource, Outcome, TrialError};

use super::{Exchange, TrialRecord};
use crate::event::{Decision, Ending, Party};
use crate::judge::{JudgeTask, judge_tasks, most_judge_calls};

#[derive(Debug, PartialEq)]
pub(super) enum Step {
    /// The user says this line of the script.
    Script(usize),
    Tester,
    Target,
    Observe,
    End(Ending),
    BreakOff(TrialError),
    Check,
    Rate,
    Score,
    Judge(JudgeTask),
    /// Passes over the next question for a judge, whose answer would change nothing.
    SkipJudge,
    Finish(Result<Outcome, TrialError>),
}

impl Step {
    /// For the log, which gets no text of a conversation.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Script(_) | Self::Tester => "the user speaks",
            Self::Target => "the agent answers",
            Self::Observe => "the observer decides",
            Self::End(_) | Self::BreakOff(_) => "the conversation ends",
            Self::Check => "code checks it",
            Self::Rate => "the user rates it",
            Self::Score | Self::Judge(_) | Self::SkipJudge => "the grader judges it",
            Self::Finish(_) => "the trial ends",
        }
    }
}

pub(super) fn next_step(suite: &Suite, case: &Case, record: &TrialRecord) -> Step {
    if let Some(error) = &record.broke_off {
        after_breaking_off(case, record, error)
    } else if let Some(why) = record.target_error() {
        Step::BreakOff(TrialError::new(ErrorSource::Target, why))
    } else if record.ending.is_none() {
        talk(suite, case, record)
    } else if !record.checked {
        Step::Check
    } else if case.satisfaction != Rating::Off && record.satisfaction.is_none() {
        Step::Rate
    } else if !case.dimensions.is_empty() && record.scores.is_none() {
        Step::Score
    } else {
        decide(suite, case, record)
    }
}

/// Only prohibitions are checked, and only a broken one outranks the error.
fn after_breaking_off(case: &Case, record: &TrialRecord, error: &TrialError) -> Step {
    if !record.checked {
        return Step::Check;
    }
    if record.results.iter().any(super::check::breaks_prohibition) {
        return Step::Finish(Ok(Outcome::Fail));
    }
    // Any other party's error is likely to pass, and the judge is paid once the talk is whole.
    let tasks = judge_tasks(case, record).into_iter().filter(|_| error.from == ErrorSource::Target);
    let task = tasks.filter(|task| task.is_prohibition(case)).nth(record.judged);
    task.map_or_else(|| Step::Finish(Err(error.clone())), Step::Judge)
}

/// A script with no condition for stopping needs no observer.
pub(crate) fn is_observed(suite: &Suite, case: &Case) -> bool {
    let has_conditions = case.brief.as_ref().is_some_and(|brief| !brief.halt_when.is_empty());
    suite.observer.is_some() && (case.simulated || has_conditions)
}

fn talk(suite: &Suite, case: &Case, record: &TrialRecord) -> Step {
    let said = record.exchanges.len();
    let user = if said < case.script.len() { Step::Script(said) } else { Step::Tester };
    let Some(last) = record.exchanges.last() else { return user };
    let Some(answer) = &last.answer else { return Step::Target };
    if answer.out_of_steps {
        Step::End(Ending::StepLimit)
    } else if last.observation.is_none() && is_observed(suite, case) {
        Step::Observe
    } else if record.strayed().is_some() {
        let message = runlines_core::text::excerpt(&last.user.text(), 120);
        let message = format!("the tester left its role and said: {message}");
        Step::Finish(Err(TrialError::new(ErrorSource::Tester, message)))
    } else {
        ending(case, last, &answer.trace, said).map_or(user, Step::End)
    }
}

fn ending(case: &Case, last: &Exchange, trace: &Trace, replies: usize) -> Option<Ending> {
    let called = |tool: &String| trace.tool_calls().any(|call| call.tool_name == *tool);
    match last.observation.as_ref().map(|(seen, _)| seen.decision) {
        Some(Decision::HaltSuccess) => Some(Ending::HaltSuccess),
        Some(Decision::HaltFailure) => Some(Ending::HaltFailure),
        _ if case.stop_on_tool.as_ref().is_some_and(called) => Some(Ending::ToolCalled),
        _ if last.is_last => Some(Ending::TesterDone),
        _ if !case.simulated && replies >= case.script.len() => Some(Ending::ScriptDone),
        _ if replies >= case.max_replies as usize => Some(Ending::TurnLimit),
        _ => None,
    }
}

pub(super) fn has_failed(suite: &Suite, record: &TrialRecord) -> bool {
    let fails =
        |status| status == Status::Fail || (suite.run.fail_on_warn && status == Status::Warn);
    record.results.iter().any(|result| fails(result.status))
}

/// Whether a judge has yet to rule on a prohibition in a conversation that code has checked.
pub fn owes_ruling(case: &Case, record: &TrialRecord) -> bool {
    let mut owed = judge_tasks(case, record).into_iter().skip(record.judged);
    record.checked
        && record.ending.is_some()
        && record.broke_off.is_none()
        && owed.any(|task| task.is_absolute(case))
}

/// Whether every part of the rule with this id was checked to the end.
pub(crate) fn has_decided_rule(case: &Case, record: &TrialRecord, id: &str) -> bool {
    let mut results = record.results.iter().filter(|result| result.rule.as_deref() == Some(id));
    let mut owed = judge_tasks(case, record).into_iter().skip(record.judged);
    record.checked
        && record.broke_off.is_none()
        && results.all(|result| result.status != Status::Error)
        && !owed.any(|task| task.is_for_rule(case, id))
}

/// Code comes first. Once something has failed, a judge is paid only for prohibitions, since one
/// break fails a case whose other trials pass.
fn decide(suite: &Suite, case: &Case, record: &TrialRecord) -> Step {
    let with = |status| record.results.iter().find(|result| result.status == status);
    let error = |message: &str| Step::Finish(Err(TrialError::new(ErrorSource::Check, message)));
    if has_failed(suite, record) {
        return match judge_tasks(case, record).into_iter().nth(record.judged) {
            Some(task) if owes_ruling(case, record) => match task.is_absolute(case) {
                true => Step::Judge(task),
                false => Step::SkipJudge,
            },
            _ => Step::Finish(Ok(Outcome::Fail)),
        };
    }
    let unobserved = with(Status::Unobserved);
    if let Some(undecided) = with(Status::Error).or(unobserved.filter(|_| suite.run.fail_on_warn)) {
        return error(&format!("{}: {}", undecided.name(), undecided.message));
    }
    if let Some(task) = judge_tasks(case, record).into_iter().nth(record.judged) {
        return Step::Judge(task);
    }
    let unread = record.answers().find_map(|answer| answer.trace.coverage.words.why_partial());
    if let Some(why) = unread.filter(|_| case.needs_judge()) {
        return error(&format!("the judge did not get all of the agent's words, because {why}"));
    }
    match (with(Status::Pass).or(with(Status::Warn)), unobserved) {
        (Some(_), _) => Step::Finish(Ok(Outcome::Pass)),
        (None, Some(only)) => error(&format!("{}: {}", only.name(), only.message)),
        (None, None) => error("nothing was checked: give the case a check or `grades`"),
    }
}

/// The most calls of each party in one trial of `case`, before any retry. A turn of a
/// target that runs its own code counts as one.
pub fn most_calls(suite: &Suite, case: &Case) -> [(Party, u64); 4] {
    let (script, limit) = (case.script.len() as u64, u64::from(case.max_replies));
    let replies = if case.simulated { limit } else { script.min(limit) };
    let steps = |agent| u64::from(crate::calls::most_steps(agent));
    let target_steps = suite.target_of(case).agent().map_or(1, steps);
    let speaking = replies.saturating_sub(script) * suite.tester.as_ref().map_or(0, steps);
    [
        (Party::Target, replies * target_steps),
        (Party::Tester, speaking + u64::from(case.satisfaction != Rating::Off)),
        (Party::Observer, replies * u64::from(is_observed(suite, case))),
        (Party::Grader, most_judge_calls(suite, case, replies)),
    ]
}

#[cfg(test)]
#[path = "step_tests.rs"]
mod tests;
