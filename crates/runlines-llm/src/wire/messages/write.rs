use runlines_core::{Message, Part, Role, ToolSpec};
use serde::Serialize;
use serde_json::{Value, json};

use crate::wire::cache_marks::Piece;
use crate::wire::draft::items;
use crate::wire::names::{plain_id, tool_name};
use crate::wire::outgoing::{
    Content, Fields, Outgoing, echoed, object_arguments, unless_blank, unless_empty,
};
use crate::{CachePlan, LastMessage};

/// The format requires a cap.
const DEFAULT_MAX_TOKENS: u32 = 8192;

#[derive(Serialize)]
struct BlockMessage<'a> {
    role: Role,
    content: Content<'a>,
}

pub(in crate::wire) fn write(out: &Outgoing, mut body: Fields) -> serde_json::Result<Vec<u8>> {
    let (sampling, tools) = (&out.spec.sampling, out.request.tools);
    body.put("max_tokens", sampling.max_tokens.or(Some(DEFAULT_MAX_TOKENS)))?;
    body.put("stop_sequences", unless_empty(sampling.stop.clone()))?;
    let offer = |tool: &ToolSpec| {
        let name = tool_name(&tool.name, tools);
        json!({"name": name, "description": tool.description, "input_schema": tool.parameters})
    };
    body.put("tools", unless_empty(tools.iter().map(offer).collect()))?;
    let mut config = Value::Null;
    if let Some(effort) = &sampling.reasoning_effort {
        config["effort"] = effort.as_str().into();
    }
    if let Some(output) = out.schema() {
        config["format"] = json!({"type": "json_schema", "schema": output.schema});
    }
    body.put("output_config", config.as_object())?;
    let (system, rest) = out.system_and_rest();
    match out.cache_plan().zip(system.as_deref()) {
        Some((plan, text)) => body.put("system", Some(text_blocks(plan.system_pieces(text))))?,
        None => body.put("system", system.as_deref())?,
    }
    let groups = rest.chunk_by(|a, b| (a.role == Role::Assistant) == (b.role == Role::Assistant));
    let mut turns: Vec<_> = groups.map(|group| turn(group, tools)).collect();
    if let Some((plan, last)) = out.cache_plan().zip(turns.last_mut()) {
        mark_last(&mut last.content, plan);
    }
    body.end("messages", turns)
}

fn mark_last(content: &mut Content<'_>, plan: CachePlan<'_>) {
    match (&mut *content, plan.last_message) {
        (Content::Parts(blocks), LastMessage::Stays) => {
            blocks.last_mut().into_iter().for_each(mark)
        }
        (Content::Parts(_), _) | (_, LastMessage::Differs) => {}
        (Content::Text(text), _) => *content = Content::Parts(text_blocks(plan.last_pieces(text))),
    }
}

fn text_blocks<'a>(pieces: impl IntoIterator<Item = Piece<'a>>) -> Vec<Value> {
    let block = |(text, is_marked): Piece<'_>| {
        let mut block = json!({"type": "text", "text": text});
        if is_marked {
            mark(&mut block);
        }
        block
    };
    pieces.into_iter().map(block).collect()
}

fn mark(block: &mut Value) {
    block["cache_control"] = json!({"type": "ephemeral"});
}

fn turn<'a>(group: &'a [Message], tools: &[ToolSpec]) -> BlockMessage<'a> {
    let role = if group[0].role == Role::Assistant { Role::Assistant } else { Role::User };
    if let [message] = group
        && let [Part::Text(text)] = message.parts.as_slice()
        && !text.trim().is_empty()
    {
        return BlockMessage { role, content: Content::Text(text.into()) };
    }
    let mut blocks = Vec::new();
    for message in group {
        blocks.extend_from_slice(items(echoed(message, "messages")));
        blocks.extend(message.parts.iter().filter_map(|part| block(part, tools)));
    }
    blocks.sort_by_key(|block| block["type"] != "tool_result");
    BlockMessage {
        role,
        content: unless_empty(blocks)
            .map_or(Content::Text(unless_blank("").into()), Content::Parts),
    }
}

fn block(part: &Part, tools: &[ToolSpec]) -> Option<Value> {
    Some(match part {
        Part::Text(text) if !text.trim().is_empty() => json!({"type": "text", "text": text}),
        Part::Image(image) => {
            let source =
                json!({"type": "base64", "media_type": image.media_type, "data": image.base64});
            json!({"type": "image", "source": source})
        }
        Part::ToolCall(call) => json!({
            "type": "tool_use", "id": plain_id(&call.id), "name": tool_name(&call.name, tools),
            "input": object_arguments(call),
        }),
        Part::ToolResult(result) => json!({
            "type": "tool_result", "tool_use_id": plain_id(&result.call_id), "is_error": result.is_error,
            "content": unless_blank(&result.content),
        }),
        _ => return None,
    })
}
