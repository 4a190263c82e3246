//! Finding a secret that a stream carries in pieces, one in each event.

use std::collections::BTreeMap;
use std::ops::Range;

use super::search::{Found, Search};

/// The strings that one field had in all events, joined.
#[derive(Default)]
struct Field {
    text: String,
    /// Where each string is in `text`, and where it starts in the body.
    strings: Vec<(Range<usize>, usize)>,
}

pub(super) fn find<'a>(search: &'a Search, body: &str) -> Vec<Found<'a>> {
    let mut found = Vec::new();
    for Field { text, strings } in
        fields(body).into_values().filter(|field| field.strings.len() > 1)
    {
        for Found { at, form, from } in search.find(&text) {
            let first = strings.partition_point(|(string, _)| string.end <= at.start);
            let touched = strings[first..].iter().take_while(|(string, _)| string.start < at.end);
            found.extend(touched.map(|(string, in_body)| {
                let (start, end) = (at.start.max(string.start), at.end.min(string.end));
                let place = in_body + start - string.start;
                Found { at: place..place + end - start, form, from: from + start - at.start }
            }));
        }
    }
    found
}

/// By name and by the event's indexes, since choices and tool calls may take turns. The JSON is
/// not parsed, because the body must be restored byte for byte.
fn fields(body: &str) -> BTreeMap<(&str, String), Field> {
    let (mut fields, mut offset) = (BTreeMap::<_, Field>::new(), 0);
    for line in body.split_inclusive('\n') {
        let (mut name, mut indexes, mut values) = ("", String::new(), Vec::new());
        for string in strings(line) {
            match line[string.end + 1..].trim_start().strip_prefix(':') {
                Some(value) => {
                    name = &line[string];
                    if name.ends_with("index") {
                        indexes.extend(value.trim_start().chars().take_while(char::is_ascii_digit));
                    }
                }
                None => values.push((name, string)),
            }
        }
        for (name, string) in values {
            let field = fields.entry((name, indexes.clone())).or_default();
            let start = field.text.len();
            field.strings.push((start..start + string.len(), offset + string.start));
            field.text += &line[string];
        }
        offset += line.len();
    }
    fields
}

/// What is between the quotes of each JSON string.
fn strings(line: &str) -> impl Iterator<Item = Range<usize>> {
    let mut is_escaped = false;
    let mut quotes = line.bytes().enumerate().filter_map(move |(at, byte)| {
        let is_quote = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_quote.then_some(at)
    });
    std::iter::from_fn(move || Some(quotes.next()? + 1..quotes.next()?))
}
