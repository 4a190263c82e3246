//! Replies made up from a case's own expectations.

use serde_json::{Map, Value};

use super::path::OrderRule;
use crate::trace::{LlmCall, Recording, Span, ToolUse, Trace};

const LABEL: &str = "[mock]";

/// What the checks ask of a reply. Each adds its part, in any order.
#[derive(Default)]
pub(crate) struct MockReply {
    /// Replaces the terms.
    pub whole_answer: Option<String>,
    /// The tools to call first, in this order.
    pub sequence: Vec<String>,
    pub has_one_model_call: bool,
    terms: Vec<String>,
    arguments: Vec<(String, Map<String, Value>)>,
    orders: Vec<OrderRule>,
}

impl MockReply {
    pub(crate) fn say(&mut self, terms: impl IntoIterator<Item = impl ToString>) {
        self.terms.extend(terms.into_iter().map(|term| term.to_string()));
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: impl Iterator<Item = (String, Value)>) {
        self.arguments.push((tool.into(), arguments.collect()));
    }

    pub(crate) fn keep_order(&mut self, rule: &OrderRule) {
        self.orders.push(rule.clone());
    }

    /// What it says so far.
    pub(crate) fn answer(&self) -> String {
        let listed = || self.terms.iter().fold(LABEL.to_owned(), |said, term| said + " " + term);
        self.whole_answer.clone().unwrap_or_else(listed)
    }

    pub(crate) fn into_recording(mut self, query: &str, with_terms: bool) -> Recording {
        let answer = if with_terms { self.answer() } else { LABEL.into() };
        self.tie_arguments();
        let call = LlmCall {
            model: "mock".into(),
            tokens_in: Some(100),
            tokens_out: Some(50),
            cost_usd: Some(0.0),
            duration_ms: Some(0.0),
        };
        let span = Span {
            name: "mock".into(),
            output_data: answer.clone().into(),
            tool_calls: self.tools().into_iter().map(|tool| self.tool_use(tool, query)).collect(),
            llm_calls: vec![call; if self.has_one_model_call { 1 } else { 2 }],
            ..Span::default()
        };
        Recording {
            answer,
            trace: Trace { total_duration_ms: Some(0.0), ..Trace::observed(vec![span]) },
        }
    }

    /// Gives both tools of an `order … on` the same value.
    fn tie_arguments(&mut self) {
        for OrderRule { first, then, on } in self.orders.clone() {
            let Some([of_first, of_then]) = on.filter(|_| self.tools().contains(&&then)) else {
                continue;
            };
            let given = |tool, name| self.tool_use(tool, "").arguments.get(name).cloned();
            let value = given(&then, &of_then).or(given(&first, &of_first)).unwrap_or(LABEL.into());
            self.call(&first, [(of_first, value.clone())].into_iter());
            self.call(&then, [(of_then, value)].into_iter());
        }
    }

    fn tools(&self) -> Vec<&String> {
        let mut tools = Vec::from_iter(&self.sequence);
        for (tool, _) in &self.arguments {
            if !tools.contains(&tool) {
                tools.push(tool);
            }
        }
        for OrderRule { first, then, .. } in &self.orders {
            let earliest = tools.iter().position(|tool| *tool == then || *tool == first);
            if let Some(index) = earliest.filter(|index| tools[*index] == then) {
                tools.retain(|tool| *tool != first);
                tools.insert(index, first);
            }
        }
        tools
    }

    fn tool_use(&self, tool: &str, query: &str) -> ToolUse {
        let mut arguments = Map::from_iter([("query".to_owned(), query.into())]);
        let given = self.arguments.iter().filter(|(name, _)| name == tool);
        arguments.extend(given.flat_map(|(_, given)| given.clone()));
        let (tool_name, arguments) = (tool.into(), arguments.into());
        ToolUse { tool_name, arguments, result: LABEL.into(), ..ToolUse::default() }
    }
}
