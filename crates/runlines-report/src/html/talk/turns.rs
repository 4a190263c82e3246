//! The messages and tool calls of a conversation.

use runlines_analysis::exploration::Conversation;
use runlines_core::suite::Case;
use runlines_core::text::excerpt;
use runlines_core::trace::{Span, SpanKind, ToolUse, Trace};
use runlines_core::{Media, Message, Part};
use runlines_engine::trial::Exchange;
use serde_json::{Value, json};

use super::conditions::{Faults, pause};
use super::evidence::{Evidence, Spot};
use crate::html::prose::{Highlight, both_forms};

const MOST_TEXT_BYTES: usize = 100_000;
const MOST_MEDIA_BYTES: usize = 2_000_000;

pub(super) fn turns(case: &Case, exchanges: &[Exchange], evidence: &Evidence) -> Vec<Value> {
    let mut faults = Faults::of(case);
    let turn = |(place, exchange): (usize, &Exchange)| {
        let greeting = exchange.preface.as_ref().and_then(|preface| preface.greeting.as_deref());
        let user_tools = ToolUse::all_in(&exchange.user_steps);
        let agent = exchange.answer.as_ref().map(|given| {
            let mut shown = message(&given.message, Spot::Agent(place), evidence);
            let reply = exchanges.get(place + 1).map(|next| &next.user);
            shown["steps"] = steps(place, &given.trace, reply, &mut faults, evidence).into();
            shown["ms"] = json!(given.trace.total_duration_ms);
            let others =
                given.trace.other_text.iter().filter(|text| Some(text.as_str()) != greeting);
            shown["other_text"] = others.map(|text| cut(text)).collect();
            shown
        });
        json!({
            "number": place + 1,
            "greeting": greeting.map(|text| words(text, Vec::new())),
            "user_tools": Vec::from_iter(user_tools.iter().map(tool)),
            "user": message(&exchange.user, Spot::User(place), evidence),
            "agent": agent,
            "note": exchange.observation.as_ref().map(|(seen, _)| seen),
        })
    };
    exchanges.iter().enumerate().map(turn).collect()
}

/// For a conversation of which only the words and the tool calls are stored.
pub(crate) fn plain_turns(talk: &Conversation) -> Vec<Value> {
    let turn = |(place, said): (usize, &String)| {
        let agent = talk.replies.get(place).map(|reply| {
            let mut shown = words(reply, Vec::new());
            shown["steps"] = talk.tool_calls.get(place).into_iter().flatten().map(tool).collect();
            shown
        });
        json!({"number": place + 1, "user": words(said, Vec::new()), "agent": agent})
    };
    talk.messages.iter().enumerate().map(turn).collect()
}

/// `reply` is the user's next message, which answers a pause.
fn steps(
    place: usize,
    trace: &Trace,
    reply: Option<&Message>,
    faults: &mut Faults<'_>,
    evidence: &Evidence,
) -> Vec<Value> {
    let (mut steps, mut calls) = (Vec::new(), 0..);
    for span in &trace.spans {
        steps.extend(milestone(span));
        for (call, number) in span.tool_calls.iter().zip(&mut calls) {
            let (spot, mut step) = (Spot::Tool(place, number), tool(call));
            let marks = evidence.highlights(spot).into_iter();
            step["marks"] = marks.map(|mark| json!({"class": mark.class, "id": mark.id})).collect();
            step["checks"] = json!(evidence.checks_at(spot));
            step["fault"] = json!(faults.in_next(call));
            step["pause"] = json!(pause(call, reply));
            steps.push(step);
        }
    }
    steps
}

fn words(text: &str, highlights: Vec<Highlight>) -> Value {
    let (exact, rendered) = both_forms(&cut(text), highlights);
    json!({"exact": exact, "rendered": rendered})
}

fn milestone(span: &Span) -> Option<Value> {
    let text = match span.kind {
        SpanKind::Handoff => format!("Handoff to {}", span.to_agent.as_ref().unwrap_or(&span.name)),
        SpanKind::Guardrail => format!(
            "Guardrail {} {}",
            span.guardrail_name.as_ref().unwrap_or(&span.name),
            if span.guardrail_triggered { "triggered" } else { "passed" }
        ),
        _ => return None,
    };
    Some(json!({"milestone": text}))
}

fn message(message: &Message, spot: Spot, evidence: &Evidence) -> Value {
    let (mut reasoning, mut media) = (Vec::new(), Vec::new());
    for part in &message.parts {
        match part {
            Part::Reasoning(text) => reasoning.push(cut(text)),
            Part::Image(file) => media.push(attachment("image", file)),
            Part::Audio(file) => media.push(attachment("audio", file)),
            _ => {}
        }
    }
    let mut shown = words(&message.text(), evidence.highlights(spot));
    shown["checks"] = json!(evidence.checks_at(spot));
    (shown["reasoning"], shown["media"]) = (reasoning.into(), media.into());
    shown
}

fn attachment(kind: &str, Media { media_type, base64 }: &Media) -> Value {
    let source =
        (base64.len() <= MOST_MEDIA_BYTES).then(|| format!("data:{media_type};base64,{base64}"));
    json!({"kind": kind, "source": source})
}

fn tool(call: &ToolUse) -> Value {
    let brief = match &call.arguments {
        Value::Object(given) => given
            .iter()
            .map(|(name, value)| format!("{name}: {value}"))
            .collect::<Vec<_>>()
            .join(", "),
        other => readable(other),
    };
    json!({
        "name": call.tool_name,
        "brief": excerpt(&brief, 120),
        "arguments": readable(&call.arguments),
        "result": readable(&call.result),
        "error": call.error.as_deref().map(cut),
        "ms": call.duration_ms,
    })
}

/// JSON is indented, also when a string contains it.
pub(super) fn readable(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => match serde_json::from_str(text) {
            Ok(inner @ (Value::Object(_) | Value::Array(_))) => cut(&format!("{inner:#}")),
            _ => cut(text),
        },
        other => cut(&format!("{other:#}")),
    }
}

pub(super) fn cut(text: &str) -> String {
    match text.split_at(text.floor_char_boundary(MOST_TEXT_BYTES)) {
        (all, "") => all.to_owned(),
        (start, rest) => format!("{start}\n\n[… {} more bytes are not shown]", rest.len()),
    }
}
