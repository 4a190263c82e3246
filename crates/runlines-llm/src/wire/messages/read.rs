use runlines_core::{HostedCall, ToolResult};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::wire::draft::{Draft, append, text_of, tool_call};
use crate::wire::json::{parse, refuse_error};
use crate::wire::usage::Counts;

#[derive(Deserialize)]
struct Body {
    model: Option<String>,
    content: Option<Vec<Value>>,
    stop_reason: Option<String>,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    r#type: String,
    index: Option<u64>,
    message: Option<Body>,
    content_block: Value,
    delta: Value,
    usage: Option<Counts>,
    error: Option<Value>,
}

pub(in crate::wire) fn read_whole(draft: &mut Draft, json: &[u8]) -> Result<(), Failure> {
    start(draft, parse(json)?)?;
    keep_thinking(draft);
    Ok(())
}

pub(in crate::wire) fn read_event(draft: &mut Draft, json: &[u8]) -> Result<(), Failure> {
    let event: Event = parse(json)?;
    refuse_error(event.error)?;
    let index = event.index.unwrap_or(0);
    match (event.r#type.as_str(), event.message) {
        ("message_start", Some(message)) => start(draft, message)?,
        ("content_block_start", _) => add_block(draft, index, event.content_block),
        ("content_block_delta", _) => add_delta(draft, index, &event.delta),
        ("message_delta", _) => {
            let earlier = draft.usage;
            draft.count(event.usage, |counts| counts.beside(earlier));
            let reason = event.delta["stop_reason"].as_str().map(str::to_owned);
            draft.stop_reason = reason.or(draft.stop_reason.take());
            keep_thinking(draft);
        }
        ("content_block_stop" | "message_stop" | "ping", _) => {}
        (kind, _) => draft.skip("event", kind),
    }
    Ok(())
}

fn start(draft: &mut Draft, body: Body) -> Result<(), Failure> {
    refuse_error(body.error)?;
    draft.count(body.usage, |counts| counts.beside(None));
    draft.has_answer = body.content.is_some();
    (draft.model, draft.stop_reason) = (body.model, body.stop_reason);
    for (index, block) in (0..).zip(body.content.unwrap_or_default()) {
        add_block(draft, index, block);
    }
    Ok(())
}

fn add_block(draft: &mut Draft, index: u64, block: Value) {
    draft.has_answer = true;
    let kind = block["type"].as_str().unwrap_or_default();
    draft.breaks_line |= kind != "text";
    match kind {
        "text" => draft.add_speech(&text_of(&block["text"])),
        "tool_use" => {
            draft.call_at.insert(index, draft.calls.len());
            draft.calls.push(tool_call(&block["id"], &block["name"], &block["input"]));
        }
        "thinking" | "redacted_thinking" => {
            draft.reasoning += &text_of(&block["thinking"]);
            draft.blocks.insert(index, block);
        }
        "container_upload" | "compaction" => {}
        _ if kind.ends_with("_tool_result") => add_hosted_result(draft, &block),
        _ => match HostedCall::read(&block) {
            Some(hosted) => {
                draft.call_at.insert(index, draft.calls.len());
                draft.add_hosted(hosted);
            }
            None => draft.skip("block", kind),
        },
    }
}

/// After `pause_turn`, the call may have been in an earlier reply.
fn add_hosted_result(draft: &mut Draft, block: &Value) {
    let Some(place) = draft.calls.iter().position(|call| block["tool_use_id"] == call.id) else {
        return;
    };
    let (call, content) = (&draft.calls[place], &block["content"]);
    let result = ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        content: content[0]["text"].as_str().map_or_else(|| text_of(content), str::to_owned),
        is_error: block["is_error"] == true || content["error_code"].is_string(),
    };
    draft.hosted.entry(place).and_modify(|kept| *kept = Some(result));
}

fn add_delta(draft: &mut Draft, index: u64, delta: &Value) {
    const KNOWN: [&str; 6] =
        ["text", "input_json", "thinking", "signature", "citations", "compaction"];
    let kind = delta["type"].as_str().unwrap_or("text_delta");
    if !kind.strip_suffix("_delta").is_some_and(|name| KNOWN.contains(&name)) {
        return draft.skip("delta", kind);
    }
    draft.text += delta["text"].as_str().unwrap_or_default();
    draft.reasoning += delta["thinking"].as_str().unwrap_or_default();
    let json = delta["partial_json"].as_str().filter(|piece| !piece.is_empty());
    if let (Some(piece), Some(place)) = (json, draft.call_at.get(&index)) {
        let arguments = &mut draft.calls[*place].arguments;
        // The block opens with an empty object that the pieces replace.
        if arguments == "{}" && !piece.trim().is_empty() {
            arguments.clear();
        }
        arguments.push_str(piece);
    }
    for key in ["thinking", "signature"] {
        if let (Some(piece), Some(block)) = (delta[key].as_str(), draft.blocks.get_mut(&index)) {
            append(block, key, piece);
        }
    }
}

fn keep_thinking(draft: &mut Draft) {
    if !draft.blocks.is_empty() {
        draft.echo =
            json!({"messages": std::mem::take(&mut draft.blocks).into_values().collect::<Value>()});
    }
}
