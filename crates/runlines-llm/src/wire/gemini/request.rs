use runlines_core::{Message, Part, Role, ToolResult};
use serde_json::Value;

use crate::wire::draft::{items, text_of, tool_call};
use crate::wire::json::members;
use crate::wire::seen_request::SeenRequest;

/// Clients put a result that is no object under one of these keys.
const WRAPPERS: [&str; 5] = ["result", "output", "content", "return_value", "error"];

pub(in crate::wire) fn read_request(body: &Value) -> SeenRequest {
    let mut request = SeenRequest::default();
    request.add(Role::System, parts_of(member(body, "systemInstruction")));
    for content in items(&body["contents"]) {
        let results = items(&content["parts"]).iter().map(|part| member(part, "functionResponse"));
        request.messages.extend(results.filter(|result| result.is_object()).map(tool_result));
        let role = if content["role"] == "model" { Role::Assistant } else { Role::User };
        request.add(role, parts_of(content));
    }
    let mut tools = Vec::new();
    for (kind, tool) in items(&body["tools"]).iter().flat_map(members) {
        match kind.replace('_', "").to_ascii_lowercase().as_str() {
            "functiondeclarations" => tools.extend(items(tool).iter().map(|f| text_of(&f["name"]))),
            "googlesearch" | "googlesearchretrieval" => tools.push("web_search".into()),
            _ => tools.push(snake_case(kind)),
        }
    }
    let choice = member(member(body, "toolConfig"), "functionCallingConfig");
    request.offer(tools, choice["mode"] == "ANY");
    request
}

/// The API takes each key in two spellings.
fn member<'a>(object: &'a Value, camel_case: &str) -> &'a Value {
    object.get(camel_case).unwrap_or(&object[snake_case(camel_case)])
}

fn snake_case(name: &str) -> String {
    let letters = |c: char| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase());
    name.chars().flat_map(letters).collect()
}

fn parts_of(content: &Value) -> Vec<Part> {
    let part = |part: &Value| match (part["text"].as_str(), member(part, "functionCall")) {
        (_, call) if call.is_object() => {
            Some(Part::ToolCall(tool_call(&call["id"], &call["name"], &call["args"])))
        }
        (Some(text), _) if part["thought"] == true => Some(Part::Reasoning(text.into())),
        (text, _) => Some(Part::Text(text?.into())),
    };
    items(&content["parts"]).iter().filter_map(part).collect()
}

fn tool_result(result: &Value) -> Message {
    let response = &result["response"];
    let wrapped = match members(response).collect::<Vec<_>>()[..] {
        [(key, inner)] if WRAPPERS.contains(&key) => Some((key, inner)),
        _ => None,
    };
    Message::tool(ToolResult {
        call_id: text_of(&result["id"]),
        name: text_of(&result["name"]),
        content: text_of(wrapped.map_or(response, |(_, inner)| inner)),
        is_error: wrapped.is_some_and(|(key, _)| key == "error"),
    })
}
