//! From what a rule found to its status.

use serde_json::Value;

use super::details::Details;
use super::result::{CheckResult, Layer, Status};
use crate::Coverage;
use crate::fold::FoldedText;
use crate::text::excerpt;
use crate::trace::Trace;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Finding {
    Passed,
    Broken(String),
    Undecided(String),
    Inapplicable(String),
}

impl Finding {
    pub(crate) fn of(passes: bool, why_not: impl FnOnce() -> String) -> Self {
        if passes { Self::Passed } else { Self::Broken(why_not()) }
    }

    /// Several findings as one: the broken ones, else the undecided ones.
    pub(crate) fn all(findings: impl IntoIterator<Item = Self>) -> Self {
        let (mut broken, mut undecided) = (Vec::new(), Vec::new());
        for finding in findings {
            match finding {
                Self::Broken(why) => broken.push(why),
                Self::Undecided(why) => undecided.push(why),
                Self::Passed | Self::Inapplicable(_) => {}
            }
        }
        let line = |mut reasons: Vec<String>| {
            reasons.dedup();
            excerpt(&reasons.join("; "), 1000)
        };
        match (broken.is_empty(), undecided.is_empty()) {
            (false, _) => Self::Broken(line(broken)),
            (true, false) => Self::Undecided(line(undecided)),
            (true, true) => Self::Passed,
        }
    }

    /// For a rule that unseen evidence could break or mend.
    pub(crate) fn if_seen(self, seen: Seen<'_>) -> Self {
        seen.gap().unwrap_or(self)
    }

    /// For a rule about absence, which unseen evidence could break but never mend.
    pub(crate) fn passed_if_seen(self, seen: Seen<'_>) -> Self {
        if matches!(self, Self::Broken(_)) { self } else { self.if_seen(seen) }
    }

    /// For a rule about presence, which unseen evidence could mend but never break.
    pub(crate) fn broken_if_seen(self, seen: Seen<'_>) -> Self {
        if self == Self::Passed { self } else { self.if_seen(seen) }
    }

    /// With the values that users see under `details`.
    pub(crate) fn with(self, measured: Value) -> CheckOutput {
        let details = if measured.is_null() { Details::None } else { Details::Measured(measured) };
        CheckOutput { details, ..self.into() }
    }
}

/// All that a check says. The fields are those of a [`CheckResult`].
pub(crate) struct CheckOutput {
    pub finding: Finding,
    pub details: Details,
    pub reply: Option<u32>,
    pub violations: Vec<String>,
    pub missing: Vec<String>,
    pub may_hide_violation: bool,
    pub unreached: bool,
}

impl From<Finding> for CheckOutput {
    fn from(finding: Finding) -> Self {
        let (details, reply, violations, missing, may_hide_violation, unreached) =
            Default::default();
        Self { finding, details, reply, violations, missing, may_hide_violation, unreached }
    }
}

impl CheckOutput {
    pub(crate) fn result(self, layer: Layer, check: &str, is_hard: bool) -> CheckResult {
        let Self { finding, details, reply, violations, missing, may_hide_violation, unreached } =
            self;
        let (status, message) = match finding {
            Finding::Passed => (Status::Pass, String::new()),
            Finding::Broken(why) if is_hard => (Status::Fail, why),
            Finding::Broken(why) => (Status::Warn, why),
            Finding::Undecided(why) if is_hard => (Status::Error, why),
            Finding::Undecided(why) => (Status::Unobserved, why),
            Finding::Inapplicable(why) => (Status::Skip, why),
        };
        let unreached = unreached && status == Status::Pass;
        let result = CheckResult::new(layer, check, status, message);
        CheckResult { details, reply, violations, missing, may_hide_violation, unreached, ..result }
    }
}

impl Coverage {
    /// Why a check of the words cannot be decided, unless all were seen.
    pub fn why_words_undecided(&self) -> Option<String> {
        Seen { what: "words", why_partial: self.words.why_partial() }.why_undecided()
    }

    pub fn why_tool_calls_undecided(&self) -> Option<String> {
        Seen { what: "tool calls", why_partial: self.tool_calls.why_partial() }.why_undecided()
    }
}

/// Whether all of something was seen.
#[derive(Clone, Copy)]
pub(crate) struct Seen<'a> {
    what: &'static str,
    why_partial: Option<&'a str>,
}

impl<'a> Seen<'a> {
    pub(crate) fn words(trace: &'a Trace) -> Self {
        Self { what: "words", why_partial: trace.coverage.words.why_partial() }
    }

    pub(crate) fn tool_calls(trace: &'a Trace) -> Self {
        Self { what: "tool calls", why_partial: trace.coverage.tool_calls.why_partial() }
    }

    pub(crate) fn is_complete(self) -> bool {
        self.why_partial.is_none()
    }

    /// Why a rule cannot be decided, unless all was seen.
    pub(crate) fn gap(self) -> Option<Finding> {
        self.why_undecided().map(Finding::Undecided)
    }

    pub(crate) fn why_undecided(self) -> Option<String> {
        let why = self.why_partial?;
        Some(format!("the target's {} were not observed, because {why}", self.what))
    }
}

pub(crate) fn owned<T: AsRef<str>>(terms: impl IntoIterator<Item = T>) -> Vec<String> {
    terms.into_iter().map(|term| term.as_ref().to_owned()).collect()
}

/// `"a", "b"`, cut to a line.
pub(crate) fn quoted<T: AsRef<str>>(terms: impl IntoIterator<Item = T>) -> String {
    let terms: Vec<_> =
        terms.into_iter().map(|term| format!("\"{}\"", excerpt(term.as_ref(), 80))).collect();
    if terms.is_empty() { "none".into() } else { excerpt(&terms.join(", "), 300) }
}

pub(crate) fn rounded(ratio: f64) -> f64 {
    (ratio * 1000.0).round_ties_even() / 1000.0
}

/// The terms that a text contains, and those that it lacks.
pub(crate) fn found_and_missing<'a>(
    terms: impl IntoIterator<Item = &'a String>,
    text: &str,
) -> (Vec<&'a String>, Vec<&'a String>) {
    let text = FoldedText::new(text);
    terms.into_iter().partition(|term| text.contains(term))
}
