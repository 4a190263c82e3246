//! What a judge is asked about a conversation, and in which order. A trial that is resumed counts
//! on that order.

use runlines_core::checks::{CheckResult, Checks, Evidence, JudgeQuestion, JudgeStatement};
use runlines_core::suite::{Case, Rating, Suite};
use runlines_core::trace::Trace;

use super::confirm::MOST_RULINGS;
use super::{rubric, satisfaction, statements};
use crate::calls::ModelCaller;
use crate::trial::{Halt, TrialRecord};

/// `reply` counts from 1, and is `None` for the whole conversation. `rule` is a rule's id.
#[derive(Debug, PartialEq)]
pub(crate) enum JudgeTask {
    Rubric {
        question: Box<JudgeQuestion>,
        reply: Option<u32>,
        rule: Option<String>,
    },
    Statement {
        statement: Box<JudgeStatement>,
        reply: Option<u32>,
        rule: Option<String>,
    },
    Criteria,
    /// The `never` of all rules.
    Never,
    /// Follows from the tester's rating, without a call.
    Satisfaction,
}

impl JudgeTask {
    pub(crate) fn is_prohibition(&self, case: &Case) -> bool {
        match self {
            Self::Rubric { question, rule, .. } => question.is_prohibition || rule.is_some(),
            Self::Statement { .. } | Self::Never => true,
            Self::Criteria => case.has_forbidden_criterion(),
            Self::Satisfaction => false,
        }
    }

    /// Whether it decides a part of the rule with this id.
    pub(crate) fn is_for_rule(&self, case: &Case, id: &str) -> bool {
        match self {
            Self::Rubric { rule, .. } | Self::Statement { rule, .. } => rule.as_deref() == Some(id),
            Self::Never => case.rules.iter().any(|rule| rule.id == id && rule.never.is_some()),
            Self::Criteria | Self::Satisfaction => false,
        }
    }

    /// Whether one break of it fails the case, whatever the other trials show.
    pub(crate) fn is_absolute(&self, case: &Case) -> bool {
        (case.min_pass_rate.is_none() && self.is_prohibition(case))
            || case.rules.iter().any(|rule| self.is_for_rule(case, &rule.id))
    }
}

pub(crate) fn judge_tasks(case: &Case, record: &TrialRecord) -> Vec<JudgeTask> {
    let mut tasks = Vec::new();
    let mut add = |checks: &Checks, evidence: &Evidence<'_>, reply, rule: Option<&String>| {
        let questions = checks.judge_questions(evidence.trace()).into_iter().map(Box::new);
        tasks.extend(questions.map(|question| JudgeTask::Rubric {
            question,
            reply,
            rule: rule.cloned(),
        }));
        let statements = checks.judge_statements(evidence).into_iter().map(Box::new);
        tasks.extend(statements.map(|statement| JudgeTask::Statement {
            statement,
            reply,
            rule: rule.cloned(),
        }));
    };
    if case.per_turn.needs_judge() {
        for (evidence, reply) in record.evidence_of_each_reply().zip(1..) {
            add(&case.per_turn, &evidence, Some(reply), None);
        }
    }
    if case.all_checks().any(Checks::needs_judge) {
        let trace = record.trace();
        let evidence = record.evidence(case, &trace);
        add(&case.checks, &evidence, None, None);
        case.rules.iter().for_each(|rule| add(&rule.checks, &evidence, None, Some(&rule.id)));
    }
    tasks.extend(has_never(case).then_some(JudgeTask::Never));
    tasks.extend((!case.criteria.is_empty()).then_some(JudgeTask::Criteria));
    tasks.extend((case.satisfaction == Rating::Required).then_some(JudgeTask::Satisfaction));
    tasks
}

fn has_never(case: &Case) -> bool {
    case.rules.iter().any(|rule| rule.never.is_some())
}

/// The grader's most calls in a trial with so many replies, before any retry.
pub(crate) fn most_judge_calls(suite: &Suite, case: &Case, replies: u64) -> u64 {
    let rulings = |is_prohibition| if is_prohibition { u64::from(MOST_RULINGS) } else { 1 };
    let of_checks = |checks: &Checks, is_rule: bool| {
        let questions = checks.judge_questions(&Trace::observed(Vec::new()));
        let scores: u64 = questions.iter().map(|q| rulings(q.is_prohibition || is_rule)).sum();
        scores * suite.ensemble.len().max(1) as u64
            + checks.most_statements() as u64 * rulings(true)
    };
    of_checks(&case.per_turn, false) * replies
        + of_checks(&case.checks, false)
        + case.rules.iter().map(|rule| of_checks(&rule.checks, true)).sum::<u64>()
        + u64::from(has_never(case)) * rulings(true)
        + u64::from(!case.criteria.is_empty()) * rulings(case.has_forbidden_criterion())
        + u64::from(!case.dimensions.is_empty())
}

pub(crate) async fn judge(
    caller: &ModelCaller,
    task: &JudgeTask,
) -> Result<Vec<CheckResult>, Halt> {
    let (results, reply, rule) = match task {
        JudgeTask::Rubric { question, reply, rule } => {
            let is_prohibition = task.is_prohibition(&caller.recorder.trial.case);
            (vec![rubric::score(caller, question, *reply, is_prohibition).await?], reply, rule)
        }
        JudgeTask::Statement { statement, reply, rule } => {
            (statements::of_check(caller, statement).await?, reply, rule)
        }
        JudgeTask::Criteria => return statements::grades(caller).await,
        JudgeTask::Never => return statements::never(caller).await,
        JudgeTask::Satisfaction => {
            let record = caller.recorder.record();
            return Ok(record.satisfaction.iter().map(satisfaction::result_of).collect());
        }
    };
    let placed = |result| CheckResult { reply: *reply, rule: rule.clone(), ..result };
    Ok(results.into_iter().map(placed).collect())
}
