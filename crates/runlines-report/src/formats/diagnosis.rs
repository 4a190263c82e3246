//! A diagnosis as Markdown, with every transcript.

use std::collections::BTreeMap;
use std::io::{self, Write};

use runlines_analysis::diagnose::{Diagnosed, Diagnosis, Line, Session};
use runlines_core::Template;
use runlines_core::text::counted;
use serde_json::{Value, json};

use crate::escape::{markdown, markdown_line};
use crate::words::percent;

static PAGE: Template = Template::new(include_str!("../../templates/diagnosis.md.jinja"));

pub fn write_diagnosis(diagnosis: &Diagnosis, out: &mut dyn Write) -> io::Result<()> {
    let summary = &diagnosis.summary;
    let standings = [
        (summary.pass, "PASS"),
        (summary.warn, "WARN"),
        (summary.fail, "FAIL"),
        (summary.ungraded, "ungraded"),
    ];
    let shares = standings.iter().filter(|(count, name)| *count > 0 || *name != "ungraded");
    let shares = shares.map(|(count, name)| {
        format!("{count} {name} ({})", percent(*count as f64 / summary.total.max(1) as f64))
    });
    let tally = |name_of: fn(&Session) -> &str| {
        let mut counts = BTreeMap::<_, usize>::new();
        diagnosis
            .sessions
            .iter()
            .for_each(|one| *counts.entry(name_of(&one.session)).or_default() += 1);
        counts.iter().map(|(name, count)| format!("{name} {count}")).collect::<Vec<_>>().join(", ")
    };
    let mut values = json!({
        "date": jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M UTC").to_string(),
        "total": counted(summary.total, "session"),
        "shares": shares.collect::<Vec<_>>(),
        "summary": summary,
        "satisfied": percent(summary.satisfied_rate),
        "tallies": [
            ["grade", tally(|one| &one.letter)],
            ["difficulty", tally(Session::difficulty_or_usual)],
            ["resolution", tally(|one| &one.resolution)],
        ],
        "causes": diagnosis.causes,
        "sessions": diagnosis.sessions.iter().map(session).collect::<Vec<_>>(),
        "issues": diagnosis.systemic_issues,
        "turns": diagnosis.turn_stats,
    });
    escape(&mut values, "");
    writeln!(out, "{}", PAGE.render(values))
}

fn session(Diagnosed { session, rerun_reason, .. }: &Diagnosed) -> Value {
    let evaluations = session.evaluations.iter().map(|name| match name.as_str() {
        "satisfactory" => "PASS",
        "incomplete" => "WARN",
        "wrong" => "FAIL",
        "flaw_caught" => "CAUGHT",
        "flaw_missed" => "MISSED",
        other => other,
    });
    let count = |is_user, actions: &[&str], noun| {
        let is_one = |line: &&Line| line.is_user == is_user && actions.contains(&&*line.action);
        counted(session.transcript.iter().filter(is_one).count(), noun)
    };
    let lines = session.transcript.iter().map(|line| {
        let notes: Vec<_> =
            [&line.action].into_iter().chain(&line.notes).filter(|n| !n.is_empty()).collect();
        json!({"is_user": line.is_user, "round": line.round, "text": line.text, "notes": notes})
    });
    let steps =
        session.issues.iter().map(|issue| format!("{}: {}", issue.key(), issue.class.fix()));
    let rerun = rerun_reason.map(|reason| format!("Worth a rerun. {reason}"));
    let ([first, last], case) = (session.delta, session.case.as_ref().map(|case| &case.0));
    json!({
        "id": session.id,
        "persona": session.persona,
        "difficulty": session.difficulty_or_usual(),
        "target": session.target_control.as_ref().or(case).map_or("none", String::as_str),
        "letter": session.letter,
        "composite": session.composite.map_or("none".into(), |score| format!("{score:.3}")),
        "resolution": session.resolution,
        "messages": session.messages,
        "evaluations": evaluations.collect::<Vec<_>>().join(", "),
        "sources": session.sources_cited,
        "scores": session.scores.iter().map(|(name, score)| format!("{name} {score}")).collect::<Vec<_>>(),
        "change": (first != last).then(|| format!("{first:.3} to {last:.3}")),
        "rationale": session.rationale,
        "actions": [
            count(true, &["QUERY", "CLARIFY", "NO_MATCH", "OFF_TOPIC"], "question"),
            count(true, &["FOLLOW_UP"], "follow-up"),
            count(false, &["CLARIFY", "INTERVIEW"], "clarification"),
            count(false, &["ANSWER"], "answer"),
        ],
        "lines": lines.collect::<Vec<_>>(),
        "steps": steps.chain(rerun).collect::<Vec<_>>(),
    })
}

/// Every text but our own advice, so that none can be forgotten. A message keeps its lines.
fn escape(value: &mut Value, key: &str) {
    match value {
        Value::String(_) if key == "fix" => {}
        Value::String(text) if key == "text" => *text = markdown(text).replace('\n', "\n> "),
        Value::String(text) => *text = markdown_line(text),
        Value::Array(items) => items.iter_mut().for_each(|item| escape(item, key)),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| escape(field, key)),
        _ => {}
    }
}
