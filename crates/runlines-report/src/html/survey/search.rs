//! Full-text search. It reads the journal itself, so it needs no index, finds parts of words in
//! any script, and is never behind a live run.

use std::io;
use std::time::{Duration, Instant};

use runlines_core::text::excerpt;
use runlines_engine::run::StoredRun;
use runlines_engine::trial::TrialRecord;
use serde_json::{Value, json};

use super::{Filter, Row, Survey};
use crate::html::prose::{Highlight, marked};
use crate::html::talk::{Letters, tool_line};

const HITS_ON_A_PAGE: usize = 50;
const TIME_FOR_A_PAGE: Duration = Duration::from_secs(3);
const MOST_TERMS: usize = 12;
/// In bytes, before and after a hit.
const CONTEXT: [usize; 2] = [70, 160];

impl Filter {
    /// Its words in lower case. Those between double quotes are one term.
    pub fn terms(&self) -> Vec<String> {
        let query = self.q.to_lowercase();
        let terms = query.split('"').enumerate().flat_map(|(place, part)| match place % 2 {
            0 => part.split_whitespace().collect(),
            _ => vec![part],
        });
        let terms = terms.map(|term| excerpt(term, usize::MAX)).filter(|term| !term.is_empty());
        terms.take(MOST_TERMS).collect()
    }
}

impl Survey {
    /// The trials that contain every term. `next` is where the search goes on, if it stopped early.
    pub fn search(&self, run: &StoredRun, filter: &Filter) -> io::Result<Value> {
        let (terms, started) = (filter.terms(), Instant::now());
        let trials = self.rows_in(filter).flat_map(|row| row.trials.iter().map(move |t| (row, t)));
        let (mut hits, mut next) = (Vec::new(), None);
        for (place, (row, (id, mark))) in trials.enumerate().skip(filter.from) {
            if hits.len() == HITS_ON_A_PAGE || started.elapsed() > TIME_FOR_A_PAGE {
                next = Some(place);
                break;
            }
            if let Some((place, html)) = hit(row, &run.record(*id)?, &terms) {
                hits.push(json!({"trial": id, "mark": mark, "case": row.case.id, "place": place, "html": html}));
            }
        }
        Ok(json!({"hits": hits, "next": next}))
    }
}

/// Where the first term stands, and the words around it.
fn hit(row: &Row, record: &TrialRecord, terms: &[String]) -> Option<(&'static str, String)> {
    let texts = texts_of(row, record);
    let lowered: Vec<_> = texts.iter().map(|(_, text)| text.to_lowercase()).collect();
    let places = terms.iter().map(|term| lowered.iter().position(|text| text.contains(term)));
    let (place, text) = &texts[*places.collect::<Option<Vec<_>>>()?.first()?];
    let letters = Letters::of(text);
    let ranges = terms.iter().filter_map(|term| letters.find(term));
    let mut marks: Vec<_> =
        ranges.map(|range| Highlight { range, class: "found", id: None }).collect();
    let first = marks.first().map_or(0..0, |mark| mark.range.clone());
    let start = text.floor_char_boundary(first.start.saturating_sub(CONTEXT[0]));
    let end = text.floor_char_boundary(first.end + CONTEXT[1]);
    let dots = |is_cut| if is_cut { "…" } else { "" };
    let html = marked(&text[start..end], start..end, &mut marks);
    Some((place, format!("{}{html}{}", dots(start > 0), dots(end < text.len()))))
}

fn texts_of(row: &Row, record: &TrialRecord) -> Vec<(&'static str, String)> {
    let mut texts = Vec::new();
    let mut add = |place, text: &str| texts.push((place, excerpt(text, usize::MAX)));
    for exchange in &record.exchanges {
        add("User", &exchange.user.text());
        if let Some(answer) = &exchange.answer {
            answer.trace.tool_calls().for_each(|call| add("Tool call", &tool_line(call)));
            add("Agent", &answer.message.text());
        }
        exchange.observation.iter().for_each(|(seen, _)| add("Observer", &seen.feedback));
    }
    for result in record.results.iter().filter(|result| !result.message.is_empty()) {
        let reason = result.details.reason().unwrap_or_default();
        add("Check", &format!("{}: {} {reason}", result.name(), result.message));
    }
    record.verdict.iter().flat_map(|v| &v.error).for_each(|error| add("Error", &error.to_string()));
    let goal = row.case.brief.as_ref().map_or("", |brief| &brief.goal);
    add("Case", &format!("{} {} {goal}", row.case.id, row.case.description));
    texts
}
