//! The grid of cases, filtered and in pages.

use std::borrow::Cow;
use std::collections::BTreeSet;

use runlines_core::text::text_of;
use runlines_engine::run::RuleState;
use runlines_engine::trial::TrialId;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Mark, Row, Survey};
use crate::html::in_url;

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
    /// Only the trials that showed `state` about this rule; by default, those that broke it.
    pub rule: String,
    pub state: Option<RuleState>,
    /// Words to search for.
    pub q: String,
    /// How many cases come before this page; in a search or for one case, how many trials.
    pub from: usize,
}

impl Filter {
    /// As the end of an address, so that a link can lead back to the same list.
    pub fn in_url(&self) -> String {
        let keys = json!(self);
        let keys = keys.as_object().into_iter().flatten();
        let set = keys.filter(|(_, value)| !value.is_null() && **value != "" && **value != 0);
        let pairs = set.map(|(key, value)| format!("{key}={}", in_url(&text_of(value))));
        Vec::from_iter(pairs).join("&")
    }

    /// Where this page and its neighbours begin, with `step` of `total` items on each.
    pub(super) fn paging(&self, total: usize, step: usize) -> Value {
        let end = total.min(self.from.saturating_add(step));
        json!({
            "total": total,
            "end": end,
            "previous": (self.from > 0).then(|| self.from.saturating_sub(step)),
            "next": (end < total).then_some(end),
        })
    }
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
            (
                page.map(|row| self.narrowed(row, filter).view(0..marks)).collect(),
                total,
                ROWS_ON_A_PAGE,
            )
        } else {
            let row = rows.next().map(|row| self.narrowed(row, filter));
            let places = from..from.saturating_add(MARKS_ON_A_PAGE);
            let total = row.as_ref().map_or(0, |row| row.trials.len());
            (Vec::from_iter(row.map(|row| row.view(places))), total, MARKS_ON_A_PAGE)
        };
        let mut page = filter.paging(total, step);
        page["rows"] = shown.into();
        page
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
        let Filter { show, tag, case, cause, rule, .. } = filter;
        self.rows.iter().filter(move |row| {
            row.is_in(show)
                && (tag.is_empty() || row.case.tags.contains(tag))
                && (case.is_empty() || row.case.id.0 == *case)
                && ((cause.is_empty() && rule.is_empty())
                    || row.trials.iter().any(|(id, _)| self.passes(filter, *id)))
        })
    }

    /// Whether a trial passes the parts of `filter` that are about trials.
    pub(super) fn passes(&self, Filter { cause, rule, state, .. }: &Filter, id: TrialId) -> bool {
        (cause.is_empty() || self.all.causes.has(cause, id))
            && (rule.is_empty() || self.all.rules.has(rule, state.unwrap_or(RuleState::Broken), id))
    }

    /// Under a rule, a row has only the trials that the filter is about.
    fn narrowed<'a>(&self, row: &'a Row, filter: &Filter) -> Cow<'a, Row> {
        let mut row = Cow::Borrowed(row);
        if !filter.rule.is_empty() {
            row.to_mut().trials.retain(|(id, _)| self.passes(filter, *id));
        }
        row
    }
}
