//! Changing the tool results in a request that another program made.

use runlines_core::suite::ToolOutput;
use runlines_core::{Message, Role, ToolResult};
use serde_json::{Value, json};

use super::format::Format;
use super::seen::read_request;

/// `edit` is given each result in order, and whether it is new, which means that no reply of the
/// model follows it. `None` if nothing was changed.
pub fn edit_tool_results(
    format: Format,
    body: &[u8],
    mut edit: impl FnMut(&ToolResult, bool) -> Option<ToolOutput>,
) -> Option<Vec<u8>> {
    let messages = read_request(format, body).ok()?.messages;
    let last_reply = messages.iter().rposition(|message| message.role == Role::Assistant);
    let (old, new) = messages.split_at(last_reply.unwrap_or(0));
    let results = [(old, false), (new, true)].into_iter().flat_map(|(part, is_new)| {
        part.iter().flat_map(Message::tool_results).map(move |result| (result, is_new))
    });
    let results = Vec::from_iter(results);
    let mut body: Value = serde_json::from_slice(body).ok()?;
    let places = results_in(&mut body, format);
    if places.len() != results.len() {
        return None;
    }
    let mut is_changed = false;
    for (place, (result, is_new)) in places.into_iter().zip(results) {
        if let Some(output) = edit(result, is_new) {
            write(place, format, output);
            is_changed = true;
        }
    }
    is_changed.then(|| body.to_string().into_bytes())
}

fn results_in(body: &mut Value, format: Format) -> Vec<&mut Value> {
    let (turns, blocks) = match format {
        Format::Responses => ("input", "content"),
        Format::Gemini => ("contents", "parts"),
        _ => ("messages", "content"),
    };
    let mut found = Vec::new();
    for turn in items_mut(body, turns) {
        let kind = turn["role"].as_str().or(turn["type"].as_str()).unwrap_or_default();
        let is_result = matches!(kind, "tool" | "function") || kind.ends_with("_call_output");
        if is_result && format != Format::Gemini {
            found.push(turn);
            continue;
        }
        for block in items_mut(turn, blocks) {
            let keys = ["toolResult", "functionResponse", "function_response"];
            match keys.into_iter().find(|key| block[key].is_object()) {
                Some(key) => found.push(&mut block[key]),
                None if block["type"] == "tool_result" => found.push(block),
                None => {}
            }
        }
    }
    found
}

fn items_mut<'a>(
    object: &'a mut Value,
    key: &str,
) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}

fn write(result: &mut Value, format: Format, output: ToolOutput) {
    let labelled = || output.clone().unwrap_or_else(|error| format!("Error: {error}"));
    match (format, &output) {
        (Format::Gemini, Ok(text)) => result["response"] = json!({"result": text}),
        (Format::Gemini, Err(error)) => result["response"] = json!({"error": error}),
        (Format::Messages, Ok(text) | Err(text)) => {
            result["content"] = text.as_str().into();
            result["is_error"] = output.is_err().into();
        }
        (Format::Converse, _) => {
            result["content"] = json!([{"text": labelled()}]);
            // Many of Bedrock's models refuse a `status`, so none is added.
            if let Some(status) = result.get_mut("status") {
                *status = if output.is_ok() { "success" } else { "error" }.into();
            }
        }
        (Format::Responses, _) => result["output"] = labelled().into(),
        (Format::Chat | Format::Ollama, _) => result["content"] = labelled().into(),
    }
}
