//! Rules about the arguments of tool calls.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::PathRules;
use crate::checks::correctness::only_number;
use crate::checks::definition::{Check, Decide};
use crate::checks::finding::{CheckOutput, Finding, Seen, quoted};
use crate::checks::{CheckInfo, Column, Demand, FailureKind, Pattern, Reads, ToolNames};
use crate::compat::python_text;
use crate::is_default;
use crate::json::{nested, values_at};
use crate::text::{excerpt, fits};
use crate::trace::{ToolUse, Trace};

/// A tool must be called with these arguments, or must never be. Those not named are ignored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolArguments {
    pub tool: String,
    /// By name; `a.b` reaches into an object. A plain value means `equals`.
    pub args: BTreeMap<String, ArgumentRule>,
    /// Which of the tool's calls must match. With `never`, one matching call breaks a prohibition.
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
    Never,
}

/// With no key, the argument only has to be there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ArgumentRule {
    /// The whole value.
    #[serde(skip_serializing_if = "is_default")]
    pub equals: Option<Value>,
    /// Part of the value's text. Letter case counts, except with `never`.
    #[serde(skip_serializing_if = "is_default")]
    pub contains: Option<String>,
    /// A Python regular expression that is found in the value's text.
    #[serde(skip_serializing_if = "is_default")]
    pub regex: Option<Pattern>,
    /// The value is a number greater than this.
    #[serde(skip_serializing_if = "is_default")]
    pub over: Option<f64>,
    /// The value is a number less than this.
    #[serde(skip_serializing_if = "is_default")]
    pub under: Option<f64>,
    /// The value is a number greater than or equal to this.
    #[serde(skip_serializing_if = "is_default")]
    pub at_least: Option<f64>,
    /// The value is a number less than or equal to this.
    #[serde(skip_serializing_if = "is_default")]
    pub at_most: Option<f64>,
}

pub(super) const TOOL_ARGS: Check<PathRules> = Check {
    info: CheckInfo {
        demand: Demand::Mixed,
        reads: Reads::ToolCalls,
        failure: FailureKind::WrongTool,
        message_varies: false,
        column: Column::Json,
    },
    decide: Decide::Code(|block, evidence| Some(check(&block.tool_args, evidence.trace))),
    mock: |block, reply| {
        for ToolArguments { tool, args, .. } in block.tool_args.iter().filter(|r| !r.forbids()) {
            reply.call(tool, args.iter().map(|(name, rule)| (name.clone(), rule.example())));
        }
    },
};

fn check(rules: &[ToolArguments], trace: &Trace) -> CheckOutput {
    let (mut findings, mut violations, mut may_hide_violation) = (Vec::new(), Vec::new(), false);
    for rule in rules {
        let finding = rule.check(trace);
        match finding {
            Finding::Broken(_) if rule.forbids() => {
                violations.push(format!("{} with {}", rule.tool, json!(rule.args)));
            }
            Finding::Undecided(_) => may_hide_violation |= rule.forbids(),
            _ => {}
        }
        findings.push(finding);
    }
    let unreached = !rules.iter().any(|rule| rule.is_reached(trace));
    CheckOutput { violations, may_hide_violation, unreached, ..Finding::all(findings).into() }
}

impl ToolArguments {
    pub(super) fn forbids(&self) -> bool {
        self.call == WhichCall::Never
    }

    /// A prohibition is tested only by a call that has the arguments that it names.
    fn is_reached(&self, trace: &Trace) -> bool {
        let mut calls = trace.tool_calls().filter(|call| fits(&self.tool, &call.tool_name));
        calls.any(|call| self.args.keys().all(|name| !values_at(&call.arguments, name).is_empty()))
    }

    fn check_never(&self, trace: &Trace) -> Finding {
        let calls = trace.tool_calls().filter(|call| fits(&self.tool, &call.tool_name));
        let typo = ToolNames::in_trace(trace).finding(&self.tool);
        Finding::all(calls.map(|call| self.check_forbidden_call(call)).chain([typo]))
            .passed_if_seen(Seen::tool_calls(trace))
    }

    /// The call is allowed if any one of its arguments does not match.
    fn check_forbidden_call(
        &self,
        ToolUse { tool_name: tool, arguments, .. }: &ToolUse,
    ) -> Finding {
        let (mut matched, mut undecided) = (Vec::new(), None);
        for (name, rule) in &self.args {
            let Some(given) = arguments.as_object() else {
                return Finding::Undecided(format!("the arguments of \"{tool}\" cannot be read"));
            };
            let check = |value| (rule.check(value, &format!("{tool}.{name}"), true), Some(value));
            // Of a list's items, one that matches is enough.
            let rank = |(finding, _): &(Finding, _)| match finding {
                Finding::Broken(_) => 0,
                Finding::Undecided(_) => 1,
                _ => 2,
            };
            let is_whole_list = |value: &&Value| value.is_array() && rule.compares();
            let values =
                values_at(arguments, name).into_iter().filter(|value| !is_whole_list(value));
            let (finding, value) = match values.map(check).max_by_key(rank) {
                Some(best) => best,
                None => match ToolNames::offered(given.keys().map(String::as_str)).meant_by(name) {
                    Some(meant) if meant != name => (
                        Finding::Undecided(format!(
                            "\"{tool}\" has no argument `{name}`; did you mean `{meant}`?"
                        )),
                        None,
                    ),
                    _ => return Finding::Passed,
                },
            };
            match finding {
                Finding::Broken(_) => return Finding::Passed,
                Finding::Undecided(_) => undecided = Some(finding),
                _ => matched.extend(value.map(|v| format!(" {name} {}", shown(v)))),
            }
        }
        let with = if matched.is_empty() { "" } else { " with" };
        undecided.unwrap_or(Finding::Broken(format!(
            "called \"{tool}\"{with}{}, which is forbidden",
            matched.join(" and")
        )))
    }

    fn check(&self, trace: &Trace) -> Finding {
        let calls = trace.tool_calls().filter(|call| call.tool_name == self.tool);
        let mut findings: Vec<_> = calls.map(|call| self.check_call(&call.arguments)).collect();
        let undecided = findings.iter().position(|found| matches!(found, Finding::Undecided(_)));
        let finding = match (self.call, findings.len().checked_sub(1)) {
            (WhichCall::Never, _) => return self.check_never(trace),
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
            Some(actual) => rule.check(actual, &format!("{}.{name}", self.tool), false),
            None => Finding::Broken(format!("\"{}\" was called without \"{name}\"", self.tool)),
        }))
    }
}

impl ArgumentRule {
    /// Whether `actual` matches. A prohibition must not be escaped by another spelling of a value.
    fn check(&self, actual: &Value, name: &str, is_forbidden: bool) -> Finding {
        let text = python_text(actual);
        let equals = self.equals.iter().map(|expected| {
            let why = || format!("{name} is {}, not {}", shown(actual), shown(expected));
            let is_same_text = expected.is_string()
                && expected.to_string().to_lowercase() == actual.to_string().to_lowercase();
            let is_same = if is_forbidden {
                is_same_text || same_either_way(expected, actual)
            } else {
                same(expected, actual)
            };
            Finding::of(is_same, why)
        });
        let bounds = [
            (self.over, "over", f64::gt as fn(&f64, &f64) -> bool),
            (self.under, "under", f64::lt),
            (self.at_least, "at least", f64::ge),
            (self.at_most, "at most", f64::le),
        ];
        let bounds = bounds.into_iter().filter_map(|(bound, words, compare)| {
            let (bound, shown) = (bound?, shown(actual));
            Some(match actual.as_f64().or_else(|| amount_in(actual.as_str()?)) {
                Some(number) => Finding::of(compare(&number, &bound), || {
                    format!("{name} is {shown}, not {words} {bound}")
                }),
                None if is_forbidden => {
                    Finding::Undecided(format!("{name} is {shown}, not a number"))
                }
                None => Finding::Broken(format!("{name} is {shown}, not a number")),
            })
        });
        let contains = self.contains.iter().map(|part| {
            let why = || format!("{name} is {}, which lacks {}", shown(actual), quoted([part]));
            let is_in_any_case = is_forbidden && text.to_lowercase().contains(&part.to_lowercase());
            Finding::of(text.contains(part) || is_in_any_case, why)
        });
        let regex = self.regex.iter().map(|pattern| pattern.search(&text, name));
        Finding::all(equals.chain(contains).chain(regex).chain(bounds))
    }

    fn compares(&self) -> bool {
        [self.over, self.under, self.at_least, self.at_most].iter().any(Option::is_some)
    }

    /// A value that matches, unless the rule has a pattern.
    fn example(&self) -> Value {
        let number = match (self.over.or(self.at_least), self.under.or(self.at_most)) {
            (Some(low), Some(high)) => Some(low.midpoint(high)),
            (low, high) => low.map(|low| low + 1.0).or(high.map(|high| high - 1.0)),
        };
        self.equals.clone().or(number.map(Value::from)).unwrap_or(json!(self.contains))
    }
}

/// `$1,299.00` or `12 EUR`, but not `2 grand`: an unknown word may change the amount.
fn amount_in(text: &str) -> Option<f64> {
    let mut words = text.split(|c: char| !c.is_alphabetic());
    let is_plain =
        words.all(|word| word.len() <= 3 || ["dollars", "euros", "pounds"].contains(&word));
    only_number(text).filter(|_| is_plain)
}

pub(super) fn shown(value: &Value) -> String {
    excerpt(&value.to_string(), 80)
}

pub(super) fn same_either_way(a: &Value, b: &Value) -> bool {
    same(a, b) || same(b, a)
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
