//! What stands in stored text for a secret: `[secret:NAME:CHECKSUM]`, or with a spelling and a range
//! of bytes, `[secret:NAME:CHECKSUM:repr.json:3..20]`.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use super::spelling::spell;

const START: &str = "[secret";
/// Stands for a value that cannot be restored. Version 1 of the journal has only this marker.
pub(super) const UNNAMED: &str = "[secret]";
/// Follows `[secret` in real text that would otherwise be taken for a marker.
const ESCAPE: char = '~';

#[derive(Clone)]
pub(super) struct Marker {
    pub(super) label: String,
    pub(super) checksum: u16,
    pub(super) spelling: String,
    pub(super) range: Option<Range<usize>>,
}

/// A variable's name, with nothing that JSON or a regular expression would read as syntax.
pub(super) fn label(variable: &str) -> String {
    variable.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// Enough to notice that a value has changed, and too little to work out what it was.
pub(super) fn checksum(value: &str) -> u16 {
    xxhash_rust::xxh3::xxh3_64(value.as_bytes()) as u16
}

pub(super) fn may_be_in(text: &str) -> bool {
    text.contains(START)
}

impl Marker {
    pub(super) fn new(variable: &str, value: &str, spelling: String) -> Self {
        Self { label: label(variable), checksum: checksum(value), spelling, range: None }
    }

    pub(super) fn all_in(text: &str) -> impl Iterator<Item = (Range<usize>, Self)> {
        text.match_indices(START).filter_map(|(at, _)| {
            let fields = text[at + START.len()..].strip_prefix(':')?;
            let end = fields.find(|c: char| !c.is_ascii_alphanumeric() && !"_:.".contains(c))?;
            let marker = Self::parse(&fields[..end]).filter(|_| fields[end..].starts_with(']'))?;
            Some((at..at + START.len() + end + 2, marker))
        })
    }

    fn parse(fields: &str) -> Option<Self> {
        let mut fields = fields.split(':').peekable();
        let label = fields.next()?.into();
        let checksum = u16::from_str_radix(fields.next().filter(|hex| hex.len() == 4)?, 16).ok()?;
        let spelling = fields.next_if(|field| !field.contains("..")).unwrap_or_default().into();
        let range = match fields.next().and_then(|range| range.split_once("..")) {
            Some((start, end)) => Some(start.parse().ok()?..end.parse().ok()?),
            None => None,
        };
        Some(Self { label, checksum, spelling, range })
    }

    /// The text that it stands for, if `value` is what its variable had.
    pub(super) fn text(&self, value: &str) -> Option<String> {
        let whole = spell(value, &self.spelling).filter(|_| checksum(value) == self.checksum)?;
        whole.get(self.range.clone().unwrap_or(0..whole.len())).map(Into::into)
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{START}:{}:{:04x}", self.label, self.checksum)?;
        if !self.spelling.is_empty() {
            write!(f, ":{}", self.spelling)?;
        }
        self.range.iter().try_for_each(|range| write!(f, ":{range:?}"))?;
        f.write_str("]")
    }
}

/// Where an escape goes, or is, in each text that looks like a marker.
fn look_alikes(text: &str) -> impl Iterator<Item = usize> {
    let ends = text.match_indices(START).map(|(at, _)| at + START.len());
    ends.filter(|end| text[*end..].trim_start_matches(ESCAPE).starts_with([':', ']']))
}

pub(super) fn escapes_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    look_alikes(text).filter(|at| text[*at..].starts_with(ESCAPE)).map(|at| at..at + 1)
}

/// Makes real text safe to store: whatever it says, restoring it fills in no secret.
pub fn escape_markers(text: &str) -> Cow<'_, str> {
    let (mut escaped, mut done) = (String::new(), 0);
    for at in look_alikes(text) {
        escaped.push_str(&text[done..at]);
        escaped.push(ESCAPE);
        done = at;
    }
    if done == 0 { Cow::Borrowed(text) } else { Cow::Owned(escaped + &text[done..]) }
}

/// For a suite's text, in which a marker stands for its variable and `[secret]` for itself.
pub fn escape_unnamed_markers(text: &str) -> Cow<'_, str> {
    match text.contains(UNNAMED) {
        true => Cow::Owned(text.replace(UNNAMED, &escape_markers(UNNAMED))),
        false => Cow::Borrowed(text),
    }
}
