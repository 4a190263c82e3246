//! Reading the calls that another program made.

use runlines_core::text::excerpt;
use runlines_core::{Media, Message, Part, Role, ToolResult};
use serde_json::Value;

use super::draft::{items, text_of, tool_call};
use super::format::Format;
use super::reader::Reader;
use super::seen_request::SeenRequest;
use super::{converse, gemini};
use crate::{Reply, price_of};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct WireError(String);

/// `body` is plain JSON or a stream. One that fails after words or calls gives a reply that
/// finished `Broken`.
pub fn read_reply(
    format: impl Into<Format>,
    body: &[u8],
    request_model: &str,
) -> Result<Reply, WireError> {
    let mut reader = Reader::new(format.into(), &());
    let fed = reader.feed(body);
    let read = reader.finish(fed, true, &[], body.len());
    let mut reply = read.map_err(|failure| WireError(excerpt(&failure.what, 400)))?;
    // Bedrock has its own prices, and its replies name no model or the vendor's.
    let on_bedrock = request_model.strip_prefix("bedrock:");
    let names = [reply.model.as_deref().filter(|_| on_bedrock.is_none()), Some(request_model)];
    reply.cost_usd =
        reply.cost_usd.or_else(|| names.iter().find_map(|name| price_of((*name)?, reply.usage?)));
    reply.model = on_bedrock.map(Into::into).or(reply.model);
    Ok(reply)
}

pub fn read_request(format: impl Into<Format>, body: &[u8]) -> Result<SeenRequest, WireError> {
    let body: Value = runlines_core::json::from_slice_lossy(body)
        .map_err(|error| WireError(format!("the request is not JSON: {error}")))?;
    let format = format.into();
    let (system, key) = match format {
        Format::Responses => ("instructions", "input"),
        Format::Gemini => ("systemInstruction", "contents"),
        Format::Ollama if body.get("prompt").is_some() => ("system", "prompt"),
        _ => ("system", "messages"),
    };
    // A stored prompt or conversation may be all of the input.
    let may_be_stored = matches!(format, Format::Responses | Format::Converse) && body.is_object();
    if !(body[key].is_array() || body[key].is_string() || (may_be_stored && body[key].is_null())) {
        return Err(WireError(format!("the request has no `{key}`")));
    }
    let mut request = match format {
        Format::Converse => converse::read_request(&body),
        Format::Gemini => gemini::read_request(&body),
        _ => read_alike(&body, &body[system], &body[key]),
    };
    request.name_results();
    Ok(request)
}

/// The formats of OpenAI, Anthropic and Ollama differ so little that one reader takes them all.
fn read_alike(body: &Value, system: &Value, turns: &Value) -> SeenRequest {
    let mut request = SeenRequest::default();
    request.add(Role::System, parts_of(system));
    request.messages.extend(turns.as_str().map(Message::user));
    items(turns).iter().for_each(|turn| add_turn(&mut request, turn));
    let name = |tool: &Value| {
        let names =
            [&tool["function"]["name"], &tool["custom"]["name"], &tool["name"], &tool["type"]];
        names.into_iter().find_map(Value::as_str).unwrap_or_default().to_owned()
    };
    let listed = ["tools", "functions", "mcp_servers"].iter().flat_map(|key| items(&body[key]));
    let choice = body.get("tool_choice").unwrap_or(&body["function_call"]);
    let is_forced = match choice.as_str().or(choice["type"].as_str()) {
        Some("required" | "any" | "tool" | "function") => true,
        _ => choice["name"].is_string(),
    };
    request.offer(listed.map(name).collect(), is_forced);
    request
}

fn add_turn(request: &mut SeenRequest, turn: &Value) {
    let messages = &mut request.messages;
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
                None => request.add(Role::Assistant, vec![call]),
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
    request.add(role, parts);
}

fn result(turn: &Value, id_key: &str, content_key: &str) -> Message {
    Message::tool(ToolResult {
        call_id: text_of(&turn[id_key]),
        name: text_of(turn.get("tool_name").unwrap_or(&turn["name"])),
        content: Message::new(Role::Tool, parts_of(&turn[content_key])).text().into_owned(),
        is_error: turn["is_error"] == true,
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
