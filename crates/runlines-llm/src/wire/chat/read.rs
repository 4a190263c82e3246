use runlines_core::json::has_text;
use runlines_core::{HostedCall, ToolCall};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::failure::Failure;
use crate::wire::draft::{Draft, append, items, text_of};
use crate::wire::json::{parse, refuse_error};
use crate::wire::usage::Counts;

/// Keys that servers add to a message or a chunk, and that are neither words nor calls.
const BOOKKEEPING: [&str; 13] = [
    "id",
    "object",
    "type",
    "name",
    "model",
    "channel",
    "provider",
    "service_tier",
    "system_fingerprint",
    "obfuscation",
    "padding",
    "extra_content",
    "provider_specific_fields",
];

#[derive(Deserialize)]
struct Body {
    model: Option<String>,
    choices: Option<Vec<Choice>>,
    usage: Option<Counts>,
    error: Option<Value>,
    /// Perplexity's sign that it searched.
    citations: Option<Vec<IgnoredAny>>,
}

#[derive(Deserialize)]
struct Choice {
    index: Option<u64>,
    message: Option<Said>,
    delta: Option<Said>,
    finish_reason: Option<String>,
    error: Option<Value>,
    #[serde(flatten)]
    other: Map<String, Value>,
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
    audio: Value,
    annotations: Value,
    /// Groq's server-side tools.
    executed_tools: Value,
    #[serde(rename = "role")]
    _role: IgnoredAny,
    #[serde(flatten)]
    other: Map<String, Value>,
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
    let Some(mut choices) = body.choices else {
        // Some servers put events of their own between the chunks.
        skip_unknown(draft, "event with", &parse(json)?, &["usage"]);
        return Ok(());
    };
    let first = choices.iter().position(|c| !is_piece || c.index.unwrap_or(0) == 0);
    let first = first.map(|place| choices.remove(place));
    let mut others = choices.iter().flat_map(|other| other.message.iter().chain(&other.delta));
    if others.any(|said| has_text(&said.tool_calls) || has_text(&said.function_call)) {
        draft.skip("further choice with", "tool_calls");
    }
    let Some(choice) = first else { return Ok(()) };
    refuse_error(choice.error)?;
    let reason = choice.finish_reason.filter(|reason| !reason.is_empty());
    draft.has_answer |= reason.as_deref() == Some("content_filter");
    // Some gateways end every stream with `stop`, after the real reason.
    let earlier = draft.stop_reason.take();
    draft.stop_reason =
        if reason.as_deref() == Some("stop") { earlier.or(reason) } else { reason.or(earlier) };
    let said = if is_piece { choice.delta.or(choice.message) } else { choice.message };
    let Some(said) = said else {
        let read = [
            "content_filter_results",
            "content_filter_offsets",
            "native_finish_reason",
            "stop_reason",
        ];
        skip_unknown(draft, "choice with", &choice.other, &read);
        return Ok(());
    };
    draft.has_answer = true;
    add_text(draft, &said);
    add_reasoning(draft, &said);
    for call in items(&said.tool_calls) {
        let function = call.get("function").or(call.get("custom")).unwrap_or(call);
        add_call(draft, call, function, is_piece);
    }
    if has_text(&said.tool_calls) && !said.tool_calls.is_array() {
        draft.skip("form of", "tool_calls");
    }
    if said.function_call.is_object() && items(&said.tool_calls).is_empty() {
        add_call(draft, &Value::Null, &said.function_call, is_piece);
    }
    let cites = items(&said.annotations).iter().any(|note| note["type"] == "url_citation");
    if cites || body.citations.is_some_and(|sources| !sources.is_empty()) {
        draft.add_hosted_once("web_search".into(), String::new());
    }
    for tool in items(&said.executed_tools) {
        let name = text_of(tool.get("name").unwrap_or(&tool["type"]));
        draft.add_hosted_once(name, text_of(&tool["arguments"]));
    }
    skip_unknown(draft, "key", &said.other, &[]);
    Ok(())
}

fn skip_unknown(draft: &mut Draft, what: &str, members: &Map<String, Value>, read: &[&str]) {
    let is_known = |key: &str| {
        BOOKKEEPING.contains(&key)
            || read.contains(&key)
            || key.ends_with("_id")
            || ["reasoning", "thinking", "thought"].iter().any(|word| key.contains(word))
    };
    if let Some((key, _)) = members.iter().find(|(key, value)| !is_known(key) && has_text(value)) {
        draft.skip(what, key);
    }
}

fn add_text(draft: &mut Draft, said: &Said) {
    match &said.content {
        Value::Array(parts) => parts.iter().for_each(|part| add_part(draft, part)),
        content => draft.text += &text_of(content),
    }
    draft.text += said.audio["transcript"].as_str().unwrap_or_default();
    if let Some(refusal) = said.refusal.as_deref().filter(|text| !text.is_empty()) {
        draft.is_refusal = true;
        draft.text += refusal;
    }
}

fn add_part(draft: &mut Draft, part: &Value) {
    let text = part["text"].as_str().or(part["refusal"].as_str()).or(part.as_str());
    match (part["type"].as_str().unwrap_or("text"), text) {
        ("text" | "output_text" | "refusal", Some(text)) => draft.text += text,
        ("thinking" | "reasoning" | "redacted_thinking" | "reference", _) => {}
        (kind, _) => match HostedCall::read(part) {
            Some(hosted) => draft.add_hosted(hosted),
            None => draft.skip("part", kind),
        },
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
        _ if draft.hosted.contains_key(place) => false,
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
    known.arguments += &text_of(function.get("arguments").unwrap_or(&function["input"]));
    if call["extra_content"].is_object() {
        draft.echo["extra_content"][place.to_string()] = call["extra_content"].clone();
    }
}
