//! A new case as the suite's file spells it.

use runlines_analysis::diagnose::Fault;
use runlines_core::suite::{Case, Expectation, FaultEffect, MockTool, Rating, ToolFault};
use serde_json::{Value, json};

pub(super) struct NewCase<'a> {
    /// With only the checks that it is to have.
    pub(super) case: &'a Case,
    /// The one check that counts when it is compared with a case of the suite.
    pub(super) fault: Option<&'a Fault>,
    pub(super) turns: &'a [String],
    pub(super) description: String,
    /// Its name, unless that is taken.
    pub(super) usual_name: String,
}

pub(super) fn entry_of(new: &NewCase<'_>, name: &str, is_under_persona: bool) -> Value {
    let case = new.case;
    let criteria = |expect| -> Vec<_> {
        case.criteria.iter().filter(|one| one.expect == expect).map(|one| &one.text).collect()
    };
    // Only a tester that rates the talk still reads the brief.
    let brief = case.brief.as_deref().filter(|_| case.satisfaction != Rating::Off);
    let mut entry = json!({
        if is_under_persona { "id" } else { "name" }: name,
        "description": new.description,
        "tags": case.tags,
        "difficulty": case.difficulty,
        "persona": brief.filter(|_| !is_under_persona).map(|brief| &brief.persona.description),
        "goal": brief.map(|brief| &brief.goal),
        "turns": new.turns,
        "stop_when": {"tool_called": case.stop_on_tool},
        "timeout": case.timeout_seconds,
        "setup": case.commands.setup,
        "verify": case.commands.verify,
        "check": case.check,
        "teardown": case.commands.teardown,
        "grades": {"pass": criteria(Expectation::MustBeTrue), "fail": criteria(Expectation::MustBeFalse)},
        "satisfaction": Some(case.satisfaction).filter(|rating| *rating != Rating::Off),
    });
    drop_blanks(&mut entry);
    // In these an empty list or text has a meaning.
    let mut exact = json!(case.checks);
    for (key, value) in [("per_turn", json!(case.per_turn)), ("vars", json!(case.vars))] {
        exact[key] = value;
    }
    let faults = Vec::from_iter(case.faults.iter().map(written_fault));
    let mock_tools = Vec::from_iter(case.mock_tools.iter().map(written_mock));
    for (key, list) in [("faults", faults), ("mock_tools", mock_tools)] {
        if !list.is_empty() {
            exact[key] = list.into();
        }
    }
    for (key, value) in
        exact.as_object().into_iter().flatten().filter(|(_, value)| **value != json!({}))
    {
        entry[key] = value.clone();
    }
    entry
}

fn written_fault(fault: &ToolFault) -> Value {
    let calls = Some(fault.calls).filter(|calls| !runlines_core::is_default(calls));
    let mut written = json!({"tool": fault.tool, "delay": fault.delay_seconds, "calls": calls});
    drop_blanks(&mut written);
    match &fault.effect {
        Some(FaultEffect::Error(error)) => written["error"] = json!(error),
        Some(FaultEffect::Reply(reply)) if reply.is_empty() => written["empty"] = json!(true),
        Some(FaultEffect::Reply(reply)) => written["reply"] = json!(reply),
        Some(FaultEffect::Append(text)) => written["append"] = json!(text),
        None => {}
    }
    written
}

fn written_mock(tool: &MockTool) -> Value {
    let replies = tool.replies.iter();
    let replies = replies.map(
        |one| json!({"when": one.when, if one.is_error { "error" } else { "reply" }: one.reply}),
    );
    json!({"name": tool.spec.name, "replies": Vec::from_iter(replies)})
}

fn drop_blanks(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.values_mut().for_each(drop_blanks);
        fields.retain(|_, field| ![Value::Null, json!(""), json!([]), json!({})].contains(field));
    }
}
