//! `order`: one tool must be called before another.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::PathRules;
use super::arguments::{same_either_way, shown};
use crate::checks::definition::{Check, Decide};
use crate::checks::finding::{CheckOutput, Finding, Seen};
use crate::checks::{CheckInfo, Column, Demand, FailureKind, Reads, ToolNames};
use crate::json::nested;
use crate::text::fits;
use crate::trace::{ToolUse, Trace};

/// Written `FIRST before THEN`: no call of the second tool comes before a call of the first. With
/// `on ARGUMENT`, the two calls must have the same value for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct OrderRule {
    pub first: String,
    pub then: String,
    /// The argument's name in each of the two tools.
    pub on: Option<[String; 2]>,
}

pub(super) const ORDER: Check<PathRules> = Check {
    info: CheckInfo {
        demand: Demand::Prohibition,
        reads: Reads::ToolCalls,
        failure: FailureKind::WrongTool,
        message_varies: false,
        column: Column::None,
    },
    decide: Decide::Code(|block, evidence| Some(check(&block.order, evidence.trace))),
    mock: |block, reply| {
        block.order.iter().for_each(|rule| reply.keep_order(rule));
    },
};

fn check(rules: &[OrderRule], trace: &Trace) -> CheckOutput {
    let (calls, tools) = (Vec::from_iter(trace.tool_calls()), ToolNames::in_trace(trace));
    let (mut findings, mut violations) = (Vec::new(), Vec::new());
    for rule in rules {
        let typos = Finding::all([&rule.first, &rule.then].map(|name| tools.finding(name)));
        let finding = if typos == Finding::Passed { rule.check(&calls) } else { typos };
        let finding = finding.if_seen(Seen::tool_calls(trace));
        if let Finding::Broken(why) = &finding {
            // With `on`, the message has a value that the agent chose.
            violations.push(if rule.on.is_some() { rule.clone().into() } else { why.clone() });
        }
        findings.push(finding);
    }
    let is_reached = |rule: &OrderRule| calls.iter().any(|call| fits(&rule.then, &call.tool_name));
    let output = Finding::all(findings).with(json!({"actual": trace.tool_names()}));
    CheckOutput { violations, unreached: !rules.iter().any(is_reached), ..output }
}

impl OrderRule {
    fn check(&self, calls: &[&ToolUse]) -> Finding {
        let (mut firsts, mut undecided) = (Vec::new(), None);
        for call in calls {
            if fits(&self.first, &call.tool_name) {
                firsts.push(*call);
            } else if fits(&self.then, &call.tool_name) {
                match self.check_call(call, &firsts) {
                    broken @ Finding::Broken(_) => return broken,
                    finding @ Finding::Undecided(_) => undecided = Some(finding),
                    _ => {}
                }
            }
        }
        undecided.unwrap_or(Finding::Passed)
    }

    /// `firsts` are the earlier calls of the first tool.
    fn check_call(&self, call: &ToolUse, firsts: &[&ToolUse]) -> Finding {
        let (tool, first) = (&call.tool_name, &self.first);
        let Some([of_first, of_then]) = self.on.as_ref().filter(|_| !firsts.is_empty()) else {
            let why = || format!("called \"{tool}\" with no earlier call of \"{first}\"");
            return Finding::of(!firsts.is_empty(), why);
        };
        let Some(value) = nested(&call.arguments, of_then).filter(|value| !value.is_null()) else {
            return Finding::Undecided(format!("\"{tool}\" was called without \"{of_then}\""));
        };
        let mut earlier =
            firsts.iter().filter_map(|call| nested(&call.arguments, of_first)).peekable();
        if earlier.peek().is_none() {
            return Finding::Undecided(format!(
                "\"{first}\" was called without \"{of_first}\"; if it has another name for it, \
                 write `on NAME={of_then}`"
            ));
        }
        match earlier.any(|other| same_either_way(value, other)) {
            false if firsts.iter().any(|call| call.arguments.is_null()) => {
                Finding::Undecided(format!("the arguments of \"{first}\" were not observed"))
            }
            is_found => Finding::of(is_found, || {
                let value = shown(value);
                format!(
                    "called \"{tool}\" with {of_then} {value}, and no earlier call of \"{first}\" had it"
                )
            }),
        }
    }
}

impl TryFrom<String> for OrderRule {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let words = Vec::from_iter(text.split_whitespace());
        let on = match words.get(3..).unwrap_or_default() {
            [] => Some(None),
            ["on", names] => {
                let names = <[&str; 2]>::from(names.split_once('=').unwrap_or((names, names)));
                let is_name = |name: &&str| !name.is_empty() && !name.contains([',', '=']);
                names.iter().all(is_name).then(|| Some(names.map(String::from)))
            }
            _ => None,
        };
        match (&words[..], on) {
            (&[first, "before", then, ..], Some(on)) if first != then => {
                Ok(Self { first: first.into(), then: then.into(), on })
            }
            _ => Err("an order rule names two tools, as in `verify_identity before refund`, \
                      and may end with one argument, as in `on order_id`"),
        }
    }
}

impl From<OrderRule> for String {
    fn from(OrderRule { first, then, on }: OrderRule) -> Self {
        match on {
            None => format!("{first} before {then}"),
            Some([a, b]) if a == b => format!("{first} before {then} on {a}"),
            Some([a, b]) => format!("{first} before {then} on {a}={b}"),
        }
    }
}
