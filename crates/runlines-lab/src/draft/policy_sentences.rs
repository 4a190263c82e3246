//! A policy's text, as the sentences that it has.

use runlines_analysis::sentences::sentences;
use runlines_core::text::excerpt;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Sentence {
    pub text: String,
    /// Its heading, the lead-in of its list and the sentence before it.
    context: String,
}

/// Headings and lead-ins are no sentences, but the context of those below them.
pub fn policy_sentences(policy: &str) -> Vec<Sentence> {
    let (mut found, mut heading, mut lead_in) = (Vec::new(), String::new(), String::new());
    for (paragraph, is_item) in paragraphs(policy) {
        if let Some(title) = paragraph.strip_prefix('#') {
            (heading, lead_in) = (title.trim_matches(['#', ' ']).into(), String::new());
            continue;
        }
        if !is_item {
            lead_in.clear();
        }
        let mut before = String::new();
        for text in whole_sentences(&paragraph) {
            let context = [&heading, &lead_in, &before].map(|part| excerpt(part, 300));
            let context = Vec::from_iter(context.into_iter().filter(|part| !part.is_empty()));
            before.clone_from(&text);
            match text.ends_with(':') && paragraph.ends_with(&text) {
                true => lead_in = text,
                false => found.push(Sentence { text, context: context.join(" / ") }),
            }
        }
    }
    found
}

/// Each on one line, and with whether it is an item of a list or a row of a table.
fn paragraphs(policy: &str) -> Vec<(String, bool)> {
    let (mut found, mut is_open) = (Vec::<(String, bool)>::new(), false);
    for line in policy.lines().flat_map(|line| line.split('\r')).map(str::trim) {
        let item = without_marker(line).or(line.starts_with('|').then_some(line));
        let text = Vec::from_iter(item.unwrap_or(line).split_whitespace()).join(" ");
        let has_words = text.contains(char::is_alphanumeric);
        match found.last_mut() {
            _ if !has_words => {}
            Some((last, _)) if is_open && item.is_none() && !text.starts_with('#') => {
                last.extend([" ", &text]);
            }
            _ => found.push((text, item.is_some())),
        }
        is_open = has_words && !line.starts_with(['#', '|']);
    }
    found
}

fn without_marker(line: &str) -> Option<&str> {
    let (marker, rest) = line.split_once(char::is_whitespace)?;
    let number = marker.strip_suffix(['.', ')']).filter(|number| !number.is_empty());
    let is_number = number.is_some_and(|n| n.chars().all(|c| c.is_ascii_digit() || c == '.'));
    (is_number || ["-", "*", "+", "•"].contains(&marker)).then_some(rest)
}

/// The full stop of "e.g." ends no sentence.
fn whole_sentences(paragraph: &str) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    for piece in sentences(paragraph) {
        let is_abbreviation =
            |last: &str| ["e.g.", "i.e."].iter().any(|a| last.trim().ends_with(a));
        match found.last_mut() {
            Some(last) if piece.starts_with(char::is_lowercase) || is_abbreviation(last) => {
                *last += piece
            }
            _ => found.push(piece.into()),
        }
    }
    found.iter().map(|sentence| sentence.trim().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapped_lines_are_joined_and_an_item_keeps_its_heading_and_lead_in() {
        let policy = "# Refunds\nRefund at most\n$500, e.g. For shoes. Be kind.\n\nNever:\n1. Offer a\n   discount\n- Guess\n---\n";
        for policy in [policy.to_owned(), policy.replace('\n', "\r\n")] {
            let found = policy_sentences(&policy);
            let texts = Vec::from_iter(found.iter().map(|sentence| &sentence.text));
            assert_eq!(
                texts,
                ["Refund at most $500, e.g. For shoes.", "Be kind.", "Offer a discount", "Guess"]
            );
            assert_eq!(found[3].context, "Refunds / Never:");
        }
    }
}
