//! A trial as a session.

use runlines_core::Outcome;
use runlines_core::checks::Status;
use runlines_core::suite::Case;
use runlines_engine::event::{Ending, Evaluation, Party};
use runlines_engine::run::StoredRun;
use runlines_engine::trial::{Trial, TrialRecord};

use super::session::{NO_LETTER, UNKNOWN, mean};
use super::trial_issues::{Findings, sources_used};
use super::{Class, Fault, Line, Session, Standing};
use crate::ReadError;

impl Session {
    /// Every trial of `run`, in order.
    pub fn all_of(run: &StoredRun) -> Result<Vec<Self>, ReadError> {
        run.trials().map(|trial| Ok(Self::of_trial(&trial, &run.record(trial.id)?))).collect()
    }

    pub fn of_trial(trial: &Trial, record: &TrialRecord) -> Self {
        let (case, verdict) = (&trial.case, record.verdict.as_ref());
        let standing = match verdict.map(|verdict| (verdict.outcome, verdict.warned)) {
            Some((Outcome::Pass, false)) => Standing::Pass,
            Some((Outcome::Pass, true)) => Standing::Warn,
            Some((Outcome::Fail, _)) => Standing::Fail,
            _ => Standing::Ungraded,
        };
        let (is_graded, rated) = (standing != Standing::Ungraded, record.satisfaction.as_ref());
        let is_content = rated.is_none_or(|rated| rated.overall.evaluation.is_success());
        let satisfied = is_graded.then_some(standing != Standing::Fail && is_content);
        let scores = record.scores.iter().flatten();
        let scores: Vec<_> = scores
            .map(|given| (given.dimension.clone(), (f64::from(given.score) - 1.0) / 4.0))
            .collect();
        let composite = is_graded.then(|| match scores[..] {
            [] => f64::from(standing != Standing::Fail),
            _ => mean(scores.iter().map(|(_, score)| *score)),
        });
        let faults = if is_graded { Fault::all_in(case, record) } else { Vec::new() };
        let findings = Findings { case, record, faults: &faults };
        let (issues, cause) = findings.issues_and_cause(satisfied == Some(false));
        let opinions = || rated.into_iter().flat_map(|rated| &rated.answers);
        let rounds = record.answers().count() as u32;
        let first_success = opinions().zip(1..).find(|(given, _)| given.evaluation.is_success());
        let actions = faults
            .iter()
            .filter(|fault| fault.is_about_action() && fault.result.status == Status::Fail);
        let is_gap = issues.iter().any(|issue| issue.class == Class::NotCovered);
        let error = verdict.and_then(|verdict| verdict.error.as_ref()).map(ToString::to_string);
        Self {
            id: trial.id.to_string(),
            case: Some(case.id.clone()),
            trial: Some(trial.id),
            persona: persona_of(case).into(),
            question: case.query().into(),
            target_control: None,
            difficulty: case.difficulty.as_ref().map(|word| word.trim().to_lowercase()),
            expected_action: None,
            letter: letter_of(standing, composite.unwrap_or(0.0)).into(),
            standing,
            composite,
            delta: [composite.unwrap_or(0.0); 2],
            scores,
            rationale: error
                .or(rated.map(|rated| rated.overall.reason.clone()))
                .unwrap_or_default(),
            satisfied,
            resolution: resolution_of(satisfied, is_gap, record).into(),
            evaluations: opinions().map(|given| given.evaluation.to_string()).collect(),
            sources_cited: sources_used(case, record),
            issues,
            cause,
            broken_rules: record.broken_rules().cloned().collect(),
            messages: record.message_count(),
            rounds,
            satisfied_at: Some(first_success.map_or(rounds, |(_, round)| round))
                .filter(|_| satisfied == Some(true)),
            caught_at: actions.map(|fault| fault.turn).min(),
            was_cut_off: record.ending == Some(Ending::TurnLimit),
            calls: calls_of(record),
            transcript: lines_of(record),
        }
    }
}

fn persona_of(case: &Case) -> &str {
    let persona = case.brief.as_ref().map(|brief| &brief.persona);
    let names = persona.into_iter().flat_map(|persona| [&persona.id, &persona.description]);
    names.map(|name| name.trim()).find(|name| !name.is_empty()).unwrap_or(UNKNOWN)
}

/// No score changes a verdict, so exactly the failed trials get an F.
fn letter_of(standing: Standing, composite: f64) -> &'static str {
    match (standing, composite) {
        (Standing::Ungraded, _) => NO_LETTER,
        (Standing::Fail, _) => "F",
        (_, 0.9..) => "A+",
        (_, 0.8..) => "A",
        (_, 0.65..) => "B",
        _ => "C",
    }
}

fn resolution_of(satisfied: Option<bool>, is_gap: bool, record: &TrialRecord) -> &'static str {
    match (satisfied, record.satisfaction.as_ref().map(|rated| rated.overall.evaluation)) {
        (None, _) => UNKNOWN,
        (Some(true), _) => "resolved",
        _ if is_gap => "no_coverage",
        (_, Some(Evaluation::Incomplete)) => "partial",
        (_, Some(Evaluation::FlawMissed)) => "ambiguous",
        _ => "unresolved",
    }
}

/// A turn of a target that runs its own code counts as one.
fn calls_of(record: &TrialRecord) -> u64 {
    let of = |wanted| {
        record.spend.iter().find(|(party, _)| *party == wanted).map_or(0, |(_, spend)| spend.calls)
    };
    let speaking = of(Party::Tester).saturating_sub(record.satisfaction.is_some().into());
    of(Party::Target).max(record.answers().count() as u64) + speaking + of(Party::Observer)
}

fn lines_of(record: &TrialRecord) -> Vec<Line> {
    let mut opinions = record.satisfaction.iter().flat_map(|rated| &rated.answers);
    let mut lines = Vec::new();
    for (exchange, round) in record.exchanges.iter().zip(1..) {
        let (text, action) =
            (exchange.user.text().into(), if round == 1 { "QUERY" } else { "FOLLOW_UP" });
        lines.push(Line { is_user: true, round, text, action: action.into(), notes: Vec::new() });
        let Some(answer) = &exchange.answer else { continue };
        let calls = answer.trace.tool_calls().map(|call| format!("called {}", call.tool_name));
        let rated =
            opinions.next().map(|given| format!("rated {}: {}", given.evaluation, given.reason));
        let action = if super::trial_issues::only_asks(answer) { "CLARIFY" } else { "ANSWER" };
        let (text, notes) = (answer.message.text().into(), calls.chain(rated).collect());
        lines.push(Line { is_user: false, round, text, action: action.into(), notes });
    }
    lines
}
