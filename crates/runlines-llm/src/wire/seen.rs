//! Reading the calls that another program made.

use std::collections::HashMap;

use runlines_core::suite::Api;
use runlines_core::text::excerpt;
use runlines_core::{Media, Message, Part, Role, ToolResult};
use serde_json::Value;

use super::Reader;
use super::draft::{items, text_of, tool_call};
use crate::{Reply, price_of};

#[derive(Clone, Debug, PartialEq)]
pub struct SeenRequest {
    pub model: String,
    pub messages: Vec<Message>,
    pub stream: bool,
    /// The names of the tools on offer. A hosted tool without a name goes by its type.
    pub tools: Vec<String>,
    /// Whether the model may choose among tools. A single tool that it must call is only a way to
    /// get structured output.
    pub offers_tools: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct WireError(String);

pub(crate) fn path_of(api: Api) -> &'static str {
    match api {
        Api::Chat => "chat/completions",
        Api::Responses => "responses",
        Api::Messages => "messages",
    }
}

/// The format of the model calls that go to this path, which may have a query.
pub fn api_of_path(path: &str) -> Option<Api> {
    let path = path.split('?').next()?.trim_end_matches('/');
    let is_at =
        |api: &Api| path.strip_suffix(path_of(*api)).is_some_and(|base| base.ends_with('/'));
    [Api::Chat, Api::Responses, Api::Messages]
        .into_iter()
        .find(is_at)
        .filter(|_| !path.contains("/threads/"))
}

/// `body` is plain JSON or an event stream. One that fails after words or calls gives a reply that
/// finished `Broken`.
pub fn read_reply(api: Api, body: &[u8], request_model: &str) -> Result<Reply, WireError> {
    let mut reader = Reader::new(api, &());
    let fed = reader.feed(body);
    let read = reader.finish(fed, true, &[], body.len());
    let mut reply = read.map_err(|failure| WireError(excerpt(&failure.what, 400)))?;
    let names = [reply.model.as_deref(), Some(request_model)];
    reply.cost_usd =
        reply.cost_usd.or_else(|| names.iter().find_map(|name| price_of((*name)?, reply.usage?)));
    Ok(reply)
}

pub fn read_request(api: Api, body: &[u8]) -> Result<SeenRequest, WireError> {
    let body: Value = runlines_core::json::from_slice_lossy(body)
        .map_err(|error| WireError(format!("the request is not JSON: {error}")))?;
    let (system, key) =
        if api == Api::Responses { ("instructions", "input") } else { ("system", "messages") };
    let mut messages = Vec::new();
    add(&mut messages, Role::System, parts_of(&body[system]));
    match &body[key] {
        Value::Array(turns) => turns.iter().for_each(|turn| add_turn(&mut messages, turn)),
        Value::String(text) => messages.push(Message::user(text)),
        // A stored prompt or conversation may be all of the input.
        Value::Null if api == Api::Responses && body.is_object() => {}
        _ => return Err(WireError(format!("the request has no `{key}`"))),
    }
    name_results(&mut messages);
    let name = |tool: &Value| {
        let names =
            [&tool["function"]["name"], &tool["custom"]["name"], &tool["name"], &tool["type"]];
        names.into_iter().find_map(Value::as_str).unwrap_or_default().to_owned()
    };
    let listed = ["tools", "functions", "mcp_servers"].iter().flat_map(|key| items(&body[key]));
    let tools: Vec<String> = listed.map(name).collect();
    let choice = body.get("tool_choice").unwrap_or(&body["function_call"]);
    let is_forced = match choice.as_str().or(choice["type"].as_str()) {
        Some("required" | "any" | "tool" | "function") => true,
        _ => choice["name"].is_string(),
    };
    let offers_tools = tools.len() > usize::from(is_forced);
    let (model, stream) = (text_of(&body["model"]), body["stream"] == true);
    Ok(SeenRequest { model, messages, stream, tools, offers_tools })
}

fn add(messages: &mut Vec<Message>, role: Role, parts: Vec<Part>) {
    if !parts.is_empty() {
        messages.push(Message::new(role, parts));
    }
}

fn add_turn(messages: &mut Vec<Message>, turn: &Value) {
    let role = match turn["role"].as_str().or(turn["type"].as_str()) {
        Some("tool" | "function") => return messages.push(result(turn, "tool_call_id", "content")),
        Some(kind) if kind.ends_with("_call_output") => {
            return messages.push(result(turn, "call_id", "output"));
        }
        Some("function_call") => {
            let call =
                Part::ToolCall(tool_call(&turn["call_id"], &turn["name"], &turn["arguments"]));
            return match messages.last_mut().filter(|last| last.role == Role::Assistant) {
                Some(last) => last.parts.push(call),
                None => add(messages, Role::Assistant, vec![call]),
            };
        }
        Some("system" | "developer") => Role::System,
        Some("assistant") => Role::Assistant,
        Some("user") => Role::User,
        _ => return,
    };
    let results = items(&turn["content"]).iter().filter(|block| block["type"] == "tool_result");
    messages.extend(results.map(|block| result(block, "tool_use_id", "content")));
    let mut parts = parts_of(&turn["content"]);
    parts.extend(items(&turn["tool_calls"]).iter().map(|call| {
        let function = &call["function"];
        Part::ToolCall(tool_call(&call["id"], &function["name"], &function["arguments"]))
    }));
    add(messages, role, parts);
}

fn result(holder: &Value, id_key: &str, content_key: &str) -> Message {
    Message::tool(ToolResult {
        call_id: text_of(&holder[id_key]),
        name: text_of(&holder["name"]),
        content: Message::new(Role::Tool, parts_of(&holder[content_key])).text().into_owned(),
        is_error: holder["is_error"] == true,
    })
}

fn parts_of(content: &Value) -> Vec<Part> {
    match content {
        Value::Array(blocks) => blocks.iter().filter_map(part_of).collect(),
        other => {
            Some(text_of(other)).filter(|t| !t.is_empty()).map(Part::Text).into_iter().collect()
        }
    }
}

fn part_of(block: &Value) -> Option<Part> {
    let media = |media_type: &str, base64: &str| Media {
        media_type: media_type.into(),
        base64: base64.into(),
    };
    Some(match block["type"].as_str()? {
        "text" | "input_text" | "output_text" => Part::Text(text_of(&block["text"])),
        "thinking" => Part::Reasoning(text_of(&block["thinking"])),
        "tool_use" => Part::ToolCall(tool_call(&block["id"], &block["name"], &block["input"])),
        "image" => Part::Image(media(
            block["source"]["media_type"].as_str()?,
            block["source"]["data"].as_str()?,
        )),
        "image_url" | "input_image" => {
            let url = block["image_url"].as_str().or(block["image_url"]["url"].as_str())?;
            let (media_type, base64) = url.strip_prefix("data:")?.split_once(";base64,")?;
            Part::Image(media(media_type, base64))
        }
        "input_audio" => {
            let audio = &block["input_audio"];
            Part::Audio(media(
                &format!("audio/{}", audio["format"].as_str()?),
                audio["data"].as_str()?,
            ))
        }
        _ => return None,
    })
}

/// A result names only the id of its call.
fn name_results(messages: &mut [Message]) {
    let mut names = HashMap::new();
    for part in messages.iter_mut().flat_map(|message| &mut message.parts) {
        match part {
            Part::ToolCall(call) => drop(names.insert(call.id.clone(), call.name.clone())),
            Part::ToolResult(result) if result.name.is_empty() => {
                result.name = names.get(&result.call_id).cloned().unwrap_or_default();
            }
            _ => {}
        }
    }
}
