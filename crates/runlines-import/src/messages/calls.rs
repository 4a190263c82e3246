//! Tool calls and their results, wherever a message has them.

use runlines_core::{Coverage, HostedCall, Part, ToolCall, ToolResult};
use serde_json::{Value, json};

use super::unread;
use crate::json::{fields, first, has_text, items, text, unquoted, words_of};
use crate::tools::Listed;

/// The fields beside a message's content that list its calls.
const LISTS: &[&str] = &[
    "tool_calls",
    "toolCalls",
    "invalid_tool_calls",
    "function_call",
    "function_calls",
    "toolInvocations",
    "executed_tools",
];
const NAMES: &[&str] = &["name", "function_name", "toolName", "tool_name", "tool"];
const ARGUMENTS: &[&str] = &["arguments", "args", "input", "parameters", "tool_input"];
/// Fields that are read elsewhere, or that are about tools and list no call.
const NOT_CALLS: &[&str] = &[
    "content",
    "contents",
    "parts",
    "message",
    "messages",
    "additional_kwargs",
    "response_metadata",
    "tool_call_chunks",
    "tools",
    "functions",
    "tool_choice",
    "raw",
    "raw_data",
];
const CALL_WORDS: &[&str] = &[
    "tool",
    "tools",
    "function",
    "functions",
    "call",
    "calls",
    "action",
    "actions",
    "invocations",
];

/// The call or the result in a part or an item of the type `kind`.
pub(super) fn typed(kind: &str, block: &Value) -> Option<Vec<Part>> {
    if let Some(hosted) = HostedCall::read(block) {
        return Some(vec![Part::HostedCall(hosted.into())]);
    }
    Some(match kind {
        "tool_use"
        | "tool_call"
        | "tool-call"
        | "function_call"
        | "invalid_tool_call"
        | "mcp_approval_request" => vec![Part::ToolCall(tool_call(block))],
        "server_tool_call" | "builtin-tool-call" => vec![hosted(tool_call(block))],
        "tool_call_response" | "server_tool_call_response" | "tool-result" | "tool-error" => {
            vec![Part::ToolResult(tool_result(block))]
        }
        _ if kind.ends_with("tool_result") || kind.ends_with("_call_output") => {
            vec![Part::ToolResult(tool_result(block))]
        }
        // The AI SDK's interface messages have a call and its result in one part.
        "tool-invocation" => {
            with_result(tool_call(&block["toolInvocation"]), &block["toolInvocation"])
        }
        "dynamic-tool" => with_result(tool_call(block), block),
        _ => {
            let name = kind.strip_prefix("tool-").filter(|_| block["toolCallId"].is_string())?;
            with_result(ToolCall { name: name.to_owned(), ..tool_call(block) }, block)
        }
    })
}

/// The call or the result in a part of Gemini or Bedrock.
pub(super) fn in_block(block: &Value) -> Option<Vec<Part>> {
    let field = |keys| Some(first(block, keys)).filter(|field| field.is_object());
    let code = "code_execution".to_owned();
    let part = if let Some(call) = field(&["function_call", "functionCall", "toolUse"]) {
        Part::ToolCall(tool_call(call))
    } else if let Some(result) = field(&["function_response", "functionResponse", "toolResult"]) {
        Part::ToolResult(tool_result(result))
    } else if let Some(program) = field(&["executable_code", "executableCode"]) {
        hosted(ToolCall { id: String::new(), name: code, arguments: program.to_string() })
    } else {
        let ran = field(&["code_execution_result", "codeExecutionResult"])?;
        Part::ToolResult(ToolResult { name: code, ..tool_result(ran) })
    };
    Some(vec![part])
}

/// A search that shows only in what the reply cites.
pub(super) fn grounding(holder: &Value) -> Option<Part> {
    let grounding = first(holder, &["groundingMetadata", "grounding_metadata"]);
    let queries = first(grounding, &["webSearchQueries", "web_search_queries"]);
    let cites = items(&holder["annotations"]).iter().any(|note| note["type"] == "url_citation");
    (has_text(queries) || cites).then(|| {
        let arguments = if cites { json!({}) } else { json!({"queries": queries}) }.to_string();
        hosted(ToolCall { id: String::new(), name: "web_search".into(), arguments })
    })
}

/// A call that stands alone, with nothing but its shape to say so.
pub(super) fn bare_call(value: &Value) -> Option<Part> {
    let is_call =
        value["function"]["name"].is_string() && !value["function"]["arguments"].is_null();
    (is_call || value["toolName"].is_string()).then(|| Part::ToolCall(tool_call(value)))
}

/// Some tracers write a reply's calls into its text, as JSON.
pub(super) fn written_as_text(text: &str) -> Option<Vec<Part>> {
    let list = text.starts_with('[').then(|| serde_json::from_str::<Vec<Value>>(text))?.ok()?;
    list.iter().map(bare_call).collect::<Option<Vec<_>>>().filter(|calls| !calls.is_empty())
}

/// Adds the calls that are listed beside the content. LangChain repeats them in several places.
pub(super) fn join_listed(parts: &mut Vec<Part>, holder: &Value) {
    let mut listed = Listed::default();
    for part in parts.iter() {
        match part {
            Part::ToolCall(call) => listed.add(call),
            Part::HostedCall(hosted) => listed.add(&hosted.call),
            _ => {}
        }
    }
    for key in LISTS.iter().filter(|key| !holder[key].is_null()) {
        let found = calls_in(&holder[key]);
        for (place, _) in listed.join(found.iter().map(|(call, _)| call)) {
            let (call, result) = found[place].clone();
            parts.extend([Part::ToolCall(call)].into_iter().chain(result.map(Part::ToolResult)));
        }
    }
    if let Some(search) = grounding(holder).filter(|_| !listed.has("web_search")) {
        parts.insert(0, search);
    }
}

/// The calls that a whole record lists beside its messages.
pub(crate) fn listed_calls(record: &Value) -> Vec<(ToolCall, Option<ToolResult>)> {
    let lists = LISTS.iter().chain(&["tools_called"]).map(|key| &record[key]);
    lists.filter(|list| unquoted(list).is_array()).flat_map(calls_in).collect()
}

fn calls_in(list: &Value) -> Vec<(ToolCall, Option<ToolResult>)> {
    let list = unquoted(list);
    let entries = list.as_array().map_or(std::slice::from_ref(&*list), Vec::as_slice);
    let entry = |entry: &Value| match HostedCall::read(entry) {
        Some(HostedCall { call, result }) => (call, result),
        None => {
            let call = tool_call(entry);
            let result = own_result(&call, entry);
            (call, result)
        }
    };
    // Python's exporters write the word for a field that is not set.
    entries.iter().filter(|entry| has_text(entry) && **entry != "None").map(entry).collect()
}

/// Partial if a field that is not known could list calls, by its name or by its shape.
pub(crate) fn unread_calls(holder: &Value) -> Coverage {
    let is_read = |key: &str| LISTS.contains(&key) || NOT_CALLS.contains(&key);
    let could_list = |(key, field): &(&String, &Value)| {
        let is_named = || words_of(key).iter().any(|word| CALL_WORDS.contains(&word.as_str()));
        let field = if is_read(key) { return false } else { unquoted(field) };
        !field.is_string() && has_text(&field) && (is_named() || has_call_shape(&field))
    };
    let unread = fields(holder).find(could_list).map(|(key, _)| unread("the field", key));
    let tool_calls = unread.unwrap_or(Coverage::COMPLETE).tool_calls;
    Coverage { tool_calls, ..Coverage::COMPLETE }
}

fn has_call_shape(value: &Value) -> bool {
    let has_arguments = !first(value, &["arguments", "args", "input", "tool_input"]).is_null();
    (first(value, NAMES).is_string() && has_arguments)
        || items(value).iter().chain(fields(value).map(|(_, field)| field)).any(has_call_shape)
}

fn hosted(call: ToolCall) -> Part {
    Part::HostedCall(HostedCall { call, result: None }.into())
}

fn with_result(call: ToolCall, block: &Value) -> Vec<Part> {
    let result = own_result(&call, block).map(Part::ToolResult);
    [Part::ToolCall(call)].into_iter().chain(result).collect()
}

fn own_result(call: &ToolCall, block: &Value) -> Option<ToolResult> {
    let has_one = !first(block, &["result", "output", "errorText"]).is_null();
    has_one.then(|| ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        ..tool_result(block)
    })
}

/// Its name is empty if it cannot be read.
fn tool_call(call: &Value) -> ToolCall {
    let call = call.get("tool_call").unwrap_or(call);
    let inner = ["function", "custom"].map(|key| &call[key]).into_iter().find(|it| it.is_object());
    let names = [first(inner.unwrap_or(call), NAMES), &call["function"], call];
    ToolCall {
        id: text(first(call, &["call_id", "tool_call_id", "toolCallId", "toolUseId", "id"])),
        name: names.into_iter().find_map(Value::as_str).unwrap_or_default().to_owned(),
        arguments: text(first(inner.unwrap_or(call), ARGUMENTS)),
    }
}

pub(crate) fn tool_result(result: &Value) -> ToolResult {
    let ids =
        ["tool_call_id", "tool_use_id", "call_id", "source_call_id", "toolCallId", "toolUseId"];
    let id = Some(first(result, &ids)).filter(|id| !id.is_null()).unwrap_or(&result["id"]);
    let content = first(result, &["errorText", "content", "response", "result", "output", "value"]);
    let blocks: Option<Vec<_>> =
        items(content).iter().map(|block| block["text"].as_str()).collect();
    let blocks = blocks.filter(|blocks| !blocks.is_empty());
    let error = super::error_in(result);
    let content = blocks.map_or_else(|| text(content), |blocks| blocks.join("\n"));
    ToolResult {
        call_id: text(id),
        name: text(first(result, &["name", "toolName", "tool_name", "function"])),
        is_error: result["is_error"] == true
            || result["status"] == "error"
            || result["errorText"].is_string()
            || error.is_some(),
        content: error.filter(|_| content.is_empty()).unwrap_or(content),
    }
}
