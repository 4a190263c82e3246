//! How a request with no recording differs from the nearest one that has one.

use std::fmt::Write;
use std::time::Duration;

use runlines_core::suite::Api;
use runlines_core::text::excerpt;
use runlines_core::{Message, Part};
use runlines_llm::wire::read_request;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::recording::RecordedCall;
use super::tolerance::Tolerance;

const SHOWN_LINES: usize = 12;
const DIFF_TIME: Duration = Duration::from_millis(50);

/// `request` is described as the recorded ones are.
pub(super) fn explain_miss<'a>(
    recorded: impl Iterator<Item = &'a RecordedCall>,
    request: &str,
    tolerance: Tolerance<'_>,
) -> String {
    let likeness = |then: &String| diff(then, request).ratio();
    let scored = recorded.map(describe_recorded).map(|then| (likeness(&then), then));
    let Some((_, nearest)) = scored.max_by(|a, b| a.0.total_cmp(&b.0)) else {
        return "this request has no recording: the replayed run has no such call in this case and \
                repeat"
            .into();
    };
    // What is ignored must not crowd out what is not.
    let masked = [nearest.as_str(), request].map(|text| tolerance.masked(text));
    let diff =
        if masked[0] == masked[1] { diff(&nearest, request) } else { diff(&masked[0], &masked[1]) };
    let changes = diff.iter_all_changes().filter(|change| change.tag() != ChangeTag::Equal);
    let changes: Vec<_> = changes.take(SHOWN_LINES).map(|c| (c.tag(), c.value())).collect();
    let alike = shared_start(&changes);
    let mut message = "this request has no recording".to_owned();
    message += match changes.is_empty() {
        true => ": its text was recorded, but with other tools or settings, or fewer times",
        false => "; it differs from the nearest one (- recorded, + now):",
    };
    for (tag, line) in changes {
        let from = if line.len() > 200 { alike.saturating_sub(60) } else { 0 };
        let from = line.floor_char_boundary(from);
        let cut = if from > 0 { "…" } else { "" };
        let _ = write!(message, "\n{tag} {cut}{}", excerpt(&line[from..], 200));
    }
    message
}

/// A captured request as lines to compare. Its path may name the model.
pub(super) fn describe_body(path: &str, body: &[u8]) -> String {
    let document = serde_json::from_slice::<Value>(body).map(|mut document| {
        document.sort_all_objects();
        format!("{document:#}").replace("\\n", "\n")
    });
    format!("{path}\n{}", document.unwrap_or_else(|_| String::from_utf8_lossy(body).into_owned()))
}

pub(super) fn describe_messages(messages: &[Message]) -> String {
    let mut lines = String::new();
    for (role, part) in messages.iter().flat_map(|m| m.parts.iter().map(move |part| (m.role, part)))
    {
        let _ = match part {
            Part::Text(text) => writeln!(lines, "{role:?}: {text}"),
            Part::ToolCall(call) => writeln!(lines, "Call: {}({})", call.name, call.arguments),
            Part::ToolResult(result) => writeln!(lines, "Result: {}", result.content),
            _ => Ok(()),
        };
    }
    lines
}

fn describe_recorded(RecordedCall { call, body, .. }: &RecordedCall) -> String {
    if let Some(raw) = &call.raw {
        return describe_body(&raw.path, body.as_bytes());
    }
    let formats = [Api::Chat, Api::Messages, Api::Responses, Api::Converse];
    let readings = formats.into_iter().filter_map(|api| read_request(api, body.as_bytes()).ok());
    readings
        .map(|seen| describe_messages(&seen.messages))
        .max_by_key(String::len)
        .unwrap_or_default()
}

fn diff<'a>(then: &'a str, now: &'a str) -> TextDiff<'a, 'a, 'a, str> {
    TextDiff::configure().timeout(DIFF_TIME).diff_lines(then, now)
}

/// How many bytes the first removed line and the first added one begin alike.
fn shared_start(changes: &[(ChangeTag, &str)]) -> usize {
    let first = |tag| changes.iter().find(|(of, _)| *of == tag).map_or("", |(_, line)| line);
    let pairs = first(ChangeTag::Delete).bytes().zip(first(ChangeTag::Insert).bytes());
    pairs.take_while(|(a, b)| a == b).count()
}
