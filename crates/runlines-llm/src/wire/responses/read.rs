use serde::Deserialize;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::wire::draft::{Draft, items, text_of, tool_call};
use crate::wire::reader::{parse, refuse_error};
use crate::wire::usage::Counts;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Body {
    model: Option<String>,
    status: Option<String>,
    incomplete_details: Value,
    output: Option<Vec<Value>>,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    r#type: String,
    delta: Value,
    item: Value,
    response: Body,
    error: Option<Value>,
}

pub(in crate::wire) fn read_whole(draft: &mut Draft, json: &[u8]) -> Result<(), Failure> {
    end(draft, parse(json)?)
}

pub(in crate::wire) fn read_event(draft: &mut Draft, json: &[u8]) -> Result<(), Failure> {
    let mut event: Event = parse(json)?;
    refuse_error(event.error)?;
    match event.r#type.strip_prefix("response.").unwrap_or(&event.r#type) {
        "error" => refuse_error(Some(parse(json)?))?,
        "output_text.delta" => draft.text += &text_of(&event.delta),
        "output_item.done" => drop(draft.blocks.insert(draft.blocks.len() as u64, event.item)),
        status @ ("completed" | "incomplete" | "failed") => {
            event.response.status.get_or_insert_with(|| status.to_owned());
            end(draft, event.response)?;
        }
        _ => {}
    }
    Ok(())
}

fn end(draft: &mut Draft, body: Body) -> Result<(), Failure> {
    refuse_error(body.error)?;
    draft.count(body.usage, Counts::inclusive);
    draft.model = body.model;
    draft.stop_reason = body.incomplete_details["reason"].as_str().map(Into::into).or(body.status);
    draft.has_answer = body.output.is_some() || !draft.blocks.is_empty() || !draft.text.is_empty();
    // Only the items of `output_item.done` are sure to hold the encrypted reasoning.
    let streamed: Vec<Value> = std::mem::take(&mut draft.blocks).into_values().collect();
    let listed = body.output.unwrap_or_default();
    let output = if streamed.len() >= listed.len() { streamed } else { listed };
    if output.iter().any(|item| item["type"] == "message") {
        draft.text.clear();
    }
    output.iter().for_each(|item| add_item(draft, item));
    if output.iter().any(|item| item["encrypted_content"].is_string() || item["phase"].is_string())
    {
        draft.echo = json!({"responses": output});
    }
    Ok(())
}

fn add_item(draft: &mut Draft, item: &Value) {
    let parts = items(&item["summary"]).iter().chain(items(&item["content"]));
    let texts = parts.clone().filter_map(|part| part["text"].as_str().or(part["refusal"].as_str()));
    match item["type"].as_str() {
        Some("message") => {
            draft.is_refusal |= parts.clone().any(|part| part["type"] == "refusal");
            if !draft.text.is_empty() {
                draft.text.push('\n');
            }
            draft.text.extend(texts);
        }
        Some("reasoning") => draft.reasoning.extend(texts),
        Some("function_call") => {
            draft.calls.push(tool_call(&item["call_id"], &item["name"], &item["arguments"]));
        }
        _ => {}
    }
}
