use std::io;
use std::path::Path;

use runlines_suite::user_file;
use serde_json::{Map, Value, json};

use runlines_analysis::diagnose::Session;

/// Writes conversation-lab's JSONL, which `diagnose` reads back.
pub fn archive<'a>(file: &Path, sessions: impl IntoIterator<Item = &'a Session>) -> io::Result<()> {
    user_file::write_by(file, |out| {
        sessions.into_iter().try_for_each(|session| writeln!(out, "{}", record(session)))
    })
}

fn record(session: &Session) -> Value {
    let mut evaluations = session.evaluations.iter();
    let turns = session.transcript.iter().zip(1..).map(|(line, number)| {
        let evaluation = if line.is_user { None } else { evaluations.next() };
        json!({
            "turn_number": number,
            "role": if line.is_user { "persona" } else { "system" },
            "content": line.text,
            "action": line.action,
            "metadata": {"evaluation": evaluation},
        })
    });
    let scores = session.scores.iter().map(|(name, score)| (name.clone(), json!(score)));
    json!({
        "session_id": session.id,
        "case": session.case,
        "persona": session.persona,
        "seed_question": {
            "question": session.question,
            "target_control": session.target_control,
            "difficulty": session.difficulty,
            "expected_action": session.expected_action,
        },
        "turns": Vec::from_iter(turns),
        "grade": {
            "composite": session.composite,
            "grade": session.letter,
            "scores": Map::from_iter(scores),
            "rationale": session.rationale,
            "qra_citations_total": session.sources_cited,
        },
        "resolution": session.resolution,
        "satisfied": session.satisfied,
    })
}
