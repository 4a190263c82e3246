//! Rules about the arguments of tool calls.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::PathRules;
use crate::checks::definition::{Check, Decide};
use crate::checks::finding::{Finding, Seen, quoted};
use crate::checks::{CheckInfo, Column, Demand, FailureKind, Pattern, Reads};
use crate::compat::python_text;
use crate::is_default;
use crate::json::nested;
use crate::text::excerpt;
use crate::trace::Trace;

/// A tool must be called with these arguments. Those not named are ignored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolArguments {
    pub tool: String,
    /// By name; `a.b` reaches into an object. A plain value means `equals`.
    pub args: BTreeMap<String, ArgumentRule>,
    /// Which of the tool's calls must match.
    #[serde(default, skip_serializing_if = "is_default")]
    pub call: WhichCall,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WhichCall {
    #[default]
    Any,
    Every,
    First,
    Last,
}

/// With no key, the argument only has to be there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ArgumentRule {
    /// The whole value.
    #[serde(skip_serializing_if = "is_default")]
    pub equals: Option<Value>,
    /// Part of the value's text. Letter case counts.
    #[serde(skip_serializing_if = "is_default")]
    pub contains: Option<String>,
    /// A Python regular expression that is found in the value's text.
    #[serde(skip_serializing_if = "is_default")]
    pub regex: Option<Pattern>,
}

pub(super) const TOOL_ARGS: Check<PathRules> = Check {
    info: CheckInfo {
        demand: Demand::Mixed,
        reads: Reads::ToolCalls,
        failure: FailureKind::WrongTool,
        message_varies: false,
        column: Column::Json,
    },
    decide: Decide::Code(|block, evidence| {
        Some(Finding::all(block.tool_args.iter().map(|rule| rule.check(evidence.trace))).into())
    }),
    mock: |block, reply| {
        for ToolArguments { tool, args, .. } in &block.tool_args {
            let value = |rule: &ArgumentRule| rule.equals.clone().unwrap_or(json!(rule.contains));
            reply.call(tool, args.iter().map(|(name, rule)| (name.clone(), value(rule))));
        }
    },
};

impl ToolArguments {
    fn check(&self, trace: &Trace) -> Finding {
        let calls = trace.tool_calls().filter(|call| call.tool_name == self.tool);
        let mut findings: Vec<_> = calls.map(|call| self.check_call(&call.arguments)).collect();
        let undecided = findings.iter().position(|found| matches!(found, Finding::Undecided(_)));
        let finding = match (self.call, findings.len().checked_sub(1)) {
            (_, None) => Finding::Broken(format!("\"{}\" was not called", self.tool)),
            (WhichCall::Every, _) => {
                return Finding::all(findings).passed_if_seen(Seen::tool_calls(trace));
            }
            (WhichCall::First, _) => findings.swap_remove(0),
            (WhichCall::Last, Some(last)) => findings.swap_remove(last),
            (WhichCall::Any, _) if findings.contains(&Finding::Passed) => return Finding::Passed,
            (WhichCall::Any, Some(last)) => findings.swap_remove(undecided.unwrap_or(last)),
        };
        finding.if_seen(Seen::tool_calls(trace))
    }

    fn check_call(&self, arguments: &Value) -> Finding {
        Finding::all(self.args.iter().map(|(name, rule)| match nested(arguments, name) {
            Some(actual) => rule.check(actual, &format!("{}.{name}", self.tool)),
            None => Finding::Broken(format!("\"{}\" was called without \"{name}\"", self.tool)),
        }))
    }
}

impl ArgumentRule {
    fn check(&self, actual: &Value, name: &str) -> Finding {
        let text = python_text(actual);
        let shown = |value: &Value| excerpt(&value.to_string(), 80);
        let equals = self.equals.iter().map(|expected| {
            let why = || format!("{name} is {}, not {}", shown(actual), shown(expected));
            Finding::of(same(expected, actual), why)
        });
        let contains = self.contains.iter().map(|part| {
            let why = || format!("{name} is {}, which lacks {}", shown(actual), quoted([part]));
            Finding::of(text.contains(part), why)
        });
        let regex = self.regex.iter().map(|pattern| pattern.search(&text, name));
        Finding::all(equals.chain(contains).chain(regex))
    }
}

/// 5 equals 5.0, and so does an expected "5", since `vars` and table cells are always text.
fn same(expected: &Value, actual: &Value) -> bool {
    match (expected, actual) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::String(text), Value::Number(_) | Value::Bool(_)) => {
            text.parse().is_ok_and(|parsed: Value| !parsed.is_string() && same(&parsed, actual))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => expected == actual,
    }
}
