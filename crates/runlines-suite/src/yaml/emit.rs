//! Values to YAML as a person would write it.

use serde::Serialize;
use serde_json::Value;

const SHORT_LIST: usize = 60;

/// Block YAML, with short lists on one line. What JSON cannot contain, such as a map whose keys are
/// lists, comes out as `null`.
pub fn to_yaml<T: Serialize>(value: &T) -> String {
    let value = serde_json::to_value(value).unwrap_or_default();
    let text = if is_block(&value) { block(&value, 0) } else { inline(&value) };
    text + "\n"
}

/// Whether it is a collection that goes on lines of its own.
pub(crate) fn is_block(value: &Value) -> bool {
    match value {
        Value::Object(entries) => !entries.is_empty(),
        Value::Array(items) => {
            items.iter().any(|item| item.is_object() || item.is_array())
                || inline(value).len() > SHORT_LIST
        }
        _ => false,
    }
}

/// A collection's entries, each on a line that starts at `column`. No newline ends it.
pub(crate) fn block(value: &Value, column: usize) -> String {
    let (pad, inner) = (" ".repeat(column), column + 2);
    let item = |item: &Value| match is_block(item) {
        true => format!("{pad}- {}", &block(item, inner)[inner..]),
        false => format!("{pad}- {}", leaf(item, inner)),
    };
    let entry = |(key, value): (&String, &Value)| match is_block(value) {
        true => format!("{pad}{}:\n{}", string(key, false), block(value, inner)),
        false => format!("{pad}{}: {}", string(key, false), leaf(value, inner)),
    };
    let lines: Vec<_> = match value {
        Value::Array(items) => items.iter().map(item).collect(),
        Value::Object(entries) => entries.iter().map(entry).collect(),
        other => vec![inline(other)],
    };
    lines.join("\n")
}

fn leaf(value: &Value, column: usize) -> String {
    let Some(text) = value.as_str() else { return inline(value) };
    let (header, body) = text.strip_suffix('\n').map_or(("|-", text), |body| ("|", body));
    let is_tidy = |line: &str| line == line.trim_end() && !line.contains(needs_escape);
    if !text.contains('\n')
        || body.is_empty()
        || body != body.trim()
        || !body.split('\n').all(is_tidy)
    {
        return string(text, false);
    }
    let indent = |line: &str| if line.is_empty() { 0 } else { column };
    body.split('\n')
        .fold(header.to_owned(), |out, line| out + "\n" + &" ".repeat(indent(line)) + line)
}

/// On one line, and valid inside brackets too.
pub(crate) fn inline(value: &Value) -> String {
    let entry = |(key, value): (&String, _)| format!("{}: {}", string(key, true), inline(value));
    match value {
        Value::String(text) => string(text, true),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Object(map) => {
            format!("{{{}}}", map.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn string(text: &str, in_flow: bool) -> String {
    const RESERVED: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_safe = |c: char| {
        c.is_alphanumeric() || " _-./()'!$%".contains(c) || (!in_flow && ",?:\"".contains(c))
    };
    let is_plain = text.starts_with(char::is_alphabetic)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && text.chars().all(is_safe)
        && !RESERVED.iter().any(|word| text.eq_ignore_ascii_case(word));
    if is_plain {
        return text.to_owned();
    }
    if text.contains('\\') && !text.contains(needs_escape) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escape =
        |c: char| if needs_escape(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    Value::from(text).to_string().chars().map(escape).collect()
}
