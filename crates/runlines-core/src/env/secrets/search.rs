//! Finding secrets in one pass: an automaton looks for short blocks of them, and each hit is
//! extended in both directions.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::marker::{self, Marker};
use super::sources::Secret;
use super::spelling::{in_base64, spell, spellings_of};

const BLOCK: usize = 8;
/// So much of a secret is hidden wherever it turns up. It always contains a whole block.
pub(super) const SHORTEST_PART: usize = 2 * BLOCK;
/// The most bytes between two lines of a wrapped secret.
const WIDEST_GAP: usize = 80;
/// Up to this many blocks, the quickest kind of automaton takes under 2 MB.
const MOST_BLOCKS_FOR_DFA: usize = 400;

#[derive(Default)]
pub(super) struct Search {
    automaton: Option<AhoCorasick>,
    /// For each pattern, the forms that have it and where.
    places: Vec<Vec<(usize, usize)>>,
    forms: Vec<Form>,
}

/// A secret part of a value, in one spelling.
pub(super) struct Form {
    text: String,
    /// Without a range. `None` for a value of no variable.
    marker: Option<Marker>,
    /// Where `text` starts in the whole value in this spelling, and how long that is.
    offset: usize,
    whole: usize,
}

/// The bytes at `at` are those of `form` from `from` on.
pub(super) struct Found<'a> {
    pub(super) at: Range<usize>,
    pub(super) form: &'a Form,
    pub(super) from: usize,
}

impl Search {
    pub(super) fn new(secrets: &[Secret]) -> Self {
        let mut seen = HashSet::new();
        let forms = secrets.iter().flat_map(forms_of);
        let forms: Vec<_> = forms.filter(|form| seen.insert(form.text.clone())).collect();
        let mut blocks = BTreeMap::<_, Vec<_>>::new();
        for (place, form) in forms.iter().enumerate() {
            let size = BLOCK.min(form.text.len());
            for (n, block) in form.text.as_bytes().chunks_exact(size).enumerate() {
                blocks.entry(block).or_default().push((place, n * size));
            }
        }
        let automaton = (!blocks.is_empty()).then(|| {
            let kind = (blocks.len() <= MOST_BLOCKS_FOR_DFA).then_some(AhoCorasickKind::DFA);
            AhoCorasick::builder()
                .kind(kind)
                .build(blocks.keys())
                .expect("an environment is far below the size limit")
        });
        Self { automaton, places: blocks.into_values().collect(), forms }
    }

    pub(super) fn may_be_in(&self, text: &str) -> bool {
        self.automaton.as_ref().is_some_and(|automaton| automaton.is_match(text))
    }

    /// Where the end of `text` starts that may turn out to be a secret when more follows.
    pub(super) fn open_end(&self, text: &str) -> usize {
        let may_go_on =
            |at: &usize| self.forms.iter().any(|form| form.text.starts_with(&text[*at..]));
        let open = text.char_indices().map(|(at, _)| at).find(may_go_on).unwrap_or(text.len());
        let across = self.find(text).into_iter().filter(|found| found.at.end > open);
        across.map(|found| found.at.start).fold(open, usize::min)
    }

    /// What is found may overlap.
    pub(super) fn find(&self, text: &str) -> Vec<Found<'_>> {
        let mut found = Vec::new();
        // Where each form's last find ends, so that its further blocks cost nothing.
        let mut ends = HashMap::new();
        for hit in self.automaton.iter().flat_map(|automaton| automaton.find_overlapping_iter(text))
        {
            let places = self.places[hit.pattern()].iter();
            let open = places.filter(|(form, _)| ends.get(form).is_none_or(|end| hit.end() > *end));
            for &(form, from) in open.collect::<Vec<_>>() {
                let pieces = self.forms[form].around(text, hit.start(), from);
                for piece in &pieces {
                    let end = ends.entry(form).or_default();
                    *end = piece.at.end.max(*end);
                }
                found.extend(pieces);
            }
        }
        found
    }
}

fn forms_of(secret: &Secret) -> impl Iterator<Item = Form> {
    let Secret { variable, value, parts } = secret;
    let marker = move |spelling| variable.as_deref().map(|name| Marker::new(name, value, spelling));
    parts.iter().flat_map(move |part| {
        let escaped = spellings_of(&value[part.clone()]).into_iter().filter_map(move |spelling| {
            let text = spell(&value[part.clone()], &spelling)?;
            let offset = spell(&value[..part.start], &spelling)?.len();
            let whole = offset + text.len() + spell(&value[part.end..], &spelling)?.len();
            Some(Form { text, marker: marker(spelling), offset, whole })
        });
        escaped.chain(in_base64(part.clone()).filter_map(move |(spelling, at)| {
            let whole = spell(value, spelling)?;
            let (text, marker) = (whole[at.clone()].into(), marker(spelling.into()));
            Some(Form { text, marker, offset: at.start, whole: whole.len() })
        }))
    })
}

impl Form {
    /// What must be hidden, given that `text` at `at` has this form's block at `from`.
    fn around(&self, text: &str, at: usize, from: usize) -> Vec<Found<'_>> {
        let mut pieces = vec![self.piece(text, at, from)];
        if pieces[0].at.len() == self.text.len() {
            return pieces;
        }
        if let Some(wrapped) = self.wrapped(text, self.piece(text, at, from)) {
            return wrapped;
        }
        // An excerpt may have been cut in the middle of a secret.
        let is_cut = |piece: &Found<'_>| piece.from == 0 && text[piece.at.end..].starts_with('…');
        pieces.retain(|piece| piece.at.len() >= SHORTEST_PART || is_cut(piece));
        pieces
    }

    /// As far as `text` around `at` and this form around `from` are alike, in whole characters.
    fn piece(&self, text: &str, at: usize, from: usize) -> Found<'_> {
        let (before, after) = text.as_bytes().split_at(at);
        let (head, tail) = self.text.as_bytes().split_at(from);
        let same = |(a, b): &(&u8, &u8)| a == b;
        let back = before.iter().rev().zip(head.iter().rev()).take_while(same).count();
        let ahead = after.iter().zip(tail).take_while(same).count();
        let start = text.ceil_char_boundary(at - back);
        let end = text.floor_char_boundary(at + ahead).max(start);
        Found { at: start..end, form: self, from: from + start - at }
    }

    /// The lines of this whole form, if it was wrapped and `one` is among them.
    fn wrapped<'a>(&'a self, text: &str, one: Found<'a>) -> Option<Vec<Found<'a>>> {
        let bytes = text.as_bytes();
        let is_gap = |at: &usize| match bytes[*at] {
            b'n' | b'r' | b't' => *at > 0 && bytes[at - 1] == b'\\',
            byte => b" \t\r\n'\"\\".contains(&byte),
        };
        let (mut start, mut from) = (one.at.start, one.from);
        let (mut end, mut until) = (one.at.end, one.from + one.at.len());
        let mut lines = vec![one];
        while from > 0 {
            let gap = (0..start).rev().take(WIDEST_GAP).take_while(is_gap).count();
            let (before, head) = (&text[..start - gap], self.text.get(..from)?);
            let alike = before.chars().rev().zip(head.chars().rev()).take_while(|(a, b)| a == b);
            let length =
                Some(alike.map(|(c, _)| c.len_utf8()).sum::<usize>()).filter(|n| *n > 0)?;
            (start, from) = (before.len() - length, from - length);
            lines.push(Found { at: start..before.len(), form: self, from });
        }
        while until < self.text.len() {
            let next = end + (end..text.len()).take(WIDEST_GAP).take_while(is_gap).count();
            let pairs = text[next..].chars().zip(self.text.get(until..)?.chars());
            let alike = pairs.take_while(|(a, b)| a == b);
            let length =
                Some(alike.map(|(c, _)| c.len_utf8()).sum::<usize>()).filter(|n| *n > 0)?;
            lines.push(Found { at: next..next + length, form: self, from: until });
            (end, until) = (next + length, until + length);
        }
        Some(lines)
    }

    fn marker(&self, from: usize, length: usize) -> String {
        let start = self.offset + from;
        let range = (length < self.whole).then_some(start..start + length);
        let marker = self.marker.clone().map(|marker| Marker { range, ..marker });
        marker.map_or(marker::UNNAMED.into(), |marker| marker.to_string())
    }
}

pub(super) fn replace<'a>(text: &'a str, mut found: Vec<Found<'_>>) -> Cow<'a, str> {
    if found.is_empty() {
        return Cow::Borrowed(text);
    }
    let markers: Vec<_> = Marker::all_in(text).map(|(at, _)| at).collect();
    found.retain(|piece| {
        let last = markers[..markers.partition_point(|at| at.start <= piece.at.start)].last();
        last.is_none_or(|marker| marker.end < piece.at.end)
    });
    found.sort_by_key(|piece| (piece.at.start, Reverse(piece.at.end)));
    let (mut hidden, mut done) = (String::with_capacity(text.len()), 0);
    for Found { at, form, from } in found {
        let start = at.start.max(done);
        if start < at.end {
            hidden.extend([
                &text[done..start],
                &form.marker(from + start - at.start, at.end - start),
            ]);
            done = at.end;
        }
    }
    Cow::Owned(hidden + &text[done..])
}
