//! What is changed in a value on its way into the journal.

use std::borrow::Cow;

use runlines_core::env::{Secrets, escape_markers};
use runlines_core::text::rewrite_strings;
use serde::Serialize;
use serde_json::Value;

use crate::event::Event;

/// JSON is read to a depth of 128, and a value is stored a few levels below where it arrived.
const DEEPEST: usize = 100;

/// Whether an event contains what was said, which a later step acts on and so is restored. The others
/// contain messages for people.
pub(crate) fn is_restored(event: &Event) -> bool {
    !matches!(
        event,
        Event::Retried { .. }
            | Event::Unusable { .. }
            | Event::Checked(_)
            | Event::Judged(_)
            | Event::Finished(_)
    )
}

/// The JSON of `value` with secrets hidden. What is too deep to be read again is kept as text.
pub(crate) fn json_without_secrets(
    value: &impl Serialize,
    secrets: &Secrets,
) -> serde_json::Result<String> {
    let text = serde_json::to_string(value)?;
    if is_storable(&text, secrets) {
        return Ok(text);
    }
    let mut json = readable(serde_json::to_value(value)?, 0);
    secrets.hide_in_json(&mut json);
    Ok(json.to_string())
}

/// The same for an event, and whether the JSON differs from it. In an event that `is_real`, and not
/// read from a journal, text that looks like a marker is escaped.
pub(super) fn event_json(
    event: &Event,
    is_real: bool,
    secrets: &Secrets,
) -> serde_json::Result<(String, bool)> {
    let escapes = is_real && is_restored(event);
    let stream = match event {
        Event::Called(call) => call.raw.as_ref().map(|raw| match escapes {
            true => then(escape_markers(&raw.body), |body| secrets.hide_in_stream(body)),
            false => secrets.hide_in_stream(&raw.body),
        }),
        _ => None,
    };
    // Most events fit, and growing a buffer costs more than writing one.
    let mut text = Vec::with_capacity(1000);
    serde_json::to_writer(&mut text, event)?;
    let text = String::from_utf8(text).expect("JSON is UTF-8");
    if !matches!(stream, Some(Cow::Owned(_))) && is_storable(&text, secrets) {
        return Ok((text, false));
    }
    let mut json = readable(serde_json::to_value(event)?, 0);
    // A request was hidden before it was cut into its pieces, which must keep their lengths.
    let request = json.pointer_mut("/called/request").map(Value::take);
    rewrite_strings(&mut json, &mut |text| match escapes {
        true => then(escape_markers(text), |text| secrets.hide(text)),
        false => secrets.hide(text),
    });
    request.into_iter().for_each(|request| json["called"]["request"] = request);
    stream.into_iter().for_each(|body| json["called"]["raw"]["body"] = body.into());
    let stored = json.to_string();
    let is_changed = stored != text;
    Ok((stored, is_changed))
}

fn then<'a>(text: Cow<'a, str>, next: impl Fn(&str) -> Cow<'_, str>) -> Cow<'a, str> {
    match text {
        Cow::Borrowed(text) => next(text),
        Cow::Owned(text) => Cow::Owned(next(&text).into_owned()),
    }
}

fn is_storable(json: &str, secrets: &Secrets) -> bool {
    let brackets = json.bytes().filter(|byte| matches!(byte, b'[' | b'{')).count();
    brackets <= DEEPEST && !secrets.may_change(json)
}

fn readable(value: Value, depth: usize) -> Value {
    let inner = |value| readable(value, depth + 1);
    match value {
        Value::Array(_) | Value::Object(_) if depth == DEEPEST => value.to_string().into(),
        Value::Array(items) => items.into_iter().map(inner).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, field)| (key, inner(field))).collect()
        }
        plain => plain,
    }
}
