use runlines_core::{HostedCall, Usage};
use serde_json::{Value, json};

use super::request::tool_result;
use crate::failure::Failure;
use crate::wire::draft::{Draft, append, items, text_of, tool_call};
use crate::wire::json::{count, members, parse, refuse_error};

/// `p` pads an event to hide its length.
const BOOKKEEPING: [&str; 3] = ["p", "role", "contentBlockIndex"];

pub(in crate::wire) fn read_whole(draft: &mut Draft, json: &[u8]) -> Result<(), Failure> {
    let body: Value = parse(json)?;
    refuse_error(body.get("error").cloned())?;
    add_usage(draft, &body["usage"]);
    draft.skip_other_keys("output", &body["output"], &["message"]);
    let message = &body["output"]["message"];
    draft.skip_other_keys("key", message, &["role", "content"]);
    draft.has_answer = message["content"].is_array();
    for (index, block) in (0..).zip(items(&message["content"])) {
        add_block(draft, index, block);
    }
    stop(draft, &body);
    Ok(())
}

pub(in crate::wire) fn read_event(
    draft: &mut Draft,
    name: &str,
    json: &[u8],
) -> Result<(), Failure> {
    let event: Value = parse(json)?;
    refuse_error(event.get("error").cloned())?;
    let index = count(&event["contentBlockIndex"]);
    match name {
        "messageStart" => draft.has_answer = true,
        "contentBlockStart" | "contentBlockDelta" => {
            for (key, block) in members(&event).filter(|(key, _)| !BOOKKEEPING.contains(key)) {
                match key {
                    "start" => add_block(draft, index, block),
                    "delta" => add_delta(draft, index, block),
                    _ => draft.skip("key", key),
                }
            }
        }
        "contentBlockStop" => draft.breaks_line |= draft.call_at.contains_key(&index),
        "messageStop" => stop(draft, &event),
        "metadata" => add_usage(draft, &event["usage"]),
        _ => draft.skip("event", name),
    }
    Ok(())
}

fn add_block(draft: &mut Draft, index: u64, block: &Value) {
    for (kind, content) in members(block) {
        match kind {
            "text" => draft.add_speech(&text_of(content)),
            "citationsContent" => {
                draft.skip_other_keys("key", content, &["content", "citations"]);
                items(&content["content"]).iter().for_each(|part| add_block(draft, index, part));
            }
            "toolUse" => {
                let call = tool_call(&content["toolUseId"], &content["name"], &content["input"]);
                draft.breaks_line = true;
                draft.call_at.insert(index, draft.calls.len());
                match content["type"].is_string() {
                    true => draft.add_hosted(HostedCall { call, result: None }),
                    false => draft.calls.push(call),
                }
            }
            "toolResult" => {
                let result = tool_result(content);
                let place = draft.calls.iter().position(|call| call.id == result.call_id);
                if let Some(kept) = place.and_then(|place| draft.hosted.get_mut(&place)) {
                    *kept = Some(result);
                    draft.call_at.extend(place.map(|place| (index, place)));
                }
            }
            "reasoningContent" => {
                draft.reasoning += &text_of(&content["reasoningText"]["text"]);
                draft.blocks.insert(index, block.clone());
            }
            "image" | "cachePoint" => {}
            _ => draft.skip("block", kind),
        }
    }
}

fn add_delta(draft: &mut Draft, index: u64, delta: &Value) {
    let place = draft.call_at.get(&index).copied();
    for (kind, piece) in members(delta) {
        match (kind, place) {
            ("text", _) => draft.add_speech(&text_of(piece)),
            ("toolUse", Some(place)) => draft.calls[place].arguments += &text_of(&piece["input"]),
            ("toolResult", Some(place)) => {
                let more = tool_result(&json!({"content": piece})).content;
                let kept = draft.hosted.get_mut(&place).into_iter().flatten();
                kept.for_each(|result| result.content += &more);
            }
            ("reasoningContent", _) => {
                draft.reasoning += &text_of(&piece["text"]);
                let kept = &mut draft.blocks.entry(index).or_default()["reasoningContent"];
                for (key, piece) in members(piece) {
                    if key == "redactedContent" {
                        append(kept, key, &text_of(piece));
                    } else {
                        // The format requires the text, even if it is empty.
                        append(&mut kept["reasoningText"], "text", "");
                        append(&mut kept["reasoningText"], key, &text_of(piece));
                    }
                }
            }
            ("citation" | "image", _) => {}
            _ => draft.skip("delta", kind),
        }
    }
}

fn stop(draft: &mut Draft, end: &Value) {
    draft.stop_reason = end["stopReason"].as_str().map(Into::into);
    if !draft.blocks.is_empty() {
        let blocks: Value = std::mem::take(&mut draft.blocks).into_values().collect();
        draft.echo = json!({"converse": blocks});
    }
}

/// Cached tokens are beside the input.
fn add_usage(draft: &mut Draft, usage: &Value) {
    if !usage["inputTokens"].is_number() {
        return;
    }
    let cache_read = count(&usage["cacheReadInputTokens"]);
    let cache_write = count(&usage["cacheWriteInputTokens"]);
    let for_an_hour = items(&usage["cacheDetails"]).iter().find(|detail| detail["ttl"] == "1h");
    draft.usage = Some(Usage {
        input: count(&usage["inputTokens"]).saturating_add(cache_read).saturating_add(cache_write),
        output: count(&usage["outputTokens"]),
        cache_read,
        cache_write,
        cache_write_1h: for_an_hour.map_or(0, |detail| count(&detail["inputTokens"])),
        ..Usage::default()
    });
}
