//! How a case changes the target's tools.

use std::collections::HashSet;

use runlines_core::suite::{FaultCalls, FaultEffect, MockTool, ToolFault, bounded};
use runlines_core::text::text_of;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::agent::{MockReplyKeys, MockToolKeys, mock_tool, refuse_repeated_names};
use crate::error::Result;
use crate::yaml::Node;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct FaultKeys {
    /// The tool's name.
    tool: String,
    /// The tool fails with this message.
    error: Option<String>,
    /// The tool gives an empty result.
    empty: bool,
    /// The tool gives this result.
    reply: Option<Value>,
    /// This text is added to the tool's result, on a new line.
    append: Option<String>,
    /// The tool takes this many seconds longer. Only for tools that runlines runs.
    #[serde(deserialize_with = "bounded::seconds")]
    delay: Option<f64>,
    /// `every` call of the tool by default, or only the `first` of the trial.
    calls: FaultCalls,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct CaseMockKeys {
    /// One of the target's tools.
    name: String,
    /// Its answer when none of `replies` applies.
    reply: Option<Value>,
    /// The first whose `when` matches answers.
    replies: Option<Vec<MockReplyKeys>>,
}

pub(super) fn faults(written: Vec<FaultKeys>, case: &Node) -> Result<Vec<ToolFault>> {
    let mut tools = HashSet::new();
    let read = |(keys, node): (FaultKeys, &Node)| {
        let tool = node.required("tool")?;
        if !tools.insert(keys.tool) {
            return Err(node.at_key("tool").problem(format!("`{tool}` has a fault already")));
        }
        if keys.append.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(node.at_key("append").problem("`append` needs some text"));
        }
        let effects = [
            keys.error.map(FaultEffect::Error),
            keys.empty.then(|| FaultEffect::Reply(String::new())),
            keys.reply.map(|reply| FaultEffect::Reply(text_of(&reply))),
            keys.append.map(FaultEffect::Append),
        ];
        let mut effects = effects.into_iter().flatten();
        match (effects.next(), effects.next(), keys.delay) {
            (None, _, None) | (_, Some(_), _) => Err(node.at.problem(
                "a fault needs one of `error`, `empty`, `reply` and `append`, or a `delay`",
            )),
            (effect, None, delay_seconds) => {
                Ok(ToolFault { tool, effect, delay_seconds, calls: keys.calls })
            }
        }
    };
    written.into_iter().zip(case.items_of("faults")).map(read).collect()
}

pub(super) fn mock_tools(written: Vec<CaseMockKeys>, case: &Node) -> Result<Vec<MockTool>> {
    refuse_repeated_names(case.items_of("mock_tools"))?;
    let read = |(CaseMockKeys { name, reply, replies }, node)| {
        mock_tool(MockToolKeys { name, reply, replies, description: None, parameters: None }, node)
    };
    written.into_iter().zip(case.items_of("mock_tools")).map(read).collect()
}
