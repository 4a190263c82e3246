//! From what a rule found to its status.

use serde_json::Value;

use super::evidence::Seen;
use super::{CheckResult, Layer, Status};
use crate::fold::FoldedText;
use crate::text::excerpt;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Finding {
    Holds,
    Broken(String),
    Undecided(String),
    Inapplicable(String),
}

impl Finding {
    pub(super) fn of(holds: bool, why_not: impl FnOnce() -> String) -> Self {
        if holds { Self::Holds } else { Self::Broken(why_not()) }
    }

    /// Several findings as one: the broken ones, else the undecided ones.
    pub(super) fn all(findings: impl IntoIterator<Item = Self>) -> Self {
        let (mut broken, mut undecided) = (Vec::new(), Vec::new());
        for finding in findings {
            match finding {
                Self::Broken(why) => broken.push(why),
                Self::Undecided(why) => undecided.push(why),
                Self::Holds | Self::Inapplicable(_) => {}
            }
        }
        let line = |mut reasons: Vec<String>| {
            reasons.dedup();
            excerpt(&reasons.join("; "), 1000)
        };
        match (broken.is_empty(), undecided.is_empty()) {
            (false, _) => Self::Broken(line(broken)),
            (true, false) => Self::Undecided(line(undecided)),
            (true, true) => Self::Holds,
        }
    }

    /// For a rule that unseen evidence could break or mend.
    pub(super) fn if_seen(self, seen: Seen<'_>) -> Self {
        seen.gap().unwrap_or(self)
    }

    /// For a rule about absence, which unseen evidence could break but never mend.
    pub(super) fn holds_if_seen(self, seen: Seen<'_>) -> Self {
        if matches!(self, Self::Broken(_)) { self } else { self.if_seen(seen) }
    }

    /// For a rule about presence, which unseen evidence could mend but never break.
    pub(super) fn broken_if_seen(self, seen: Seen<'_>) -> Self {
        if self == Self::Holds { self } else { self.if_seen(seen) }
    }
}

/// Whether a broken rule fails the trial, and where it is reported.
#[derive(Clone, Copy)]
pub(super) struct Weight {
    pub layer: Layer,
    pub hard: bool,
}

impl Weight {
    pub(super) fn hard(layer: Layer) -> Self {
        Self { layer, hard: true }
    }

    pub(super) fn soft(layer: Layer) -> Self {
        Self { layer, hard: false }
    }

    pub(super) fn result(self, check: &str, finding: Finding, details: Value) -> CheckResult {
        let (status, message) = match finding {
            Finding::Holds => (Status::Pass, String::new()),
            Finding::Broken(why) if self.hard => (Status::Fail, why),
            Finding::Broken(why) => (Status::Warn, why),
            Finding::Undecided(why) if self.hard => (Status::Error, why),
            Finding::Undecided(why) => (Status::Unobserved, why),
            Finding::Inapplicable(why) => (Status::Skip, why),
        };
        CheckResult::new(self.layer, check, status, message).with_details(details)
    }
}

/// `"a", "b"`, cut to a line.
pub(super) fn quoted<T: AsRef<str>>(terms: impl IntoIterator<Item = T>) -> String {
    let terms: Vec<_> =
        terms.into_iter().map(|term| format!("\"{}\"", excerpt(term.as_ref(), 80))).collect();
    if terms.is_empty() { "none".into() } else { excerpt(&terms.join(", "), 300) }
}

pub(super) fn rounded(ratio: f64) -> f64 {
    (ratio * 1000.0).round_ties_even() / 1000.0
}

/// The terms that a text holds, and those that it lacks.
pub(super) fn found_and_missing<'a>(
    terms: impl IntoIterator<Item = &'a String>,
    text: &str,
) -> (Vec<&'a String>, Vec<&'a String>) {
    let text = FoldedText::new(text);
    terms.into_iter().partition(|term| text.contains(term))
}
