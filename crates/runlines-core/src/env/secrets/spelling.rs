//! The ways in which programs escape a value. Stored markers use these names, so a name keeps its
//! meaning for good.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const IN_PATH: &AsciiSet = &RESERVED.remove(b'/');
const IN_COMPONENT: &AsciiSet =
    &RESERVED.remove(b'!').remove(b'*').remove(b'\'').remove(b'(').remove(b')');
const IN_QUERY: &AsciiSet =
    &percent_encoding::CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>').add(b'\'');

type Escape = fn(&str) -> String;

const ESCAPES: [(&str, Escape); 12] = [
    ("json", json),
    // Python's, PHP's and Go's JSON.
    ("ascii", |text| json_escaping(text, |c| !c.is_ascii())),
    ("slash", |text| json_escaping(text, |c| !c.is_ascii()).replace('/', "\\/")),
    ("angle", |text| json_escaping(text, |c| "<>&".contains(c))),
    // Python's `repr`, in single and in double quotes.
    ("repr", |text| repr(text).replace('\'', "\\'")),
    ("backslash", repr),
    ("percent", |text| utf8_percent_encode(text, RESERVED).to_string()),
    ("path", |text| utf8_percent_encode(text, IN_PATH).to_string()),
    ("component", |text| utf8_percent_encode(text, IN_COMPONENT).to_string()),
    ("query", |text| utf8_percent_encode(text, IN_QUERY).to_string()),
    ("form", |text| utf8_percent_encode(text, RESERVED).to_string().replace("%20", "+")),
    ("lower", |text| {
        let lower =
            |piece: &str| if piece.starts_with('%') { piece.to_lowercase() } else { piece.into() };
        utf8_percent_encode(text, RESERVED).map(lower).collect()
    }),
];

/// Base64 has three spellings of a value, by how many bytes of a group of three come before it.
const BASE64: [&str; 3] = ["base64", "base64a", "base64b"];

/// Each base64 spelling, and the characters in it that depend on nothing but `part` of the value.
pub(super) fn in_base64(part: Range<usize>) -> impl Iterator<Item = (&'static str, Range<usize>)> {
    BASE64.into_iter().zip(0..).map(move |(spelling, before)| {
        (spelling, ((before + part.start) * 4).div_ceil(3)..(before + part.end) * 4 / 3)
    })
}

/// Every other spelling that is looked for in place of `part`: names of escapes with dots between them.
pub(super) fn spellings_of(part: &str) -> Vec<String> {
    let mut all = vec![String::new()];
    if utf8_percent_encode(part, RESERVED).all(|piece| !piece.starts_with('%')) {
        return all;
    }
    let then = |first: &str, next: &str| format!("{first}.{next}").trim_matches('.').to_owned();
    all.extend(part.contains('%').then(|| "decoded".into()));
    for first in all.clone() {
        all.extend(ESCAPES.map(|(name, _)| then(&first, name)));
    }
    // A repr in a tool's arguments, in a request, in an event of the journal.
    for first in all.clone() {
        all.extend(["json", "json.json", "json.json.json"].map(|nested| then(&first, nested)));
    }
    all
}

/// `None` for a spelling that is not known.
pub(super) fn spell(value: &str, spelling: &str) -> Option<String> {
    if let Some(before) = BASE64.iter().position(|name| *name == spelling) {
        return Some(BASE64_STANDARD_NO_PAD.encode(" ".repeat(before) + value));
    }
    // Each step can double the length.
    let steps = spelling.split_terminator('.');
    steps.clone().nth(5).is_none().then_some(())?;
    steps.into_iter().try_fold(value.to_owned(), |text, step| match step {
        "decoded" => Some(percent_decode_str(&text).decode_utf8_lossy().into_owned()),
        _ => ESCAPES.iter().find(|(name, _)| *name == step).map(|(_, escape)| escape(&text)),
    })
}

fn json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn json_escaping(text: &str, is_escaped: fn(char) -> bool) -> String {
    let escape = |c: char| match is_escaped(c) {
        true => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        false => c.to_string(),
    };
    json(text).chars().map(escape).collect()
}

fn repr(text: &str) -> String {
    text.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t")
}
