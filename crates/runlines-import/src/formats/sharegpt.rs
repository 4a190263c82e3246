//! ShareGPT's conversations, with the tool calls that fine-tuning sets add to them.

use serde_json::{Value, json};

use crate::json::{first, items, text, unquoted};

pub(super) fn is_conversation(record: &Value) -> bool {
    record["conversations"].is_array()
}

pub(super) fn as_log(record: &Value) -> Value {
    json!({
        "messages": Vec::from_iter(items(&record["conversations"]).iter().map(message)),
        "system": record["system"],
        "tools": record["tools"],
        "case": first(record, &["case", "id"]),
        "reward": record["reward"],
    })
}

fn message(written: &Value) -> Value {
    let Some(from) = written["from"].as_str() else { return written.clone() };
    let mut message = written.clone();
    message["role"] = from.into();
    let said = text(&written["value"]);
    if from == "function_call" {
        let calls = unquoted(&written["value"]).into_owned();
        let calls = if calls.is_array() { calls } else { json!([unnamed_unless_object(calls)]) };
        return json!({"role": "assistant", "tool_calls": calls});
    }
    if ["gpt", "assistant"].contains(&from) && said.contains("<tool_call>") {
        let mut pieces = said.split("<tool_call>");
        let (mut words, mut calls) = (pieces.next().unwrap_or_default().to_owned(), Vec::new());
        for piece in pieces {
            let (call, after) = piece.split_once("</tool_call>").unwrap_or((piece, ""));
            calls.push(unnamed_unless_object(unquoted(&call.into()).into_owned()));
            words += after;
        }
        return json!({"role": "assistant", "content": words.trim(), "tool_calls": calls});
    }
    message
}

fn unnamed_unless_object(call: Value) -> Value {
    if call.is_object() { call } else { json!({"arguments": call}) }
}
