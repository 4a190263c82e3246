//! Reading JSON whose spelling differs from tool to tool.

use std::borrow::Cow;

use serde_json::Value;

/// The first of `keys` that is set, or null.
pub(crate) fn first<'a>(object: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().map(|key| &object[key]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

/// Nothing, unless `value` is a list.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string as it is, null as nothing, and all else as JSON.
pub(crate) fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub(crate) fn some_text(value: &Value) -> Option<String> {
    Some(text(value)).filter(|text| !text.is_empty())
}

/// Exporters write 64-bit numbers as strings too.
pub(crate) fn count(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

/// The list or object inside a string, or else the value itself.
pub(crate) fn unquoted(value: &Value) -> Cow<'_, Value> {
    let inner = value.as_str().filter(|text| text.trim_start().starts_with(['[', '{']));
    inner.and_then(|text| serde_json::from_str(text).ok()).map_or(Cow::Borrowed(value), Cow::Owned)
}

/// Exporters write amounts as strings too.
pub(crate) fn amount(value: &Value) -> Option<f64> {
    let amount = value.as_f64().or_else(|| value.as_str()?.parse().ok());
    amount.filter(|amount| amount.is_finite() && *amount >= 0.0)
}

/// The fields of an object, and nothing for any other value.
pub(crate) fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Whether there is any text in it, however deep.
pub(crate) fn has_text(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.trim().is_empty(),
        Value::Array(list) => list.iter().any(has_text),
        _ => fields(value).any(|(_, field)| has_text(field)),
    }
}

/// The lower-case words of a name in any style: `toolCalls`, `tool_calls` or `tool.calls`.
pub(crate) fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower_case = false;
    for letter in name.chars() {
        if letter.is_uppercase() && after_lower_case {
            spaced.push(' ');
        }
        after_lower_case = letter.is_lowercase();
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
