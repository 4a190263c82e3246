//! `order`: one tool must be called before another.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::PathRules;
use crate::checks::definition::{Check, Decide};
use crate::checks::finding::{CheckOutput, Finding, Seen};
use crate::checks::{CheckInfo, Column, Demand, FailureKind, Reads, ToolNames};
use crate::text::fits;
use crate::trace::Trace;

/// Written `FIRST before THEN`: no call of the second tool comes before a call of the first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct OrderRule {
    pub first: String,
    pub then: String,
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
        block.order.iter().for_each(|rule| reply.call_before(&rule.first, &rule.then));
    },
};

fn check(rules: &[OrderRule], trace: &Trace) -> CheckOutput {
    let (called, tools) = (trace.tool_names(), ToolNames::in_trace(trace));
    let findings = rules.iter().map(|rule| rule.check(&called, &tools));
    let findings = Vec::from_iter(findings.map(|found| found.if_seen(Seen::tool_calls(trace))));
    let violations = findings.iter().filter_map(|found| match found {
        Finding::Broken(why) => Some(why.clone()),
        _ => None,
    });
    let violations = violations.collect();
    CheckOutput { violations, ..Finding::all(findings).with(json!({"actual": called})) }
}

impl OrderRule {
    fn check(&self, called: &[&str], tools: &ToolNames<'_>) -> Finding {
        let typos = Finding::all([&self.first, &self.then].map(|name| tools.finding(name)));
        let mut before_first = called.iter().take_while(|tool| !fits(&self.first, tool));
        match before_first.find(|tool| fits(&self.then, tool)) {
            Some(tool) if typos == Finding::Passed => Finding::Broken(format!(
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
