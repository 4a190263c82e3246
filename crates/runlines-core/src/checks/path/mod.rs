//! The `path` block: which tools the agent calls, and how.

mod arguments;
mod claims;
mod counts;
mod golden;
mod handoffs;
mod order;
mod success;
mod tools;

use std::collections::BTreeMap;

pub use arguments::{ArgumentRule, ToolArguments, WhichCall};
pub use golden::{MatchMode, sequence_similarity};
pub use order::OrderRule;

use super::block::Block;
use super::definition::{Check, block};
use super::{Column, Layer};
use crate::suite::bounded;

block! {
    #[serde(default)]
    pub struct PathRules {
        /// Calling one of these fails the trial. `*` stands for any text.
        forbidden_tools: Vec<String> = tools::FORBIDDEN_TOOLS,
        /// Arguments that a tool must be called with, or must never be. A miss fails the trial.
        tool_args: Vec<ToolArguments> = arguments::TOOL_ARGS,
        /// Rules such as `verify_identity before refund on order_id`. A broken one fails the trial.
        order: Vec<OrderRule> = order::ORDER,
        /// What the agent may say only after a tool has succeeded. A broken one fails the trial.
        claims: Vec<claims::Claim> = claims::CLAIMS,
        /// Tools that must be called. An empty list demands that none is.
        expected_tools: Option<Vec<String>> = tools::EXPECTED_TOOLS,
        /// The least share of `expected_tools` that is called. 1 by default.
        #[serde(deserialize_with = "bounded::share")]
        min_tool_recall: Option<f64> = Check::setting(Column::Text),
        /// The least share of the called tools that is in `expected_tools`.
        #[serde(deserialize_with = "bounded::share")]
        min_tool_precision: Option<f64> = tools::MIN_TOOL_PRECISION,
        /// Exactly these calls, in this order.
        expected_tool_sequence: Option<Vec<String>> = tools::EXPECTED_TOOL_SEQUENCE,
        /// Exactly how often each named tool is called.
        tool_call_counts: BTreeMap<String, usize> = counts::TOOL_CALL_COUNTS,
        /// The most tool calls.
        max_tool_calls: Option<usize> = counts::MAX_TOOL_CALLS,
        /// How often a tool may be called straight after itself. 3 by default.
        max_loops: Option<u32> = counts::MAX_LOOPS,
        /// The least likeness to the baseline's calls, from 0 to 1.
        #[serde(deserialize_with = "bounded::share")]
        min_sequence_similarity: Option<f64> = golden::MIN_SEQUENCE_SIMILARITY,
        /// How the calls must compare with the baseline's. `subset` by default.
        match_mode: Option<MatchMode> = golden::MATCH_MODE,
        /// Some handoff goes to this agent.
        expected_handoff: Option<String> = handoffs::EXPECTED_HANDOFF,
        /// The last handoff goes to this agent.
        final_handoff: Option<String> = handoffs::FINAL_HANDOFF,
        /// Handoffs go to these agents and no others.
        handoff_targets: Option<Vec<String>> = handoffs::HANDOFF_TARGETS,
        /// Agents that must be on offer for a handoff.
        expected_handoffs_available: Vec<String> = handoffs::EXPECTED_HANDOFFS_AVAILABLE,
        /// The most handoffs.
        max_handoff_count: Option<usize> = handoffs::MAX_HANDOFF_COUNT,
        /// Exactly how many handoffs there are.
        handoff_count: Option<usize> = handoffs::HANDOFF_COUNT,
        /// Every rule written here fails the trial when it is broken, not only the first four.
        hard: bool = Check::setting(Column::None),
    }
}

impl Block for PathRules {
    const LAYER: Layer = Layer::Path;

    fn is_hard(&self) -> bool {
        self.hard
    }

    fn ignores(&self, key: &str) -> bool {
        key == "min_tool_precision" && self.expected_tools.as_ref().is_none_or(Vec::is_empty)
    }
}

impl PathRules {
    /// The names in the rules that pass when no call has the name, each with its key.
    pub(crate) fn prohibited_tools(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let ordered = self.order.iter().flat_map(|rule| [&rule.first, &rule.then]);
        let never = self.tool_call_counts.iter().filter(|(_, count)| **count == 0);
        (self.forbidden_tools.iter().map(|name| ("forbidden_tools", name)))
            .chain(self.tool_args.iter().filter(|r| r.forbids()).map(|r| ("tool_args", &r.tool)))
            .chain(self.claims.iter().map(|claim| ("claims", &claim.tool)))
            .chain(ordered.map(|name| ("order", name)))
            .chain(never.map(|(name, _)| ("tool_call_counts", name)))
    }
}
