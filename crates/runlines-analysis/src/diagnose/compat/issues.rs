//! conversation-lab's five classes, by the fields of its own records.

use serde_json::Value;

use super::fields::{LabTurn, number, word};
use crate::diagnose::{Class, Issue, Session};

const LEAST_DROP: f64 = 0.05;
const KINDS_OF_MISTAKE: [&str; 6] = [
    "insufficient_premise",
    "fact_hallucination",
    "information_omission",
    "semantic_misinterpretation",
    "invalid_deduction",
    "rule_misapplication",
];

pub(super) fn issues_of(session: &Session, grade: &Value, turns: &[LabTurn<'_>]) -> Vec<Issue> {
    let first_reply = |action: &str| {
        let mut lines = turns.iter().map(|turn| &turn.line);
        lines.find(|line| !line.is_user && line.action == action).map(|line| line.round)
    };
    let rated = |name: &str| {
        let mut evaluations = turns.iter().filter_map(|turn| turn.evaluation.as_ref());
        evaluations.find(|(given, _)| given == name).map(|(_, round)| *round)
    };
    let expected = session.expected_action.as_deref().unwrap_or("QUERY");
    let had_sources = session.sources_cited > 0
        || turns.iter().any(|turn| number(&turn.metadata["qra_count"]).is_some_and(|n| n > 0.0));
    let rightly_declined = rated("flaw_caught").is_some()
        || (matches!(expected, "NO_MATCH" | "OFF_TOPIC" | "CLARIFY")
            && first_reply("ANSWER").is_none());

    let mut issues = Vec::new();
    let mut add = |class, detail: &str, turn| issues.push(Issue::new(class, detail, turn));
    if !had_sources && !rightly_declined {
        add(Class::NoSources, "", first_reply("ANSWER"));
    }
    if session.target_control.is_some() && expected != "CLARIFY" && first_reply("CLARIFY").is_some()
    {
        add(Class::NeedlessClarifying, "", first_reply("CLARIFY"));
    }
    if session.delta[1] < session.delta[0] - LEAST_DROP {
        add(Class::GotWorse, "", first_drop(turns, session.delta[0]));
    }
    if let Some(round) = rated("wrong") {
        add(Class::WrongAnswer, "", Some(round));
        kind_of_mistake(grade)
            .into_iter()
            .for_each(|kind| add(Class::KindOfMistake, &kind, Some(round)));
    }
    if session.resolution == "no_coverage" {
        add(Class::NotCovered, "", None);
    }
    issues
}

fn first_drop(turns: &[LabTurn<'_>], first: f64) -> Option<u32> {
    let is_lower = |turn: &&LabTurn<'_>| {
        number(&turn.metadata["self_grade_final"]["composite"])
            .is_some_and(|own| own < first - LEAST_DROP)
    };
    turns.iter().find(is_lower).map(|turn| turn.line.round)
}

/// `None` if the grade has none of the fields that could tell.
fn kind_of_mistake(grade: &Value) -> Option<String> {
    let fields = ["lean4_error_taxonomy", "error_type", "hallucinated_facts", "missing_evidence"];
    fields.iter().find(|field| !grade[**field].is_null())?;
    let weights = grade["lean4_error_taxonomy"].as_object().into_iter().flatten();
    let weights = weights.filter_map(|(kind, weight)| Some((kind, number(weight)?)));
    if let Some((kind, _)) = weights.reduce(|best, next| if next.1 > best.1 { next } else { best })
    {
        return Some(kind.clone());
    }
    let has = |field: &str| match &grade[field] {
        Value::Array(items) => !items.is_empty(),
        other => !other.is_null() && *other != false && *other != "" && *other != 0,
    };
    let named = word(&grade["error_type"]).filter(|kind| KINDS_OF_MISTAKE.contains(&kind.as_str()));
    let [unknown, hallucination, omission, ..] = KINDS_OF_MISTAKE;
    Some(match named {
        _ if grade["reasoning_sound"] != false => unknown.into(),
        Some(kind) => kind,
        None if has("hallucinated_facts") => hallucination.into(),
        None if has("missing_evidence") => omission.into(),
        None => unknown.into(),
    })
}
