use runlines_core::ToolCall;
use serde::Deserialize;
use serde_json::Value;

use crate::failure::Failure;
use crate::wire::draft::{Draft, append, items, text_of};
use crate::wire::reader::{parse, refuse_error};
use crate::wire::usage::Counts;

#[derive(Deserialize)]
struct Body {
    model: Option<String>,
    choices: Option<Vec<Choice>>,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    index: Option<u64>,
    message: Option<Said>,
    delta: Option<Said>,
    finish_reason: Option<String>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Said {
    content: Value,
    refusal: Option<String>,
    reasoning: Value,
    reasoning_content: Value,
    reasoning_details: Value,
    thinking_blocks: Value,
    tool_calls: Value,
    function_call: Value,
}

pub(in crate::wire) fn read_whole(draft: &mut Draft, json: &[u8]) -> Result<(), Failure> {
    read(draft, json, false)
}

pub(in crate::wire) fn read_event(draft: &mut Draft, json: &[u8]) -> Result<(), Failure> {
    read(draft, json, true)
}

fn read(draft: &mut Draft, json: &[u8], is_piece: bool) -> Result<(), Failure> {
    let body: Body = parse(json)?;
    refuse_error(body.error)?;
    draft.model = body.model.filter(|name| !name.is_empty()).or(draft.model.take());
    draft.count(body.usage, Counts::inclusive);
    let mut choices = body.choices.into_iter().flatten();
    let Some(choice) = choices.find(|c| !is_piece || c.index.unwrap_or(0) == 0) else {
        return Ok(());
    };
    refuse_error(choice.error)?;
    let reason = choice.finish_reason.filter(|reason| !reason.is_empty());
    draft.has_answer |= reason.as_deref() == Some("content_filter");
    draft.stop_reason = reason.or(draft.stop_reason.take());
    let said = if is_piece { choice.delta.or(choice.message) } else { choice.message };
    let Some(said) = said else { return Ok(()) };
    draft.has_answer = true;
    add_text(draft, &said);
    add_reasoning(draft, &said);
    for call in items(&said.tool_calls) {
        add_call(draft, call, call.get("function").unwrap_or(call), is_piece);
    }
    if said.function_call.is_object() && items(&said.tool_calls).is_empty() {
        add_call(draft, &Value::Null, &said.function_call, is_piece);
    }
    Ok(())
}

fn add_text(draft: &mut Draft, said: &Said) {
    match &said.content {
        Value::Array(parts) => {
            let texts =
                parts.iter().filter(|part| part["type"] == "text" || part["type"].is_null());
            draft.text.extend(texts.filter_map(|part| part["text"].as_str().or(part.as_str())));
        }
        content => draft.text += &text_of(content),
    }
    if let Some(refusal) = said.refusal.as_deref().filter(|text| !text.is_empty()) {
        draft.is_refusal = true;
        draft.text += refusal;
    }
}

fn add_reasoning(draft: &mut Draft, said: &Said) {
    let texts = [("reasoning_content", &said.reasoning_content), ("reasoning", &said.reasoning)];
    if let Some((key, piece)) = texts.iter().find_map(|(key, text)| Some((key, text.as_str()?))) {
        draft.reasoning += piece;
        append(&mut draft.echo["chat"], key, piece);
    }
    let lists = [
        ("reasoning_details", &said.reasoning_details),
        ("thinking_blocks", &said.thinking_blocks),
    ];
    for (key, list) in lists {
        for block in items(list) {
            match &mut draft.echo["chat"][key] {
                Value::Array(kept) => kept.push(block.clone()),
                unset => *unset = vec![block.clone()].into(),
            }
        }
    }
}

/// A piece continues the call with its index, or else the last one, unless it brings another id or
/// a second name.
fn add_call(draft: &mut Draft, call: &Value, function: &Value, is_piece: bool) {
    let (id, name, index) =
        (text_of(&call["id"]), text_of(&function["name"]), call["index"].as_u64());
    let earlier =
        index.map_or(draft.calls.len().checked_sub(1), |i| draft.call_at.get(&i).copied());
    let continues = |place: &usize| match &draft.calls[*place] {
        known if !id.is_empty() && !known.id.is_empty() => known.id == id,
        known => index.is_some() || name.is_empty() || known.name.is_empty(),
    };
    let place = earlier.filter(|place| is_piece && continues(place)).unwrap_or_else(|| {
        draft.calls.push(ToolCall {
            id: String::new(),
            name: String::new(),
            arguments: String::new(),
        });
        draft.calls.len() - 1
    });
    draft.call_at.extend(index.map(|index| (index, place)));
    let known = &mut draft.calls[place];
    for (kept, sent) in [(&mut known.id, id), (&mut known.name, name)] {
        if kept.is_empty() {
            *kept = sent;
        }
    }
    known.arguments += &text_of(&function["arguments"]);
    if call["extra_content"].is_object() {
        draft.echo["extra_content"][place.to_string()] = call["extra_content"].clone();
    }
}
