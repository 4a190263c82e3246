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
