//! Rules about the order of tool calls.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ToolNames;
use super::finding::{Finding, quoted};
use crate::text::fits;

/// Twice the longest common subsequence over the sum of the lengths: 1 for equal sequences.
pub fn sequence_similarity<T: PartialEq>(a: &[T], b: &[T]) -> f64 {
    if a.is_empty() && b.is_empty() {
        return 1.0;
    }
    let mut row = vec![0_usize; b.len() + 1];
    for x in a {
        let mut diagonal = 0;
        for (j, y) in b.iter().enumerate() {
            let above = row[j + 1];
            row[j + 1] = if x == y { diagonal + 1 } else { above.max(row[j]) };
            diagonal = above;
        }
    }
    2.0 * row[b.len()] as f64 / (a.len() + b.len()) as f64
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MatchMode {
    /// The baseline's calls, in its order.
    Strict,
    /// The baseline's tools and no others.
    Unordered,
    /// At least the baseline's tools.
    #[default]
    Subset,
    /// No tool that the baseline did not call.
    Superset,
}

impl MatchMode {
    pub(super) fn check(self, called: &[&str], baseline: &[&str]) -> Finding {
        let (now, before) = (BTreeSet::from_iter(called), BTreeSet::from_iter(baseline));
        let holds = match self {
            Self::Strict => called == baseline,
            Self::Unordered => now == before,
            Self::Subset => before.is_subset(&now),
            Self::Superset => now.is_subset(&before),
        };
        Finding::of(holds, || {
            format!("called {}; the baseline called {}", quoted(called), quoted(baseline))
        })
    }
}

/// Written `FIRST before THEN`: no call of the second tool comes before a call of the first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct OrderRule {
    pub first: String,
    pub then: String,
}

impl OrderRule {
    pub(super) fn check(&self, called: &[&str], tools: &ToolNames<'_>) -> Finding {
        let typos = Finding::all([&self.first, &self.then].map(|name| tools.finding(name)));
        let mut before_first = called.iter().take_while(|tool| !fits(&self.first, tool));
        match before_first.find(|tool| fits(&self.then, tool)) {
            Some(tool) if typos == Finding::Holds => Finding::Broken(format!(
                "called \"{tool}\" with no earlier call of \"{}\"",
                self.first
            )),
            _ => typos,
        }
    }
}

impl TryFrom<String> for OrderRule {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.split_whitespace().collect::<Vec<_>>()[..] {
            [first, "before", then] if first != then => {
                Ok(Self { first: first.into(), then: then.into() })
            }
            _ => Err("an order rule names two tools, as in `verify_identity before refund`"),
        }
    }
}

impl From<OrderRule> for String {
    fn from(rule: OrderRule) -> Self {
        format!("{} before {}", rule.first, rule.then)
    }
}
