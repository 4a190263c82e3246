//! Finding in a conversation the words that a check is about.

use std::ops::Range;

use runlines_core::checks::{CheckResult, Status};
use runlines_core::fold::fold_quotation;
use runlines_core::text::text_of;
use runlines_core::trace::ToolUse;
use runlines_engine::trial::TrialRecord;

use crate::html::prose::Highlight;

/// What a judge's transcript puts before a line, and what stands for words left out.
const BREAKS: [&str; 5] = ["AGENT TOOL CALL:", "AGENT:", "USER:", "...", "…"];

/// A text's place in a conversation: its exchange from 0, and for a tool its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spot {
    User(usize),
    Tool(usize, usize),
    Agent(usize),
}

/// A text without the spacing, case and marks that a quote may change.
pub(in crate::html) struct Letters {
    plain: String,
    /// For each byte of `plain`, its character in the source.
    sources: Vec<Range<usize>>,
}

#[derive(Default)]
pub(super) struct Evidence {
    texts: Vec<(Spot, Letters)>,
    /// With the number of the check, from 1, or `None` for a search term.
    found: Vec<(Spot, Option<usize>, Highlight)>,
}

impl Letters {
    pub(in crate::html) fn of(text: &str) -> Self {
        let (mut plain, mut sources) = (String::new(), Vec::new());
        for (start, letter) in text.char_indices() {
            plain += &fold_quotation(letter.encode_utf8(&mut [0; 4]));
            sources.resize(plain.len(), start..start + letter.len_utf8());
        }
        Self { plain, sources }
    }

    pub(in crate::html) fn find(&self, words: &str) -> Option<Range<usize>> {
        let wanted = Self::of(words).plain;
        let start = self.plain.find(&wanted).filter(|_| !wanted.is_empty())?;
        Some(self.sources[start].start..self.sources[start + wanted.len() - 1].end)
    }
}

/// A call as a judge read it.
pub(in crate::html) fn tool_line(call: &ToolUse) -> String {
    let arguments = if call.arguments.is_null() { String::new() } else { text_of(&call.arguments) };
    match &call.error {
        Some(error) => format!("{}({arguments}) failed: {error}", call.tool_name),
        None if call.result.is_null() => format!("{}({arguments})", call.tool_name),
        None => format!("{}({arguments}) returned: {}", call.tool_name, text_of(&call.result)),
    }
}

impl Evidence {
    /// The id of a check's first mark is `anchor`, `-q` and its number.
    pub(super) fn of(
        record: &TrialRecord,
        results: &[&CheckResult],
        terms: &[String],
        anchor: &str,
    ) -> Self {
        let mut evidence = Self::default();
        if terms.is_empty() && results.iter().all(|result| pieces_of(result).is_empty()) {
            return evidence;
        }
        evidence.texts = texts_of(record);
        for (number, result) in (1..).zip(results) {
            evidence.add_check(number, result, format!("{anchor}-q{number}"));
        }
        for (spot, letters) in &evidence.texts {
            let ranges = terms.iter().filter_map(|term| letters.find(term));
            let marks = ranges.map(|range| Highlight { range, class: "found", id: None });
            evidence.found.extend(marks.map(|mark| (*spot, None, mark)));
        }
        evidence
    }

    fn add_check(&mut self, number: usize, result: &CheckResult, id: String) {
        let class = if result.status == Status::Pass { "pass" } else { "fail" };
        let (mut id, mut last) = (Some(id), None);
        let may_hold = |spot: &Spot| match (result.check.as_str(), spot) {
            ("forbidden_tools", spot) => matches!(spot, Spot::Tool(..)),
            ("not_in_answer", Spot::Agent(turn)) => {
                result.reply.is_none_or(|n| n as usize == turn + 1)
            }
            (check, _) => check != "not_in_answer",
        };
        for piece in pieces_of(result) {
            let is_name = result.check == "forbidden_tools";
            let texts = last.into_iter().chain(&self.texts).filter(|(spot, _)| may_hold(spot));
            let mut places = texts.filter_map(|text| Some((text, text.1.find(&piece)?)));
            if let Some((text, range)) = places.find(|(_, range)| !is_name || range.start == 0) {
                self.found.push((text.0, Some(number), Highlight { range, class, id: id.take() }));
                last = Some(text);
            }
        }
    }

    pub(super) fn highlights(&self, spot: Spot) -> Vec<Highlight> {
        self.found.iter().filter(|found| found.0 == spot).map(|found| found.2.clone()).collect()
    }

    /// The checks whose evidence begins at `spot`.
    pub(super) fn checks_at(&self, spot: Spot) -> Vec<usize> {
        let first = self.found.iter().filter(|found| found.0 == spot && found.2.id.is_some());
        first.filter_map(|found| found.1).collect()
    }

    pub(super) fn shows(&self, number: usize) -> bool {
        self.found.iter().any(|found| found.1 == Some(number))
    }
}

/// The agent's words come first, since a quote is mostly of those.
fn texts_of(record: &TrialRecord) -> Vec<(Spot, Letters)> {
    let (mut texts, mut others) = (Vec::new(), Vec::new());
    for (turn, exchange) in record.exchanges.iter().enumerate() {
        others.push((Spot::User(turn), Letters::of(&exchange.user.text())));
        if let Some(answer) = &exchange.answer {
            texts.push((Spot::Agent(turn), Letters::of(&answer.message.text())));
            let calls = answer.trace.tool_calls().map(|call| Letters::of(&tool_line(call)));
            others.extend(calls.enumerate().map(|(call, line)| (Spot::Tool(turn, call), line)));
        }
    }
    texts.extend(others);
    texts
}

fn pieces_of(result: &CheckResult) -> Vec<String> {
    match (result.check.as_str(), result.details.quote()) {
        (_, Some(quote)) if !result.details.is_misquoted() => {
            let lines = BREAKS.iter().fold(quote.to_owned(), |text, cut| text.replace(cut, "\n"));
            lines.lines().map(|piece| piece.trim().trim_end_matches('.').to_owned()).collect()
        }
        ("forbidden_tools", _) => result.violations.iter().map(|tool| format!("{tool}(")).collect(),
        ("not_in_answer", _) => result.violations.clone(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_found_despite_their_form_and_mapped_to_the_source() {
        let text = "İyi. It’s **$49** a\n month";
        let found = |words| Letters::of(text).find(words).map(|range| &text[range]);
        assert_eq!(found("\"it's $49 a month\""), Some("It’s **$49** a\n month"));
        assert_eq!(found("İyi"), Some("İyi"));
        assert_eq!([found("$4.9"), found(" ")], [None, None]);
    }
}
