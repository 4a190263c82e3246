use runlines_core::{Message, Part, Role, ToolResult};
use serde_json::Value;

use crate::wire::draft::{items, text_of, tool_call};
use crate::wire::seen_request::SeenRequest;

pub(in crate::wire) fn read_request(body: &Value) -> SeenRequest {
    let mut request = SeenRequest::default();
    request.add(Role::System, parts_of(&body["system"]));
    for message in items(&body["messages"]) {
        let results = items(&message["content"]).iter().filter_map(|block| block.get("toolResult"));
        request.messages.extend(results.map(tool_result).map(Message::tool));
        let role = if message["role"] == "assistant" { Role::Assistant } else { Role::User };
        request.add(role, parts_of(&message["content"]));
    }
    let config = &body["toolConfig"];
    let tools = items(&config["tools"]).iter();
    let tools = tools.filter_map(|tool| tool.get("toolSpec").or(tool.get("systemTool")));
    let is_forced = ["any", "tool"].iter().any(|key| config["toolChoice"].get(key).is_some());
    request.offer(tools.map(|tool| text_of(&tool["name"])).collect(), is_forced);
    request
}

pub(super) fn tool_result(result: &Value) -> ToolResult {
    let blocks = items(&result["content"]).iter();
    let texts = blocks.filter_map(|block| block.get("text").or(block.get("json"))).map(text_of);
    ToolResult {
        call_id: text_of(&result["toolUseId"]),
        name: String::new(),
        content: texts.collect::<Vec<_>>().join("\n"),
        is_error: result["status"] == "error",
    }
}

fn parts_of(blocks: &Value) -> Vec<Part> {
    let part = |block: &Value| {
        let text = block["text"].as_str().or(block["guardContent"]["text"]["text"].as_str());
        let call =
            block.get("toolUse").map(|c| tool_call(&c["toolUseId"], &c["name"], &c["input"]));
        text.map(|text| Part::Text(text.into())).or(call.map(Part::ToolCall))
    };
    items(blocks).iter().filter_map(part).collect()
}
