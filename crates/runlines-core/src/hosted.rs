//! Tools that a provider defines or runs itself. Their calls have a shape of their own on the wire
//! and in traces, but are tool calls like any other.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::text::text_of;
use crate::{ToolCall, ToolResult};

/// A call that our own agent loop must not answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostedCall {
    pub call: ToolCall,
    /// Given when the provider ran the tool and showed what came of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<ToolResult>,
}

/// Items and blocks that carry the tool's `name`.
const NAMED: [&str; 4] = ["mcp_call", "custom_tool_call", "server_tool_use", "mcp_tool_use"];
/// OpenAI's items whose type is one of these names followed by `_call`.
const BUILT_IN: [&str; 9] = [
    "web_search",
    "file_search",
    "code_interpreter",
    "image_generation",
    "computer",
    "shell",
    "local_shell",
    "apply_patch",
    "tool_search",
];
const INPUTS: [&str; 4] = ["arguments", "input", "action", "operation"];
const LOOSE_INPUTS: [&str; 4] = ["queries", "code", "actions", "revised_prompt"];
const OUTPUTS: [&str; 3] = ["output", "outputs", "results"];

impl ToolCall {
    /// The call in an item of OpenAI's Responses API or a block of Anthropic's Messages API.
    /// `None` for an ordinary function call, and for a type that is not known. The name is empty
    /// if it cannot be read.
    pub fn hosted(item: &Value) -> Option<Self> {
        let kind = item["type"].as_str()?;
        let name = match NAMED.contains(&kind) {
            true => item["name"].as_str().unwrap_or_default(),
            false => kind.strip_suffix("_call").filter(|name| BUILT_IN.contains(name))?,
        };
        let loose = || -> Map<String, Value> {
            let given = |key: &&str| Some((key.to_string(), first(item, &[key])?.clone()));
            LOOSE_INPUTS.iter().filter_map(given).collect()
        };
        Some(Self {
            id: first(item, &["call_id", "id"]).map(text_of).unwrap_or_default(),
            name: name.to_owned(),
            arguments: first(item, &INPUTS).map_or_else(|| text_of(&loose().into()), text_of),
        })
    }
}

impl HostedCall {
    /// [`ToolCall::hosted`], with the result if the same item has it.
    pub fn read(item: &Value) -> Option<Self> {
        let call = ToolCall::hosted(item)?;
        let error = first(item, &["error"]);
        let result = error.or(first(item, &OUTPUTS)).map(|content| ToolResult {
            call_id: call.id.clone(),
            name: call.name.clone(),
            content: text_of(content),
            is_error: error.is_some(),
        });
        Some(Self { call, result })
    }
}

fn first<'a>(item: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().map(|key| &item[key]).find(|value| !value.is_null())
}
