//! Messages in the spellings of OpenAI, Anthropic, Gemini, Bedrock, LangChain, OpenTelemetry GenAI
//! and OpenInference. They rarely use one key for two things, so one reader serves them all.

use runlines_core::{Media, Message, Part, Role, ToolCall, ToolResult};
use serde_json::Value;

use crate::json::{first, items, text};

const SYSTEM_PROMPTS: &[&str] = &["system", "system_instruction", "systemInstruction"];
const WRAPPERS: &[&str] = &["messages", "contents", "choices", "generations", "message", "kwargs"];

/// The messages in a list, a request or a response. What is no message is passed over.
pub(crate) fn messages(value: &Value) -> Vec<Message> {
    if let Some(message) = message(value) {
        return vec![message];
    }
    if let Value::Array(list) = value {
        return list.iter().flat_map(messages).collect();
    }
    let system = [value, &value["config"]].map(|holder| parts(first(holder, SYSTEM_PROMPTS)));
    let system = system.into_iter().filter(|parts| !parts.is_empty());
    let inner = [first(value, WRAPPERS), &value["content"]].into_iter();
    let inner = inner.filter(|inner| inner.is_array() || inner.is_object()).take(1);
    system.map(|parts| Message::new(Role::System, parts)).chain(inner.flat_map(messages)).collect()
}

pub(crate) fn message(value: &Value) -> Option<Message> {
    if let [Value::String(name), content] = items(value) {
        return Some(Message::new(role(name)?, parts(content)));
    }
    let name = first(value, &["role", "type"]).as_str()?;
    match name {
        "function_call" => return Some(Message::new(Role::Assistant, vec![tool_call(value)])),
        "function_call_output" => return Some(Message::tool(tool_result(value))),
        "reasoning" => return Some(Message::new(Role::Assistant, Vec::new())),
        _ => {}
    }
    let role = role(name)?;
    let mut parts = parts(first(value, &["content", "parts", "contents", "refusal"]));
    if role == Role::Tool && !parts.iter().any(|part| matches!(part, Part::ToolResult(_))) {
        return Some(Message::tool(tool_result(value)));
    }
    let older_call = Some(&value["function_call"]).filter(|call| call.is_object());
    let calls = items(&value["tool_calls"]).iter().chain(older_call).map(tool_call);
    // LangChain repeats an Anthropic model's calls beside its content.
    if !parts.iter().any(|part| matches!(part, Part::ToolCall(_))) {
        parts.extend(calls);
    }
    Some(Message::new(role, parts))
}

fn role(name: &str) -> Option<Role> {
    Some(match name.to_ascii_lowercase().as_str() {
        "system" | "developer" => Role::System,
        "user" | "human" => Role::User,
        "assistant" | "ai" | "model" | "agent" | "tool-call" => Role::Assistant,
        "tool" | "function" | "tool-response" => Role::Tool,
        _ => return None,
    })
}

pub(crate) fn parts(content: &Value) -> Vec<Part> {
    match content {
        Value::Null => Vec::new(),
        Value::String(text) if text.is_empty() => Vec::new(),
        Value::Array(blocks) => blocks.iter().flat_map(parts).collect(),
        Value::Object(_) => match first(content, &["parts", "message_content"]) {
            Value::Null => vec![part(content)],
            inner => parts(inner),
        },
        other => vec![Part::Text(text(other))],
    }
}

fn part(block: &Value) -> Part {
    let call = first(block, &["function_call", "functionCall", "toolUse"]);
    let result = first(block, &["function_response", "functionResponse", "toolResult"]);
    let words = first(block, &["text", "content", "thinking", "refusal"]);
    match block["type"].as_str().unwrap_or_default() {
        "tool_use" | "server_tool_use" | "tool_call" | "tool-call" => tool_call(block),
        "tool_call_response" | "tool-result" => Part::ToolResult(tool_result(block)),
        kind if kind.ends_with("tool_result") => Part::ToolResult(tool_result(block)),
        "thinking" | "redacted_thinking" | "reasoning" => Part::Reasoning(text(words)),
        _ if block["thought"] == true => Part::Reasoning(text(words)),
        _ if call.is_object() => tool_call(call),
        _ if result.is_object() => Part::ToolResult(tool_result(result)),
        _ if words.is_string() => Part::Text(text(words)),
        _ => media(block).unwrap_or_else(|| Part::Text(block.to_string())),
    }
}

/// Inline media only: a link is never fetched.
fn media(block: &Value) -> Option<Part> {
    let source = first(block, &["image_url", "input_audio", "source", "inline_data", "inlineData"]);
    let (media_type, data) = match source.as_str().or(source["url"].as_str()) {
        Some(url) => url.strip_prefix("data:")?.split_once(";base64,")?,
        None => {
            let kind = first(source, &["media_type", "mime_type", "mimeType", "format"]);
            (kind.as_str()?, source["data"].as_str()?)
        }
    };
    let media = |media_type| Media { media_type, base64: data.to_owned() };
    match media_type.split_once('/') {
        Some(("image", _)) => Some(Part::Image(media(media_type.to_owned()))),
        Some(("audio", _)) => Some(Part::Audio(media(media_type.to_owned()))),
        Some(_) => None,
        None => Some(Part::Audio(media(format!("audio/{media_type}")))),
    }
}

pub(crate) fn tool_call(call: &Value) -> Part {
    let call = call.get("tool_call").unwrap_or(call);
    let function = call.get("function").unwrap_or(call);
    Part::ToolCall(ToolCall {
        id: text(first(call, &["call_id", "tool_call_id", "toolCallId", "toolUseId", "id"])),
        name: text(first(function, &["name", "function_name", "toolName"])),
        arguments: text(first(function, &["arguments", "args", "input"])),
    })
}

pub(crate) fn tool_result(result: &Value) -> ToolResult {
    let ids =
        ["tool_call_id", "tool_use_id", "call_id", "source_call_id", "toolCallId", "toolUseId"];
    let id = Some(first(result, &ids)).filter(|id| !id.is_null()).unwrap_or(&result["id"]);
    let content = first(result, &["content", "response", "result", "output"]);
    let blocks: Option<Vec<_>> =
        items(content).iter().map(|block| block["text"].as_str()).collect();
    let blocks = blocks.filter(|blocks| !blocks.is_empty());
    ToolResult {
        call_id: text(id),
        name: text(first(result, &["name", "toolName"])),
        content: blocks.map_or_else(|| text(content), |blocks| blocks.join("\n")),
        is_error: result["is_error"] == true || result["status"] == "error",
    }
}

/// Whether a person speaks here. Anthropic and Gemini send tool results in the user's name too.
pub(crate) fn is_users_turn(message: &Message) -> bool {
    message.role == Role::User && message.tool_results().next().is_none()
}

pub(crate) fn system_prompt(messages: &[Message]) -> Option<String> {
    let system = messages.iter().filter(|message| message.role == Role::System);
    let texts: Vec<_> = system.map(Message::text).collect();
    (!texts.is_empty()).then(|| texts.join("\n\n"))
}
