use runlines_core::{Message, Part, Role, ToolSpec};
use serde_json::{Value, json};

use crate::wire::cache_marks::Piece;
use crate::wire::draft::items;
use crate::wire::json::members;
use crate::wire::names::{plain_id, tool_name};
use crate::wire::outgoing::{
    Fields, Outgoing, echoed, object_arguments, unless_blank, unless_empty,
};
use crate::{CachePlan, LastMessage};

pub(in crate::wire) fn write(out: &Outgoing, mut body: Fields) -> serde_json::Result<Vec<u8>> {
    let (sampling, tools) = (&out.spec.sampling, out.request.tools);
    let inference = json!({
        "maxTokens": sampling.max_tokens, "temperature": sampling.temperature,
        "topP": sampling.top_p, "stopSequences": unless_empty(sampling.stop.clone()),
    });
    body.put("inferenceConfig", members_that_are_set(&inference))?;
    let offer = |tool: &ToolSpec| {
        json!({"toolSpec": members_that_are_set(&json!({
            "name": tool_name(&tool.name, tools),
            "description": Some(&tool.description).filter(|text| !text.is_empty()),
            "inputSchema": {"json": tool.parameters},
        }))})
    };
    let offered = unless_empty(tools.iter().map(offer).collect());
    body.put("toolConfig", offered.map(|tools| json!({"tools": tools})))?;
    let format = out.schema().map(|output| {
        let schema = json!({"name": output.name, "schema": output.schema.to_string()});
        json!({"type": "json_schema", "structure": {"jsonSchema": schema}})
    });
    let output = json!({"effort": sampling.reasoning_effort, "textFormat": format});
    body.put("outputConfig", members_that_are_set(&output))?;
    let (system, rest) = out.system_and_rest();
    let system = system.map(|text| match out.cache_plan() {
        Some(plan) => text_blocks(plan.system_pieces(&text)),
        None => vec![json!({"text": text})],
    });
    body.put("system", system)?;
    let groups = rest.chunk_by(|a, b| (a.role == Role::Assistant) == (b.role == Role::Assistant));
    let mut turns: Vec<_> = groups.map(|group| turn(group, tools)).collect();
    let last = turns.last_mut().and_then(|last| last["content"].as_array_mut());
    if let Some((plan, blocks)) = out.cache_plan().zip(last) {
        mark_last(blocks, plan);
    }
    body.end("messages", turns)
}

fn mark_last(blocks: &mut Vec<Value>, plan: CachePlan<'_>) {
    if let [only] = &blocks[..]
        && let Some(text) = only["text"].as_str()
    {
        *blocks = text_blocks(plan.last_pieces(text));
    } else if matches!(plan.last_message, LastMessage::Stays) {
        blocks.push(cache_point());
    }
}

fn text_blocks<'a>(pieces: impl IntoIterator<Item = Piece<'a>>) -> Vec<Value> {
    let blocks = |(text, is_marked): Piece<'_>| {
        [json!({"text": text})].into_iter().chain(is_marked.then(cache_point))
    };
    pieces.into_iter().flat_map(blocks).collect()
}

fn cache_point() -> Value {
    json!({"cachePoint": {"type": "default"}})
}

fn members_that_are_set(object: &Value) -> Option<Value> {
    members(object).next()?;
    Some(members(object).map(|(key, value)| (key, value.clone())).collect())
}

fn turn(group: &[Message], tools: &[ToolSpec]) -> Value {
    let role = if group[0].role == Role::Assistant { Role::Assistant } else { Role::User };
    let mut blocks = Vec::new();
    for message in group {
        blocks.extend_from_slice(items(echoed(message, "converse")));
        blocks.extend(message.parts.iter().filter_map(|part| block(part, tools)));
    }
    blocks.sort_by_key(|block| block.get("toolResult").is_none());
    let content = unless_empty(blocks).unwrap_or_else(|| vec![json!({"text": unless_blank("")})]);
    json!({"role": role, "content": content})
}

fn block(part: &Part, tools: &[ToolSpec]) -> Option<Value> {
    Some(match part {
        Part::Text(text) if !text.trim().is_empty() => json!({"text": text}),
        Part::Image(image) => {
            let format = image.media_type.trim_start_matches("image/");
            json!({"image": {"format": format, "source": {"bytes": image.base64}}})
        }
        Part::ToolCall(call) => json!({"toolUse": {
            "toolUseId": plain_id(&call.id), "name": tool_name(&call.name, tools),
            "input": object_arguments(call),
        }}),
        // Many of Bedrock's models refuse a `status`, so an error is told in the text.
        Part::ToolResult(result) => {
            let label = if result.is_error { "Error: " } else { "" };
            let text = format!("{label}{}", unless_blank(&result.content));
            json!({"toolResult": {"toolUseId": plain_id(&result.call_id), "content": [{"text": text}]}})
        }
        _ => return None,
    })
}
