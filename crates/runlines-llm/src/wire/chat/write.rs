use runlines_core::{Message, Part, Role, ToolSpec};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::wire::names::tool_name;
use crate::wire::outgoing::{
    Content, Fields, NamedSchema, Outgoing, data_url, echoed, has_media, sendable_arguments,
    unless_empty,
};

#[derive(Serialize)]
struct ChatMessage<'a> {
    role: Role,
    content: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<String>,
    #[serde(flatten)]
    echo: Option<&'a Map<String, Value>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Format<'a> {
    JsonSchema { json_schema: NamedSchema<'a> },
}

impl<'a> ChatMessage<'a> {
    fn new(role: Role, content: Content<'a>) -> Self {
        Self {
            role,
            content: Some(content),
            tool_call_id: None,
            tool_calls: Vec::new(),
            reasoning_content: None,
            echo: None,
        }
    }
}

pub(in crate::wire) fn write(out: &Outgoing, mut body: Fields) -> serde_json::Result<Vec<u8>> {
    let (sampling, tools) = (&out.spec.sampling, out.request.tools);
    let cap = if out.dialect.completion_cap { "max_completion_tokens" } else { "max_tokens" };
    let wants_usage = out.spec.stream && out.dialect.stream_usage;
    body.put("stream_options", wants_usage.then(|| json!({"include_usage": true})))?;
    body.put(cap, sampling.max_tokens)?;
    body.put("seed", sampling.seed)?;
    body.put("stop", unless_empty(sampling.stop.clone()))?;
    body.put("frequency_penalty", sampling.frequency_penalty)?;
    body.put("presence_penalty", sampling.presence_penalty)?;
    body.put("reasoning_effort", sampling.reasoning_effort.as_ref())?;
    let offer = |tool: &ToolSpec| {
        let name = tool_name(&tool.name, tools);
        let function =
            json!({"name": name, "description": tool.description, "parameters": tool.parameters});
        json!({"type": "function", "function": function})
    };
    body.put("tools", unless_empty(tools.iter().map(offer).collect()))?;
    body.put(
        "response_format",
        out.schema().map(|json_schema| Format::JsonSchema { json_schema }),
    )?;

    let (system, rest) = out.system_and_rest();
    let mut turns = Vec::with_capacity(rest.len() + 1);
    turns.extend(system.map(|text| ChatMessage::new(Role::System, Content::Text(text))));
    for group in rest.chunk_by(|a, b| a.role == Role::Tool && b.role == Role::Tool) {
        turns.extend(group.iter().flat_map(Message::tool_results).map(|result| ChatMessage {
            tool_call_id: Some(&result.call_id),
            ..ChatMessage::new(Role::Tool, Content::Text(result.content.as_str().into()))
        }));
        // A tool's message contains only text, so its images follow the last result.
        let others = group.iter().filter(|m| m.tool_results().next().is_none() || has_media(m));
        turns.extend(others.map(|message| turn(message, out)));
    }
    body.end("messages", turns)
}

fn turn<'a>(message: &'a Message, out: &Outgoing) -> ChatMessage<'a> {
    let tools = out.request.tools;
    if message.role != Role::Assistant {
        let role = if message.role == Role::System { Role::System } else { Role::User };
        return ChatMessage::new(role, Content::of(message, part));
    }
    let calls = message.tool_calls().enumerate().map(|(position, call)| {
        let function =
            json!({"name": tool_name(&call.name, tools), "arguments": sendable_arguments(call)});
        let mut sent = json!({"id": call.id, "type": "function", "function": function});
        if let Some(extra) = echoed(message, "extra_content").get(position.to_string()) {
            sent["extra_content"] = extra.clone();
        }
        sent
    });
    let (tool_calls, text): (Vec<_>, _) = (calls.collect(), message.text());
    let content = (tool_calls.is_empty() || !text.is_empty()).then_some(Content::Text(text));
    let echo = echoed(message, "chat").as_object();
    let lacks_reasoning = out.dialect.reasoning_in_every_reply
        && !tools.is_empty()
        && echo.is_none_or(|echo| !echo.contains_key("reasoning_content"));
    let thoughts = message.parts.iter().filter_map(|part| match part {
        Part::Reasoning(text) => Some(text.as_str()),
        _ => None,
    });
    let (role, reasoning_content) = (Role::Assistant, lacks_reasoning.then(|| thoughts.collect()));
    ChatMessage { role, content, tool_call_id: None, tool_calls, reasoning_content, echo }
}

fn part(part: &Part) -> Option<Value> {
    Some(match part {
        Part::Text(text) if !text.is_empty() => json!({"type": "text", "text": text}),
        Part::Image(image) => json!({"type": "image_url", "image_url": {"url": data_url(image)}}),
        Part::Audio(audio) => {
            let format =
                match audio.media_type.trim_start_matches("audio/").trim_start_matches("x-") {
                    "mpeg" => "mp3",
                    "wave" => "wav",
                    other => other,
                };
            json!({"type": "input_audio", "input_audio": {"data": audio.base64, "format": format}})
        }
        _ => return None,
    })
}
