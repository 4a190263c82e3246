use std::mem::take;

use runlines_core::HostedCall;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::wire::draft::{Draft, items, text_of, tool_call};
use crate::wire::json::{parse, refuse_error};
use crate::wire::usage::{Counts, count_searches};

/// Events whose names start so tell of the progress of an item, which also comes whole.
const PROGRESS: [&str; 20] = [
    "created",
    "queued",
    "in_progress",
    "keepalive",
    "ping",
    "content_part.",
    "output_text.",
    "refusal.",
    "reasoning",
    "function_call_arguments.",
    "custom_tool_call_input.",
    "web_search_call.",
    "file_search_call.",
    "code_interpreter_call",
    "image_generation_call.",
    "mcp_call",
    "mcp_list_tools.",
    "shell_call",
    "apply_patch_call",
    "tool_search_call",
];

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
    output_index: Option<u64>,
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
        "output_item.added" => {
            draft.begun.insert(event.output_index.unwrap_or(draft.begun.len() as u64), event.item);
        }
        "output_item.done" => drop(draft.blocks.insert(draft.blocks.len() as u64, event.item)),
        status @ ("completed" | "incomplete" | "failed") => {
            event.response.status.get_or_insert_with(|| status.to_owned());
            end(draft, event.response)?;
        }
        kind if PROGRESS.iter().any(|known| kind.starts_with(known)) => {}
        _ => draft.skip("event", &event.r#type),
    }
    Ok(())
}

fn end(draft: &mut Draft, body: Body) -> Result<(), Failure> {
    draft.count(body.usage, Counts::inclusive);
    draft.model = body.model;
    if let Some(usage) = &mut draft.usage {
        count_searches(usage, body.output.iter().flatten());
        count_searches(usage, draft.blocks.values());
    }
    draft.stop_reason = body.incomplete_details["reason"].as_str().map(Into::into).or(body.status);
    draft.has_answer = body.output.is_some() || !draft.blocks.is_empty() || !draft.text.is_empty();
    // Only the items of `output_item.done` are sure to contain the encrypted reasoning.
    let streamed: Vec<Value> = take(&mut draft.blocks).into_values().collect();
    let listed = body.output.unwrap_or_default();
    let (mut output, other) =
        if streamed.len() >= listed.len() { (streamed, listed) } else { (listed, streamed) };
    add_missing_calls(&mut output, other.into_iter().chain(take(&mut draft.begun).into_values()));
    let shown = take(&mut draft.text);
    output.iter().for_each(|item| add_item(draft, item));
    let letters = |text: &str| text.split_whitespace().collect::<String>();
    if !letters(&draft.text).contains(&letters(&shown)) {
        // The user has read the pieces, whatever the end says.
        let is_longer = letters(&shown).contains(&letters(&draft.text));
        draft.text = if is_longer { shown } else { format!("{shown}\n{}", draft.text) };
    }
    if output.iter().any(|item| item["encrypted_content"].is_string() || item["phase"].is_string())
    {
        draft.echo = json!({"responses": output});
    }
    refuse_error(body.error)
}

/// Adds what only another telling of the same reply has. Servers do not keep ids alike between
/// tellings, so items are told apart by type and name.
fn add_missing_calls(output: &mut Vec<Value>, others: impl Iterator<Item = Value>) {
    for item in others.filter(|item| item["type"] != "message" && item["type"] != "reasoning") {
        let is_same =
            |known: &Value| known["type"] == item["type"] && known["name"] == item["name"];
        if !item.is_null() && !output.iter().any(is_same) {
            output.push(item);
        }
    }
}

/// The calls that a stream had told of when it broke off.
pub(in crate::wire) fn add_unfinished(draft: &mut Draft) {
    let mut output: Vec<Value> = take(&mut draft.blocks).into_values().collect();
    add_missing_calls(&mut output, take(&mut draft.begun).into_values());
    output.iter().filter(|item| item["type"] != "message").for_each(|item| add_item(draft, item));
}

fn add_item(draft: &mut Draft, item: &Value) {
    let parts = items(&item["summary"]).iter().chain(items(&item["content"]));
    let texts = parts.clone().filter_map(|part| part["text"].as_str().or(part["refusal"].as_str()));
    match item["type"].as_str().unwrap_or_default() {
        "message" => {
            for kind in parts.clone().map(|part| part["type"].as_str().unwrap_or("text")) {
                match kind {
                    "output_text" | "text" => {}
                    "refusal" => draft.is_refusal = true,
                    _ => draft.skip("part", kind),
                }
            }
            if !draft.text.is_empty() {
                draft.text.push('\n');
            }
            draft.text.extend(texts.chain(item["content"].as_str()));
        }
        "reasoning" => draft.reasoning.extend(texts),
        "function_call" => {
            draft.calls.push(tool_call(&item["call_id"], &item["name"], &item["arguments"]));
        }
        // A call that needs approval comes as an `mcp_call` once it has it.
        "mcp_list_tools" | "mcp_approval_request" | "compaction" | "tool_search_output" => {}
        "shell_call_output" => {}
        kind => match HostedCall::read(item) {
            Some(hosted) => draft.add_hosted(hosted),
            None => draft.skip("item", kind),
        },
    }
}
