//! What only Gemini, Bedrock and Ollama send.

use runlines_core::trace::ToolUse;
use runlines_core::{Usage, suite::Api};
use runlines_llm::wire::{Format, event_stream, read_bill, read_reply};
use runlines_llm::{Finish, price_of};
use runlines_testkit::aws_frame;
use serde_json::{Value, json};

fn gemini(candidate: Value, usage: Value) -> runlines_llm::Reply {
    let body = json!({"candidates": [candidate], "usageMetadata": usage});
    read_reply(Format::Gemini, body.to_string().as_bytes(), "gemini-3.5-flash").unwrap()
}

#[test]
fn gemini_bills_thoughts_tool_prompts_and_searches_and_its_own_tools_are_calls() {
    let parts = json!([
        {"text": "Hm.", "thought": true},
        {"text": "Let me count."},
        {"executableCode": {"language": "PYTHON", "code": "print(2)"}},
        {"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "2"}},
        {"text": "Two.", "thoughtSignature": "c2ln"},
    ]);
    let grounding =
        json!({"webSearchQueries": ["a", "b"], "groundingChunks": [{"web": {"uri": "u"}}]});
    let candidate = json!({"content": {"parts": parts}, "finishReason": "STOP", "groundingMetadata": grounding});
    let counts = json!({
        "promptTokenCount": 100, "toolUsePromptTokenCount": 20, "cachedContentTokenCount": 40,
        "candidatesTokenCount": 7, "thoughtsTokenCount": 30,
    });
    let reply = gemini(candidate, counts);
    assert_eq!(reply.message.text(), "Let me count.\nTwo.");
    let calls = ToolUse::all_in([&reply.message]);
    let names: Vec<_> = calls.iter().map(|call| call.tool_name.as_str()).collect();
    assert_eq!(
        (&names[..], &calls[0].result),
        (&["code_execution", "web_search", "web_search"][..], &json!("2"))
    );
    let tokens =
        Usage { input: 120, output: 37, cache_read: 40, reasoning: 30, ..Usage::default() };
    assert_eq!(reply.usage, Some(Usage { web_searches: 2, ..tokens }));
    let fees = reply.cost_usd.unwrap() - price_of("gemini-3.5-flash", tokens).unwrap();
    assert!((fees - 0.028).abs() < 1e-9 && reply.coverage.is_complete());
}

#[test]
fn gemini_images_have_their_own_price() {
    let usage = Usage { input: 10, output: 1000, ..Usage::default() };
    let price = |usage| price_of("gemini-3.1-flash-image-preview", usage).unwrap();
    assert!(price(Usage { image_output: 1000, ..usage }) > 5.0 * price(usage));
}

#[test]
fn a_blocked_or_unfinished_reply_is_no_answer() {
    let finish = |format, body: &str| read_reply(format, body.as_bytes(), "m").unwrap().finish;
    assert_eq!(
        finish(Format::Gemini, r#"{"promptFeedback": {"blockReason": "OTHER"}}"#),
        Finish::Filtered
    );
    let piece = r#"{"candidates": [{"content": {"parts": [{"text": "It"}]}}]}"#;
    assert_eq!(finish(Format::Gemini, &format!("data: {piece}\n\n")), Finish::Broken);
    assert_eq!(finish(Format::Gemini, &format!("[{piece}]")), Finish::Broken);
    let line = r#"{"message": {"content": "It"}, "done": false}"#;
    assert_eq!(finish(Format::Ollama, line), Finish::Broken);
    assert_eq!(
        finish(Format::Ollama, &format!("{line}\n{{\"error\": \"no memory\"}}")),
        Finish::Broken
    );
}

#[test]
fn a_converse_stream_keeps_its_bytes_its_reasoning_and_its_errors() {
    let event = |name, payload| aws_frame("event", name, &payload);
    let delta = |index, delta| {
        event("contentBlockDelta", json!({"contentBlockIndex": index, "delta": delta, "p": "abc"}))
    };
    let call = json!({"toolUse": {"toolUseId": "t", "name": "find"}});
    let usage = json!({
        "inputTokens": 5, "outputTokens": 3, "cacheReadInputTokens": 20, "cacheWriteInputTokens": 10,
        "cacheDetails": [{"ttl": "1h", "inputTokens": 4}],
    });
    let frames = [
        event("messageStart", json!({"role": "assistant"})),
        delta(0, json!({"reasoningContent": {"signature": "c2ln"}})),
        delta(1, json!({"text": "Looking."})),
        event("contentBlockStart", json!({"contentBlockIndex": 2, "start": call})),
        delta(2, json!({"toolUse": {"input": "{}"}})),
        event("messageStop", json!({"stopReason": "tool_use"})),
        event("metadata", json!({"usage": usage})),
    ];
    let whole = frames.concat();
    assert_eq!(event_stream::from_text(&event_stream::to_text(&whole)), whole);
    let reply =
        read_reply(Api::Converse, &whole, "bedrock:us.anthropic.claude-sonnet-4-6").unwrap();
    let counted = Usage {
        input: 35,
        output: 3,
        cache_read: 20,
        cache_write: 10,
        cache_write_1h: 4,
        ..Usage::default()
    };
    assert_eq!(reply.usage, Some(counted));
    assert!(reply.cost_usd > price_of("claude-sonnet-4-6", counted), "Bedrock's own price applies");
    let thought = json!({"reasoningContent": {"reasoningText": {"text": "", "signature": "c2ln"}}});
    assert_eq!(reply.message.echo, Some(json!({"converse": [thought]})));
    let bill = read_bill(Some(Format::Converse), &whole, |_, _| Some(1.0)).unwrap();
    assert_eq!((bill.input_tokens, bill.cost_usd()), (35, Some(1.0)));

    let error = aws_frame("exception", "throttlingException", &json!({"message": "slow down"}));
    let mut damaged = whole.clone();
    *damaged.last_mut().unwrap() ^= 1;
    for broken in
        [[frames[..3].concat(), error].concat(), whole[..whole.len() - 1].to_vec(), damaged]
    {
        assert_eq!(read_reply(Api::Converse, &broken, "m").unwrap().finish, Finish::Broken);
    }
}
