//! Reading the JSON in which a program or an HTTP API answers.

use runlines_core::text::text_of;
use runlines_core::trace::ToolUse;
use serde_json::Value;

/// The items of a list, or one value by itself.
pub(super) fn each_of(value: &Value) -> std::slice::Iter<'_, Value> {
    match value {
        Value::Array(items) => items.iter(),
        Value::Null => [].iter(),
        one => std::slice::from_ref(one).iter(),
    }
}

pub(super) fn set_at<'a>(document: &'a Value, path: &str) -> Option<&'a Value> {
    at_path(document, path).filter(|value| !value.is_null())
}

/// The value at a path such as `choices.0.text` or `$.choices[-1].text`.
pub(super) fn at_path<'a>(document: &'a Value, path: &str) -> Option<&'a Value> {
    let mut keys =
        path.trim_start_matches('$').split(['.', '[', ']']).filter(|key| !key.is_empty());
    keys.try_fold(document, |value, key| match (value, key.parse::<isize>()) {
        (Value::Array(items), Ok(index @ 0..)) => items.get(index.unsigned_abs()),
        (Value::Array(items), Ok(back)) => items.get(items.len().checked_add_signed(back)?),
        _ => value.get(key),
    })
}

/// The objects and lists on the way to `path`, from `document` itself, as far as they are there.
pub(super) fn on_the_way<'a>(document: &'a Value, path: &str) -> Vec<&'a Value> {
    let ends = [0].into_iter().chain(path.match_indices(['.', '[']).map(|(end, _)| end));
    ends.filter_map(|end| at_path(document, &path[..end])).collect()
}

/// The agent's words at `path`. Of a list of content blocks, those are the text blocks.
pub(super) fn words_at(document: &Value, path: &str) -> Option<String> {
    const BLOCKS: [&str; 6] =
        ["text", "output_text", "thinking", "redacted_thinking", "reasoning", "tool_use"];
    let value = set_at(document, path)
        .filter(|_| !on_the_way(document, path).into_iter().any(is_not_speech))?;
    let is_block = |item: &Value| BLOCKS.iter().any(|kind| item["type"] == *kind);
    Some(match value.as_array().filter(|items| items.iter().all(is_block)) {
        Some(blocks) => blocks
            .iter()
            .filter(|block| !is_not_speech(block))
            .filter_map(|block| block["text"].as_str())
            .collect(),
        None => text_of(value),
    })
}

/// Whether it is a message of the user, the system or a tool, or the model's reasoning.
pub(super) fn is_not_speech(object: &Value) -> bool {
    const OTHERS: [&str; 7] =
        ["user", "human", "system", "developer", "tool", "thinking", "reasoning"];
    let mut kinds = ["role", "type"].iter().filter_map(|key| object[key].as_str());
    object["thought"] == true || kinds.any(|kind| OTHERS.contains(&kind))
}

/// Whether the reply, or an object on the way to its words, tells of an error.
pub(super) fn reports_error(document: &Value, reply_path: Option<&str>) -> bool {
    const KEYS: [&str; 7] = [
        "error",
        "errors",
        "errorCode",
        "errorMessage",
        "errorText",
        "error_code",
        "error_message",
    ];
    let has_failed =
        |status: &Value| ["error", "failed", "incomplete"].iter().any(|word| status == word);
    let tells = |object: &Value| {
        has_failed(&object["status"]["state"]) || KEYS.iter().any(|key| is_set(&object[key]))
    };
    let objects = on_the_way(document, reply_path.unwrap_or_default());
    has_failed(&document["status"])
        || objects.into_iter().any(|object| !is_not_speech(object) && tells(object))
}

/// The name is empty if it cannot be read.
pub(super) fn tool_use(call: &Value) -> ToolUse {
    if let Some(hosted) = runlines_core::HostedCall::read(call) {
        return ToolUse::of(&hosted.call, hosted.result.as_ref());
    }
    let inner = call.get("function").unwrap_or(call);
    let first = |keys: &[&str]| keys.iter().map(|key| &inner[key]).find(|value| !value.is_null());
    let name =
        inner.as_str().or_else(|| first(&["name", "tool_name", "toolName", "tool"])?.as_str());
    let arguments = first(&["arguments", "args", "input"]);
    let is_marked =
        call["is_error"] == true || call["isError"] == true || call["status"] == "error";
    let marked = is_marked.then_some(&call["result"]);
    let parsed = arguments.and_then(|text| serde_json::from_str(text.as_str()?).ok());
    ToolUse {
        tool_name: name.unwrap_or_default().to_owned(),
        arguments: parsed.or(arguments.cloned()).unwrap_or_default(),
        result: call["result"].clone(),
        error: Some(&call["error"]).filter(|error| is_set(error)).or(marked).map(text_of),
        duration_ms: None,
    }
}

/// Whether a member such as `error` says anything.
pub(super) fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(set) => *set,
        Value::Number(code) => code.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => !members.is_empty(),
    }
}

/// Why a finish reason at most three levels down in `document` shows the reply to be broken.
pub(super) fn flaw_in(document: &Value) -> Option<&'static str> {
    fn at(value: &Value, depth: u8) -> Option<&'static str> {
        const KEYS: [&str; 5] =
            ["finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason"];
        let mut reasons = KEYS.iter().filter_map(|key| value[key].as_str());
        let own = reasons.find_map(|reason| runlines_llm::Finish::of_reason(reason)?.flaw());
        let members = value.as_object().into_iter().flatten();
        // A tool's arguments and result are data of its own.
        let members = members.filter(|(key, _)| !key.contains("tool") && *key != "trace");
        let last = value.as_array().and_then(|items| items.last());
        let mut below = members.map(|(_, member)| member).chain(last).filter(|_| depth > 0);
        own.or_else(|| below.find_map(|member| at(member, depth - 1)))
    }
    at(document, 3)
}
