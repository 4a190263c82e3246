use runlines_core::{Message, Part, Role, ToolSpec};
use serde::Serialize;
use serde_json::{Value, json};

use crate::wire::draft::items;
use crate::wire::names::tool_name;
use crate::wire::outgoing::{
    Content, Fields, Outgoing, data_url, echoed, has_media, sendable_arguments, unless_empty,
};

#[derive(Serialize)]
#[serde(untagged)]
enum Item<'a> {
    Message { r#type: &'static str, role: Role, content: Content<'a> },
    Other(Value),
}

pub(in crate::wire) fn write(out: &Outgoing, mut body: Fields) -> serde_json::Result<Vec<u8>> {
    let (sampling, tools) = (&out.spec.sampling, out.request.tools);
    body.put("store", Some(false))?;
    body.put("max_output_tokens", sampling.max_tokens)?;
    body.put("reasoning", sampling.reasoning_effort.as_ref().map(|e| json!({"effort": e})))?;
    let needs_echo = out.dialect.encrypted_reasoning && !tools.is_empty();
    body.put("include", needs_echo.then_some(["reasoning.encrypted_content"]))?;
    let offer = |tool: &ToolSpec| {
        json!({
            "type": "function", "name": tool_name(&tool.name, tools),
            "description": tool.description, "parameters": tool.parameters, "strict": false,
        })
    };
    body.put("tools", unless_empty(tools.iter().map(offer).collect()))?;
    let format = out.schema().map(|schema| {
        let mut format = json!(schema);
        format["type"] = "json_schema".into();
        json!({"format": format})
    });
    body.put("text", format)?;
    let (system, rest) = out.system_and_rest();
    body.put("instructions", system)?;
    let mut input = Vec::with_capacity(rest.len());
    rest.iter().for_each(|message| add_items(&mut input, message, tools));
    body.end("input", input)
}

fn add_items<'a>(input: &mut Vec<Item<'a>>, message: &'a Message, tools: &[ToolSpec]) {
    let echo = items(echoed(message, "responses"));
    if !echo.is_empty() {
        return input.extend(echo.iter().cloned().map(Item::Other));
    }
    input.extend(message.tool_results().map(|result| {
        Item::Other(json!({"type": "function_call_output", "call_id": result.call_id, "output": result.content}))
    }));
    let has_tools =
        message.tool_calls().next().is_some() || message.tool_results().next().is_some();
    if !has_tools || has_media(message) || !message.text().is_empty() {
        let (role, content) = match message.role {
            Role::Assistant | Role::System => (message.role, Content::Text(message.text())),
            Role::User | Role::Tool => (Role::User, Content::of(message, part)),
        };
        input.push(Item::Message { r#type: "message", role, content });
    }
    input.extend(message.tool_calls().map(|call| {
        Item::Other(json!({
            "type": "function_call", "call_id": call.id, "name": tool_name(&call.name, tools),
            "arguments": sendable_arguments(call),
        }))
    }));
}

fn part(part: &Part) -> Option<Value> {
    match part {
        Part::Text(text) if !text.is_empty() => Some(json!({"type": "input_text", "text": text})),
        Part::Image(image) => Some(json!({"type": "input_image", "image_url": data_url(image)})),
        _ => None,
    }
}
