//! Shaping text for messages.

use std::borrow::Cow;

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

/// A JSON string's text, or any other value's JSON.
pub fn text_of(value: &serde_json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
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
    fn printable_text_holds_no_escape_or_runner_command() {
        assert_eq!(printable("std::fs\tok\r\nnext"), "std::fs\tok\nnext");
        assert_eq!(printable("\x1b[2Jgone\rx"), "\\u{1b}[2Jgone\\rx");
        assert_eq!(printable("a\n  ::error::x ##[group]"), "a\n  \\::error::x ##\\[group]");
    }
}
