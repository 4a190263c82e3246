//! The content blocks of a model's reply, as frameworks pass them on.

use runlines_core::{HostedCall, ToolCall};
use serde_json::Value;

/// Blocks that are no call, or whose call the framework reports by itself.
const PLAIN_BLOCKS: [&str; 19] = [
    "text",
    "output_text",
    "message",
    "refusal",
    "reasoning",
    "reasoning_content",
    "thinking",
    "redacted_thinking",
    "image",
    "image_url",
    "audio",
    "compaction",
    "mcp_list_tools",
    "mcp_approval_request",
    "function_call",
    "tool_use",
    "tool_call",
    "invalid_tool_call",
    "input_json_delta",
];

/// The call of a provider's own tool, if the block is one. An error is a type that is not known.
pub(super) fn hosted_call_in(block: &Value) -> Result<Option<HostedCall>, &str> {
    let block = block.get("value").filter(|_| block["type"] == "non_standard").unwrap_or(block);
    let kind = block["type"].as_str().unwrap_or("text");
    if kind == "server_tool_call" {
        let name = block["name"].as_str().unwrap_or_default().into();
        let call = ToolCall { id: String::new(), name, arguments: block["args"].to_string() };
        return Ok(Some(HostedCall { call, result: None }));
    }
    let is_result = kind.ends_with("_tool_result") || kind.ends_with("_output");
    match HostedCall::read(block) {
        None if !PLAIN_BLOCKS.contains(&kind) && !is_result => Err(kind),
        hosted => Ok(hosted),
    }
}
