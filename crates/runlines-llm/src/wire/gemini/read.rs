use runlines_core::{HostedCall, ToolCall, ToolResult, Usage};
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::wire::draft::{Draft, items, text_of, tool_call};
use crate::wire::json::{count, members, parse, refuse_error};

#[rustfmt::skip]
const BODY_KEYS: &[&str] = &[
    "candidates", "usageMetadata", "modelVersion", "modelStatus", "responseId", "createTime",
    "promptFeedback",
];
#[rustfmt::skip]
const CANDIDATE_KEYS: &[&str] = &[
    "content", "index", "finishReason", "finishMessage", "safetyRatings", "citationMetadata",
    "tokenCount", "avgLogprobs", "logprobsResult", "groundingMetadata", "urlContextMetadata",
];

/// A whole reply, or one event of a stream: they have the same form.
pub(in crate::wire) fn read(draft: &mut Draft, json: &[u8]) -> Result<(), Failure> {
    let body: Value = parse(json)?;
    // A stream that was not asked for as events is a list of them.
    for event in body.as_array().map_or(std::slice::from_ref(&body), Vec::as_slice) {
        refuse_error(event.get("error").cloned())?;
        draft.model = event["modelVersion"].as_str().map(Into::into).or(draft.model.take());
        draft.skip_other_keys("key", event, BODY_KEYS);
        if event["promptFeedback"]["blockReason"].is_string() {
            (draft.has_answer, draft.stop_reason) = (true, Some("safety".into()));
        }
        for (place, candidate) in items(&event["candidates"]).iter().enumerate() {
            let parts = items(&candidate["content"]["parts"]);
            if candidate["index"].as_u64().unwrap_or(place as u64) == 0 {
                add_candidate(draft, candidate);
            } else if parts.iter().any(|part| part.get("text").is_none()) {
                draft.skip("further candidate with", "parts");
            }
        }
        draft.usage = usage(&event["usageMetadata"]).or(draft.usage);
    }
    count_searches(draft);
    Ok(())
}

fn add_candidate(draft: &mut Draft, candidate: &Value) {
    draft.has_answer = true;
    let reason = candidate["finishReason"].as_str().map(Into::into);
    draft.stop_reason = reason.or(draft.stop_reason.take());
    draft.skip_other_keys("key", candidate, CANDIDATE_KEYS);
    draft.skip_other_keys("key", &candidate["content"], &["role", "parts"]);
    items(&candidate["content"]["parts"]).iter().for_each(|part| add_part(draft, part));
    for (key, value) in members(&candidate["groundingMetadata"]).filter(|(_, v)| *v != &json!([])) {
        match key {
            "webSearchQueries" | "imageSearchQueries" => {
                for query in items(value) {
                    draft.add_hosted_once("web_search".into(), json!({"query": query}).to_string());
                }
            }
            "retrievalQueries" => draft.add_hosted_once("file_search".into(), String::new()),
            "groundingChunks" => items(value).iter().for_each(|chunk| add_source(draft, chunk)),
            "groundingSupports" | "searchEntryPoint" | "retrievalMetadata" => {}
            _ => draft.skip("grounding", key),
        }
    }
    for page in items(&candidate["urlContextMetadata"]["urlMetadata"]) {
        draft.add_hosted_once(
            "url_context".into(),
            json!({"url": page["retrievedUrl"]}).to_string(),
        );
    }
}

/// A page of the web is told by its query or its address too, and other sources are not.
fn add_source(draft: &mut Draft, source: &Value) {
    for (kind, _) in members(source) {
        match kind {
            "web" | "image" => {}
            "retrievedContext" => draft.add_hosted_once("file_search".into(), String::new()),
            "maps" => draft.add_hosted_once("google_maps".into(), String::new()),
            _ => draft.skip("source", kind),
        }
    }
}

fn add_part(draft: &mut Draft, part: &Value) {
    let is_image = |media: &Value| text_of(&media["mimeType"]).starts_with("image/");
    for (kind, content) in members(part) {
        match kind {
            "text" if part["thought"] == true => draft.reasoning += &text_of(content),
            "text" if content == "" => {}
            "text" => draft.add_speech(&text_of(content)),
            "functionCall"
                if content["name"].is_string() && content.get("willContinue").is_none() =>
            {
                draft.breaks_line = true;
                draft.calls.push(tool_call(&content["id"], &content["name"], &content["args"]));
            }
            "executableCode" => {
                let arguments = json!({"code": content["code"]}).to_string();
                let call = ToolCall { id: String::new(), name: "code_execution".into(), arguments };
                draft.breaks_line = true;
                draft.add_hosted(HostedCall { call, result: None });
            }
            "codeExecutionResult" => {
                if let Some(mut last) = draft.hosted.last_entry() {
                    last.insert(Some(ToolResult {
                        call_id: String::new(),
                        name: "code_execution".into(),
                        content: text_of(&content["output"]),
                        is_error: content["outcome"] != "OUTCOME_OK",
                    }));
                }
            }
            "inlineData" | "fileData" if is_image(content) => {}
            "thought" | "thoughtSignature" | "partMetadata" => {}
            _ => draft.skip("part", kind),
        }
    }
}

/// Thoughts and what tools put into the prompt are billed beside the other counts.
fn usage(counts: &Value) -> Option<Usage> {
    counts.get("promptTokenCount")?;
    let of_kind = |details: &str, kind: &str| {
        let found = items(&counts[details]).iter().find(|detail| detail["modality"] == kind);
        found.map_or(0, |detail| count(&detail["tokenCount"]))
    };
    let sum = |a: &str, b: &str| count(&counts[a]).saturating_add(count(&counts[b]));
    Some(Usage {
        input: sum("promptTokenCount", "toolUsePromptTokenCount"),
        output: sum("candidatesTokenCount", "thoughtsTokenCount"),
        cache_read: count(&counts["cachedContentTokenCount"]),
        reasoning: count(&counts["thoughtsTokenCount"]),
        audio_input: of_kind("promptTokensDetails", "AUDIO"),
        audio_output: of_kind("candidatesTokensDetails", "AUDIO"),
        image_output: of_kind("candidatesTokensDetails", "IMAGE"),
        ..Usage::default()
    })
}

fn count_searches(draft: &mut Draft) {
    let hosted = draft.hosted.keys().map(|place| &draft.calls[*place]);
    let searches = hosted.filter(|call| call.name == "web_search").count() as u64;
    draft.usage.iter_mut().for_each(|usage| usage.web_searches = searches);
}
