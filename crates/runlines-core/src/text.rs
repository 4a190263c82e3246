//! Shaping text for messages.

use std::borrow::Cow;

use serde_json::Value;

/// One line of at most `most` characters, for quoting long text in a message.
pub fn excerpt(text: &str, most: usize) -> String {
    let mut words =
        text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = words.by_ref().take(most).collect();
    if words.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// `1 case`, `2 cases`.
pub fn counted<N: std::fmt::Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    format!("{count} {noun}{}", if count == N::from(1) { "" } else { "s" })
}

/// Whether `name` is `pattern`, in which `*` stands for any text.
pub fn fits(pattern: &str, name: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(mut rest) = name.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    pieces.all(|piece| rest.split_once(piece).map(|(_, after)| rest = after).is_some())
        && rest.ends_with(last)
}

/// A JSON string's text, or any other value's JSON.
pub fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub const THINK: &str = "<think>";
pub const END_THINK: &str = "</think>";

/// The reasoning that a model wrote in `<think>` blocks, and the text without them. A block that
/// opens a line and is never closed runs to the end. Some chat templates put the opening tag in the
/// prompt; then the closing one ends a line.
pub fn split_reasoning(text: &str) -> (String, Cow<'_, str>) {
    if !text.contains("think>") {
        return (String::new(), Cow::Borrowed(text));
    }
    let opened_by_prompt = text.split_once("</think>\n").filter(|(head, _)| !head.contains(THINK));
    let (mut thoughts, mut rest) = match opened_by_prompt {
        Some((thought, rest)) => (vec![thought.trim()], rest.trim_start()),
        None => (Vec::new(), text),
    };
    let mut words = String::new();
    while let Some((before, inside)) = rest.split_once(THINK) {
        words += before;
        let head = words.trim_end_matches([' ', '\t']);
        let opens_line = head.is_empty() || head.ends_with('\n');
        match inside.split_once(END_THINK).or(opens_line.then_some((inside, ""))) {
            // In backticks the tag is only being talked about.
            Some((thought, after)) if !words.ends_with('`') => {
                thoughts.push(thought.trim());
                rest = if opens_line { after.trim_start() } else { after };
            }
            found => {
                words += THINK;
                rest = inside;
                if found.is_none() && !inside.contains("\n<think>") {
                    break;
                }
            }
        }
    }
    if thoughts.is_empty() {
        return (String::new(), Cow::Borrowed(text));
    }
    (thoughts.join("\n"), Cow::Owned((words + rest).trim().to_owned()))
}

/// `value` with each of its strings replaced by what `map` makes of it.
pub fn map_strings<E>(value: &Value, map: &dyn Fn(&str) -> Result<Value, E>) -> Result<Value, E> {
    match value {
        Value::String(text) => map(text),
        Value::Array(items) => items.iter().map(|item| map_strings(item, map)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, field)| Ok((name.clone(), map_strings(field, map)?)))
            .collect(),
        other => Ok(other.clone()),
    }
}

/// Rewrites strings and keys in place. A key in snake case stays, since it may be a field's name.
pub fn rewrite_strings(json: &mut Value, rewrite: &mut dyn FnMut(&str) -> Cow<'_, str>) {
    match json {
        Value::String(text) => {
            if let Cow::Owned(new) = rewrite(text) {
                *text = new;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_strings(item, rewrite)),
        Value::Object(fields) => {
            for (key, mut field) in std::mem::take(fields) {
                rewrite_strings(&mut field, rewrite);
                let stays = key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
                fields.insert(if stays { key } else { rewrite(&key).into_owned() }, field);
            }
        }
        _ => {}
    }
}

/// An error followed by its causes, which is where a network error says what happened.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}

/// Text from users and models, made safe to print: a terminal finds no control character in it,
/// and a GitHub Actions runner no command.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_active) && !text.contains("::") && !text.contains("##[") {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for line in text.replace("\r\n", "\n").split_inclusive('\n') {
        let (indent, rest) = line.split_at(line.len() - line.trim_start().len());
        let guard = if rest.starts_with("::") { "\\" } else { "" };
        for c in indent.chars().chain(guard.chars()).chain(rest.replace("##[", "##\\[").chars()) {
            if is_active(c) {
                safe.extend(c.escape_default());
            } else {
                safe.push(c);
            }
        }
    }
    Cow::Owned(safe)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_is_one_short_line() {
        assert_eq!(excerpt(" a\n b\tc ", 10), "a b c");
        assert_eq!(excerpt("héllo wörld", 6), "héllo…");
        assert_eq!(excerpt("abc", 3), "abc");
    }

    #[test]
    fn think_blocks_are_no_part_of_the_words_wherever_they_stand() {
        for (text, thought, words) in [
            ("<think>a</think>\n\nYes.", "a", "Yes."),
            ("a\n</think>\n\nYes.", "a", "Yes."),
            ("One.\n<think>a</think>\nTwo. <think>b</think>Three.", "a\nb", "One.\nTwo. Three."),
            (" <think>cut off", "cut off", ""),
            ("Write `<think>` and `</think>`.", "", "Write `<think>` and `</think>`."),
            ("A <think> tag opens it. ", "", "A <think> tag opens it. "),
        ] {
            assert_eq!(split_reasoning(text), (thought.into(), words.into()), "{text}");
        }
    }

    #[test]
    fn printable_text_holds_no_escape_or_runner_command() {
        assert_eq!(printable("std::fs\tok\r\nnext"), "std::fs\tok\nnext");
        assert_eq!(printable("\x1b[2Jgone\rx"), "\\u{1b}[2Jgone\\rx");
        assert_eq!(printable("a\n  ::error::x ##[group]"), "a\n  \\::error::x ##\\[group]");
    }
}
