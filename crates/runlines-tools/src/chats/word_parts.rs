//! Finding parts of words, which the index of whole words cannot.

use std::ops::Range;

use runlines_core::fold::{FoldedText, fold};

use super::search::MARKS;
use crate::store::words::MAX_TERMS;

/// Bytes shown before and after the first match.
const CONTEXT: [usize; 2] = [50, 120];

pub(super) struct WordParts<'a>(Vec<&'a str>);

impl<'a> WordParts<'a> {
    /// `None` if the query is only punctuation.
    pub(super) fn of(query: &'a str) -> Option<Self> {
        let is_word = |term: &&str| !term.chars().all(|c| c.is_ascii_punctuation());
        let terms: Vec<_> = query.split_whitespace().filter(is_word).take(MAX_TERMS).collect();
        (!terms.is_empty()).then_some(Self(terms))
    }

    /// If `text` contains every term: the words around the first, with [`MARKS`] around each.
    pub(super) fn marked(&self, text: &str) -> Option<String> {
        let folded = FoldedText::new(text);
        if !self.0.iter().all(|term| folded.contains(term)) {
            return None;
        }
        let text = text.replace(MARKS, " ");
        let places = self.places(&text);
        let first = places.first().cloned().unwrap_or_default();
        let start = text.floor_char_boundary(first.start.saturating_sub(CONTEXT[0]));
        let end = text.floor_char_boundary(first.end + CONTEXT[1]);
        let dots = |is_cut| if is_cut { "..." } else { "" };
        let (mut marked, mut done) = (dots(start > 0).to_owned(), start);
        for place in places {
            if place.start >= done && place.end <= end {
                let (before, found) = (&text[done..place.start], &text[place.clone()]);
                marked += &format!("{before}{}{found}{}", MARKS[0], MARKS[1]);
                done = place.end;
            }
        }
        Some(marked + &text[done..end] + dots(end < text.len()))
    }

    /// Where each term first stands, in order. One that spans Markdown's marks has no place.
    fn places(&self, text: &str) -> Vec<Range<usize>> {
        let (mut folded, mut sources) = (String::new(), Vec::new());
        for (start, letter) in text.char_indices() {
            folded += &fold(letter.encode_utf8(&mut [0; 4]));
            sources.resize(folded.len(), start..start + letter.len_utf8());
        }
        let place = |term: String| {
            let start = folded.find(&term).filter(|_| !term.is_empty())?;
            Some(sources[start].start..sources[start + term.len() - 1].end)
        };
        let mut places: Vec<_> = self.0.iter().map(|term| fold(term)).filter_map(place).collect();
        places.sort_by_key(|place| place.start);
        places
    }
}
