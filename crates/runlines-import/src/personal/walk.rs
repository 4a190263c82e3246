//! Visiting each text and number with the fields that it is in, also in JSON that is held as text.

use serde_json::Value;

use crate::rewrite::Rewriter;

/// Gives new text for a text, or `None` to keep it. The fields' names come outermost first.
type Visit<'a> = dyn FnMut(&str, &[String]) -> Option<String> + 'a;

pub(super) struct Walk<'a>(pub(super) &'a mut Visit<'a>);

impl Rewriter for Walk<'_> {
    fn text(&mut self, text: &mut String) {
        self.string(text, &mut Vec::new());
    }

    fn json(&mut self, json: &mut Value) {
        self.value(json, &mut Vec::new());
    }
}

impl Walk<'_> {
    /// Whether it changed. JSON that does not change keeps its spacing.
    fn string(&mut self, text: &mut String, fields: &mut Vec<String>) -> bool {
        let json =
            text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok());
        let new = match json.flatten() {
            Some(mut json) => self.value(&mut json, fields).then(|| json.to_string()),
            None => (self.0)(text, fields),
        };
        new.map(|new| *text = new).is_some()
    }

    fn value(&mut self, json: &mut Value, fields: &mut Vec<String>) -> bool {
        let mut is_changed = false;
        match json {
            Value::String(text) => return self.string(text, fields),
            Value::Number(number) => {
                // A table that went through floats writes a long whole number as `….0`.
                let written = number.to_string();
                let digits = written.trim_end_matches(".0");
                let Some(new) = (self.0)(digits, fields) else { return false };
                let new = new + &written[digits.len()..];
                *json = new.parse().map_or(Value::String(new), Value::Number);
                return true;
            }
            Value::Array(items) => {
                items.iter_mut().for_each(|item| is_changed |= self.value(item, fields))
            }
            Value::Object(entries) => {
                let mut renamed = std::collections::HashMap::new();
                for (name, value) in entries.iter_mut() {
                    fields.push(name.clone());
                    is_changed |= self.value(value, fields);
                    fields.pop();
                    // A key can be data too, but a name such as `first_name` is not.
                    if name.contains(|c: char| !c.is_ascii_lowercase() && c != '_') {
                        renamed.extend((self.0)(name, &[]).map(|new| (name.clone(), new)));
                    }
                }
                if !renamed.is_empty() {
                    let old = std::mem::take(entries).into_iter();
                    *entries = old
                        .map(|(name, value)| (renamed.remove(&name).unwrap_or(name), value))
                        .collect();
                    return true;
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
        is_changed
    }
}
