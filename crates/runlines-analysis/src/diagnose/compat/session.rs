//! A session from a line of conversation-lab's JSONL. Any key may be absent or null.

use serde_json::Value;

use super::fields::{LabTurn, number, text, word};
use super::issues::issues_of;
use crate::diagnose::session::{NO_LETTER, UNKNOWN, is_success};
use crate::diagnose::{Class, Issue, Line, Session, Standing};

/// Without any evaluation, this composite and no issue count as satisfied.
const GOOD_ENOUGH: f64 = 0.78;
/// An answer and its evaluation.
const CALLS_PER_ROUND: u64 = 2;

impl Session {
    pub(super) fn of_record(record: &Value) -> Self {
        let (seed, grade, turns) = (&record["seed_question"], &record["grade"], turns_of(record));
        let is_graded = grade["source"] != "ungraded_fallback";
        let composite = is_graded.then(|| number(&grade["composite"]).unwrap_or(0.0));
        let letter =
            text(&grade["grade"]).filter(|_| is_graded).map(|letter| letter.to_uppercase());
        let or_unknown = |text: Option<String>| text.unwrap_or_else(|| UNKNOWN.into());
        let evaluations = || turns.iter().filter_map(|turn| turn.evaluation.clone());
        let rounds = turns.iter().filter(|turn| !turn.line.is_user).count() as u32;
        let opening = turns.iter().find(|turn| turn.line.is_user).map(|turn| &turn.line);
        let mut session = Self {
            id: or_unknown(text(&record["session_id"])),
            persona: or_unknown(text(&record["persona"])),
            question: text(&seed["question"])
                .or_else(|| Some(opening?.text.clone()))
                .unwrap_or_default(),
            target_control: text(&seed["target_control"]),
            difficulty: word(&seed["difficulty"]),
            expected_action: text(&seed["expected_action"]).map(|action| action.to_uppercase()),
            standing: standing_of(letter.as_deref()),
            letter: letter.unwrap_or_else(|| NO_LETTER.into()),
            composite,
            delta: delta_of(record, &turns, composite.unwrap_or(0.0)),
            scores: if is_graded { scores_of(grade) } else { Vec::new() },
            rationale: text(&grade["rationale"]).unwrap_or_default(),
            resolution: or_unknown(word(&record["resolution"])),
            evaluations: evaluations().map(|(name, _)| name).collect(),
            sources_cited: number(&grade["qra_citations_total"]).unwrap_or(0.0) as u64,
            messages: turns.len(),
            rounds,
            satisfied_at: evaluations().find(|(name, _)| is_success(name)).map(|(_, at)| at.max(1)),
            calls: u64::from(rounds) * CALLS_PER_ROUND,
            ..Self::default()
        };
        session.issues = issues_of(&session, grade, &turns);
        session.satisfied = match session.evaluations[..] {
            // An archive of `converge` has the verdict of the trial's checks.
            _ if record["satisfied"].is_boolean() => record["satisfied"].as_bool(),
            [] => composite.map(|score| score >= GOOD_ENOUGH && session.issues.is_empty()),
            _ => Some(session.satisfied_at.is_some()),
        };
        session.cause = cause_of(&session);
        session.transcript = turns.into_iter().map(|turn| turn.line).collect();
        session
    }
}

fn cause_of(session: &Session) -> Option<Issue> {
    if session.satisfied != Some(false) && session.standing != Standing::Fail {
        return None;
    }
    let kind = session.issues.iter().find(|issue| issue.class == Class::KindOfMistake);
    Some(match (session.issues.first().cloned(), kind) {
        (Some(first), Some(kind)) if first.class == Class::WrongAnswer => {
            Issue { detail: kind.detail.clone(), ..first }
        }
        (Some(first), _) => first,
        (None, _) => {
            let last = session.evaluations.last().filter(|_| session.satisfied == Some(false));
            let detail = last.map_or("the grade is low".into(), |last| format!("rated {last}"));
            Issue::new(Class::Unsatisfied, detail, None)
        }
    })
}

fn turns_of(record: &Value) -> Vec<LabTurn<'_>> {
    let mut replies = 0;
    let turns = record["turns"].as_array().into_iter().flatten().map(|turn| {
        let (metadata, role) = (&turn["metadata"], word(&turn["role"]));
        let action = text(&turn["action"]).unwrap_or_default().to_uppercase();
        let evaluation = word(&metadata["evaluation"]);
        let is_user = match role.as_deref() {
            Some(role) => matches!(role, "persona" | "user"),
            None => evaluation.is_some() || matches!(&*action, "QUERY" | "FOLLOW_UP" | "EVALUATE"),
        };
        replies += u32::from(!is_user);
        let notes = [
            ("evaluation", &metadata["evaluation"]),
            ("self-grade", &metadata["self_grade_final"]["grade"]),
            ("sources", &metadata["qra_count"]),
            ("reasoning", &metadata["reasoning"]),
        ];
        let notes =
            notes.iter().filter_map(|(name, value)| Some(format!("{name}: {}", text(value)?)));
        let line = Line {
            is_user,
            round: replies + u32::from(is_user),
            text: text(&turn["content"]).unwrap_or_default(),
            action,
            notes: notes.collect(),
        };
        LabTurn { line, metadata, evaluation: evaluation.map(|name| (name, replies)) }
    });
    turns.collect()
}

/// The writer leaves `shadow_delta` out, but its turns contain the same self-grades.
fn delta_of(record: &Value, turns: &[LabTurn<'_>], composite: f64) -> [f64; 2] {
    let written =
        ["first_composite", "final_composite"].map(|key| number(&record["shadow_delta"][key]));
    let mut own =
        turns.iter().filter_map(|turn| number(&turn.metadata["self_grade_final"]["composite"]));
    let ends = match (written, own.next(), own.next_back()) {
        ([None, None], first @ Some(_), last @ Some(_)) => [first, last],
        _ => written,
    };
    ends.map(|score| score.unwrap_or(composite))
}

fn scores_of(grade: &Value) -> Vec<(String, f64)> {
    let given = ["scores", "dimensions"].map(|key| grade[key].as_object());
    let scores = given.into_iter().flatten().find(|scores| !scores.is_empty());
    let scores = scores.into_iter().flatten();
    scores.filter_map(|(name, score)| Some((name.clone(), number(score)?))).collect()
}

fn standing_of(letter: Option<&str>) -> Standing {
    match letter.and_then(|letter| letter.chars().next()) {
        Some('A' | 'B') => Standing::Pass,
        Some('C') => Standing::Warn,
        Some('D' | 'F') => Standing::Fail,
        _ => Standing::Ungraded,
    }
}
