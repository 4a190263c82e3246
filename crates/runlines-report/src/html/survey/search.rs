//! Full-text search. It reads the journal itself, so it needs no index, finds parts of words in
//! any script, and is never behind a live run.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use runlines_core::fold::FoldedText;
use runlines_core::locked;
use runlines_core::text::excerpt;
use runlines_engine::run::StoredRun;
use runlines_engine::trial::{TrialId, TrialRecord};
use serde_json::{Value, json};

use super::{Filter, Mark, Row, Survey};
use crate::html::prose::{Highlight, marked};
use crate::html::talk::{Letters, tool_line};

const HITS_ON_A_PAGE: usize = 50;
/// What is not read by then is read when the page asks again.
const TIME_FOR_A_PAGE: Duration = Duration::from_millis(1500);
const KEPT_SEARCHES: usize = 8;
const MOST_TERMS: usize = 100;
/// In bytes, before and after a hit.
const CONTEXT: [usize; 2] = [70, 160];

/// The latest searches' terms, each with whether the trials read so far contain them.
#[derive(Default)]
pub(super) struct Searches(Mutex<VecDeque<(Vec<String>, Matches)>>);

type Matches = HashMap<TrialId, bool>;

impl Searches {
    /// What they know of these trials.
    pub(super) fn of_trials(&self, trials: &HashSet<TrialId>) -> Self {
        let mut searches = locked(&self.0).clone();
        searches.iter_mut().for_each(|(_, known)| known.retain(|id, _| trials.contains(id)));
        Self(searches.into())
    }
}

impl Filter {
    /// Its words. Those between double quotes, straight or curly, are one term.
    pub fn terms(&self) -> Vec<String> {
        let parts = self.q.split(['"', '“', '”', '„']).enumerate();
        let terms = parts.flat_map(|(place, part)| match place % 2 {
            0 => part.split_whitespace().collect(),
            _ => vec![part],
        });
        let terms = terms.map(|term| excerpt(term, usize::MAX)).filter(|term| !term.is_empty());
        terms.take(MOST_TERMS).collect()
    }
}

impl Survey {
    /// A page of the trials that contain every term, and the count of all. While `unread` is not
    /// 0, asking again finds more.
    pub fn search(&self, run: &StoredRun, filter: &Filter) -> io::Result<Value> {
        let (terms, mut searches) = (filter.terms(), locked(&self.searches.0));
        let earlier = searches.iter().position(|(known, _)| *known == terms);
        let (_, mut known) = earlier.and_then(|place| searches.remove(place)).unwrap_or_default();
        let trials = self.rows_in(filter).flat_map(|row| row.trials.iter().map(move |t| (row, t)));
        let trials =
            trials.filter(|(_, (id, mark))| *mark != Mark::Waiting && self.passes(filter, *id));
        let (mut found, mut unread, started) = (Vec::new(), 0, Instant::now());
        for (row, (id, mark)) in trials {
            if !known.contains_key(id) && started.elapsed() < TIME_FOR_A_PAGE {
                let texts = texts_of(row, &run.record(*id)?);
                known.insert(*id, place_of_first(&texts, &terms).is_some());
            }
            match known.get(id) {
                Some(true) => found.push((row, id, mark)),
                Some(false) => {}
                None => unread += 1,
            }
        }
        searches.push_front((terms.clone(), known));
        searches.truncate(KEPT_SEARCHES);
        drop(searches);
        let mut hits = Vec::new();
        for (row, id, mark) in found.iter().skip(filter.from).take(HITS_ON_A_PAGE) {
            if let Some((place, html)) = hit(&texts_of(row, &run.record(**id)?), &terms) {
                hits.push(json!({"trial": id, "mark": mark, "case": row.case.id, "place": place, "html": html}));
            }
        }
        let mut page = filter.paging(found.len(), HITS_ON_A_PAGE);
        (page["hits"], page["unread"]) = (hits.into(), unread.into());
        Ok(page)
    }
}

/// The text that has the first term, if every term is in some text. Terms are found as checks
/// find them: in any letter case and typography, and across Markdown's emphasis.
fn place_of_first(texts: &[(&str, String)], terms: &[String]) -> Option<usize> {
    let folded: Vec<_> = texts.iter().map(|(_, text)| FoldedText::new(text)).collect();
    let places = terms.iter().map(|term| folded.iter().position(|text| text.contains(term)));
    places.collect::<Option<Vec<_>>>()?.first().copied()
}

/// Where the first term stands, and the words around it.
fn hit(texts: &[(&'static str, String)], terms: &[String]) -> Option<(&'static str, String)> {
    let (place, text) = &texts[place_of_first(texts, terms)?];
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
    let mut add = |place, text: &str| texts.push((place, text.to_owned()));
    for exchange in &record.exchanges {
        add("User", &exchange.user.text());
        if let Some(answer) = &exchange.answer {
            answer.trace.tool_calls().for_each(|call| add("Tool call", &tool_line(call)));
            add("Agent", &answer.message.text());
            answer.trace.other_text.iter().for_each(|text| add("Agent", text));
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
