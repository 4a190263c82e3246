use serde_json::Value;

/// The JSON object in a model's final answer, with or without fences and words around it.
/// Reasoning is never read. `None` when there is no whole object, or two that differ.
pub fn json_in(reply_text: &str) -> Option<Value> {
    // An object may quote the tags, so one that is the whole answer is taken as it is.
    let whole = |text| serde_json::from_str(text).ok().filter(Value::is_object);
    if let Some(object) = whole(reply_text) {
        return Some(object);
    }
    let mut found: Option<Value> = None;
    let mut is_ambiguous = false;
    let mut rest = reply_text;
    while let Some(start) = rest.find(['{', '<']) {
        rest = &rest[start..];
        if rest.starts_with("<think>") {
            rest = rest.split_once("</think>").map_or("", |(_, after)| after);
            continue;
        }
        if rest.starts_with("</think>") {
            // Some templates put the opening tag in the prompt.
            (found, is_ambiguous) = (None, false);
        }
        let opens_object = rest.starts_with('{') && rest[1..].trim_start().starts_with(['"', '}']);
        let (candidate, after) = rest.split_at(if opens_object { object_length(rest) } else { 1 });
        rest = after;
        if opens_object {
            let object = whole(candidate);
            is_ambiguous |= object.is_none() || (found.is_some() && found != object);
            found = object;
        }
    }
    found.filter(|_| !is_ambiguous)
}

/// Up to the matching brace, or all of the text, so that no part of a cut object passes for one.
fn object_length(text: &str) -> usize {
    let (mut depth, mut in_string, mut escaped) = (0usize, false, false);
    for (place, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if in_string => escaped = true,
            b'"' => in_string = !in_string,
            b'{' if !in_string => depth += 1,
            b'}' if !in_string && depth == 1 => return place + 1,
            b'}' if !in_string => depth -= 1,
            _ => {}
        }
    }
    text.len()
}
