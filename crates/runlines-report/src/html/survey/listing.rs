//! The grid of cases, filtered and in pages.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Mark, Row, Survey};

const ROWS_ON_A_PAGE: usize = 60;
const MARKS_ON_A_PAGE: usize = 1200;
const OFFERED_TAGS: usize = 200;
const VIEWS: [&str; 6] = ["fail", "flaky", "error", "warn", "open", "pass"];

/// The query of a run's page. An empty value lets everything through.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Filter {
    pub show: String,
    pub tag: String,
    pub case: String,
    pub cause: String,
    /// Words to search for.
    pub q: String,
    /// How many cases come before this page; in a search or for one case, how many trials.
    pub from: usize,
}

impl Row {
    fn is_in(&self, view: &str) -> bool {
        let has = |wanted| self.trials.iter().any(|(_, mark)| *mark == wanted);
        match view {
            "" => true,
            "flaky" => self.tally().is_flaky(),
            "error" => has(Mark::Error),
            "warn" => has(Mark::Warn),
            "pass" => ["PASS", "WARN"].contains(&self.label),
            label => self.label.eq_ignore_ascii_case(label),
        }
    }

    pub(in crate::html) fn views(&self) -> Vec<&'static str> {
        VIEWS.into_iter().filter(|view| self.is_in(view)).collect()
    }
}

impl Survey {
    pub fn listing(&self, filter: &Filter) -> Value {
        let (from, mut rows) = (filter.from, self.rows_in(filter));
        let (shown, total, step): (Vec<_>, _, _) = if filter.case.is_empty() {
            let total = self.rows_in(filter).count();
            let marks = MARKS_ON_A_PAGE / total.clamp(1, ROWS_ON_A_PAGE);
            let page = rows.skip(from).take(ROWS_ON_A_PAGE);
            (page.map(|row| row.view(0..marks)).collect(), total, ROWS_ON_A_PAGE)
        } else {
            let (row, places) = (rows.next(), from..from.saturating_add(MARKS_ON_A_PAGE));
            let total = row.map_or(0, |row| row.trials.len());
            (Vec::from_iter(row.map(|row| row.view(places))), total, MARKS_ON_A_PAGE)
        };
        let end = total.min(from.saturating_add(step));
        json!({
            "rows": shown,
            "total": total,
            "end": end,
            "previous": (from > 0).then(|| from.saturating_sub(step)),
            "next": (end < total).then_some(end),
        })
    }

    /// What the cases can be filtered by.
    pub fn choices(&self) -> Value {
        let count = |view| (view, self.rows.iter().filter(|row| row.is_in(view)).count());
        let tags = BTreeSet::from_iter(self.rows.iter().flat_map(|row| &row.case.tags));
        json!({
            "all": self.rows.len(),
            "views": VIEWS.map(count),
            "tags": Vec::from_iter(tags.into_iter().take(OFFERED_TAGS)),
        })
    }

    pub(super) fn rows_in(&self, filter: &Filter) -> impl Iterator<Item = &Row> {
        let Filter { show, tag, case, cause, .. } = filter;
        self.rows.iter().filter(move |row| {
            row.is_in(show)
                && (tag.is_empty() || row.case.tags.contains(tag))
                && (case.is_empty() || row.case.id.0 == *case)
                && (cause.is_empty()
                    || row.trials.iter().any(|(id, _)| self.causes.has(cause, *id)))
        })
    }
}
