//! Replies made up from a case's own expectations.

use serde_json::{Map, Value, json};

use super::{Checks, Correctness, PathRules};
use crate::trace::{LlmCall, Recording, Span, ToolUse, Trace};

const LABEL: &str = "[mock]";

pub(super) fn reply(checks: &Checks, query: &str, with_terms: bool) -> Recording {
    let correctness = checks.correctness.as_deref().filter(|_| with_terms);
    let answer = correctness.map_or_else(|| LABEL.to_owned(), answer);
    let most_calls = checks.cost.as_ref().and_then(|cost| cost.max_llm_calls);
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
        tool_calls: checks.path.as_ref().map_or_else(Vec::new, |path| tool_calls(path, query)),
        llm_calls: vec![call; if most_calls == Some(1) { 1 } else { 2 }],
        ..Span::default()
    };
    Recording {
        answer,
        trace: Trace { total_duration_ms: Some(0.0), ..Trace::observed(vec![span]) },
    }
}

fn answer(rules: &Correctness) -> String {
    let exact_case = rules.answer_rules.iter();
    let terms = (rules.expected_in_answer.iter().chain(rules.any_expected_in_answer.first()))
        .chain(exact_case.flat_map(|rule| rule.contains.iter().chain(rule.contains_any.first())));
    let listed = || terms.fold(LABEL.to_owned(), |answer, term| answer + " " + term);
    rules.exact_match.clone().unwrap_or_else(listed)
}

fn tool_calls(rules: &PathRules, query: &str) -> Vec<ToolUse> {
    let listed = rules.expected_tool_sequence.as_ref().or(rules.expected_tools.as_ref());
    let mut tools: Vec<&String> = listed.into_iter().flatten().collect();
    for rule in &rules.tool_args {
        if !tools.contains(&&rule.tool) {
            tools.push(&rule.tool);
        }
    }
    for rule in &rules.order {
        let earliest = tools.iter().position(|tool| **tool == rule.then || **tool == rule.first);
        if let Some(index) = earliest.filter(|index| *tools[*index] == rule.then) {
            tools.retain(|tool| **tool != rule.first);
            tools.insert(index, &rule.first);
        }
    }
    let call = |tool: &String| ToolUse {
        tool_name: tool.clone(),
        arguments: arguments(rules, tool, query),
        result: LABEL.into(),
        ..ToolUse::default()
    };
    tools.into_iter().map(call).collect()
}

fn arguments(rules: &PathRules, tool: &str, query: &str) -> Value {
    let mut arguments = Map::from_iter([("query".to_owned(), query.into())]);
    for (name, rule) in rules.tool_args.iter().filter(|r| r.tool == tool).flat_map(|r| &r.args) {
        arguments.insert(name.clone(), rule.equals.clone().unwrap_or_else(|| json!(rule.contains)));
    }
    arguments.into()
}
