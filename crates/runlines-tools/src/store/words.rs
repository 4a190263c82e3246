//! Text as FTS5 indexes it, and queries as FTS5 reads them.

use std::collections::HashSet;

/// Parts two tokens and shows as nothing.
pub(crate) const GAP: char = '\u{200b}';
pub(crate) const MAX_TERMS: usize = 64;

/// Scripts that put no space between words: Thai, kana, Han and Hangul.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e01}'..='\u{e5b}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// Makes each character of an unspaced script a token, so that a phrase finds any substring.
pub(crate) fn indexed(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            c if is_unspaced(c) => spaced.extend([GAP, c, GAP]),
            c if c.is_control() && !c.is_whitespace() => spaced.push(' '),
            c => spaced.push(c),
        }
    }
    spaced
}

/// Each word of a query as a quoted phrase.
pub(crate) fn exact_terms(query: &str) -> Vec<String> {
    quoted(query.split_whitespace().map(str::to_owned))
}

/// The terms of a question, of which any may match. Unspaced text gives its pairs of characters.
pub(crate) fn loose_terms(query: &str) -> Vec<String> {
    let characters: Vec<char> = query.chars().collect();
    let same_word = |a: &char, b: &char| is_unspaced(*a) == is_unspaced(*b) && !b.is_whitespace();
    quoted(characters.chunk_by(same_word).flat_map(|word| {
        let width = if is_unspaced(word[0]) { word.len().min(2) } else { word.len() };
        word.windows(width).map(String::from_iter)
    }))
}

fn quoted(words: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    words
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()).to_owned())
        .filter(|word| !word.is_empty() && seen.insert(word.to_lowercase()))
        .map(|word| format!("\"{}\"", indexed(&word).replace('"', " ")))
        .take(MAX_TERMS)
        .collect()
}
