use runlines_import::{otlp_spans, trace_of};
use serde_json::{Value, json};

use crate::{calls, lines, only};

/// A model call that heard `said` in turns, user first, and gave its last item as the reply.
fn chat(start: u64, said: &[&str]) -> Value {
    let roles = ["user", "assistant"].into_iter().cycle();
    let all: Vec<_> =
        roles.zip(said).map(|(role, text)| json!({"role": role, "content": text})).collect();
    let (reply, heard) = all.split_last().expect("there is a reply");
    json!({"name": "chat", "start_time": start, "end_time": start + 5, "attributes": {
        "gen_ai.operation.name": "chat",
        "gen_ai.conversation.id": "c",
        "gen_ai.input.messages": json!(heard).to_string(),
        "gen_ai.output.messages": [reply],
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.output_tokens": "1",
    }})
}

fn placed(mut span: Value, [trace, id, parent]: [&str; 3]) -> Value {
    (span["trace_id"], span["span_id"]) = (trace.into(), id.into());
    span["parent_span_id"] = parent.into();
    span
}

/// The fixtures are one export, encoded both ways by OpenTelemetry's Python SDK 1.46.
#[test]
fn protobuf_and_json_give_the_same_trace() {
    let binary = include_bytes!("../fixtures/export.binpb");
    let mut spans = otlp_spans(binary, "application/x-protobuf").unwrap();
    let text = include_bytes!("../fixtures/export.json");
    assert_eq!(otlp_spans(text, "Application/JSON; charset=utf-8").unwrap(), spans);
    assert_eq!(spans[0].trace_id, "00112233445566778899aabbccddeeff");

    let trace = trace_of(&spans, "");
    assert_eq!(calls(&trace), [r#"find_order {"id":7} failed: no such order"#]);
    assert_eq!((trace.total_tokens, trace.total_cost_usd), (Some(42), Some(0.25)));
    assert_eq!((trace.tools_observed(), trace.total_duration_ms), (true, Some(900.0)));
    let (guardrail, handoff) = (&trace.spans[1], &trace.spans[4]);
    assert_eq!(guardrail.guardrail_name.as_deref(), Some("card_numbers"));
    assert!(guardrail.guardrail_triggered);
    assert_eq!(handoff.to_agent.as_deref(), Some("refunds"));

    spans.reverse();
    spans.extend(spans.clone());
    assert_eq!(trace_of(&spans, ""), trace);
    assert!(!trace_of(&[], "").tools_observed());
}

#[test]
fn turns_are_found_across_traces_within_one_and_in_the_history() {
    let (first, second) = (chat(10, &["a", "A"]), chat(20, &["a", "A", "b", "B"]));
    let apart = [placed(second.clone(), ["t2", "2", ""]), placed(first.clone(), ["t1", "1", ""])];
    for export in [json!(apart), json!([first, second]), json!([second])] {
        let found = only(&export);
        assert_eq!(lines(&found), ["a > A", "b > B"]);
        assert_eq!(found.exchanges[1].trace.total_tokens, Some(11));
    }
}

#[test]
fn a_call_recorded_in_layers_counts_once_even_if_parents_loop() {
    let layer = |ids| placed(chat(10, &["a", "A"]), ids);
    for outer_parent in ["", "inner"] {
        let export = json!([layer(["t", "outer", outer_parent]), layer(["t", "inner", "outer"])]);
        let trace = &only(&export).exchanges[0].trace;
        assert_eq!((trace.total_llm_calls, trace.total_tokens), (Some(1), Some(11)));
    }
}

#[test]
fn spans_without_content_are_an_error_and_show_no_tools() {
    let attributes = json!({"gen_ai.operation.name": "chat"});
    let found = only(&json!([{"name": "chat", "start_time": 1, "attributes": attributes}]));
    assert!(found.error.unwrap().contains("capture of message content"));
    let trace = &found.exchanges[0].trace;
    assert_eq!((trace.tools_observed(), trace.total_tokens), (false, None));
}

#[test]
fn older_events_and_flattened_attributes_are_messages_too() {
    let event = |name, key: &str, text| json!({"name": name, "attributes": {key: text}});
    let events =
        [event("gen_ai.user.message", "content", "a"), event("gen_ai.choice", "message", "A")];
    let model = json!({"gen_ai.request.model": "m"});
    let older = json!({"name": "chat", "start_time": 1, "attributes": model, "events": events});
    assert_eq!(lines(&only(&older)), ["a > A"]);
    let flattened = json!({"name": "llm", "start_time": 1, "attributes": {
        "openinference.span.kind": "LLM",
        "llm.input_messages.10.message.role": "user",
        "llm.input_messages.10.message.content": "a",
        "llm.input_messages.9.message.role": "user",
        "llm.input_messages.9.message.content": "first",
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.content": "A",
    }});
    assert_eq!(lines(&only(&flattened)), ["first\na > A"]);
}

#[test]
fn a_list_of_langfuse_observations_is_not_taken_for_messages() {
    let agent = json!({
        "id": "1", "traceId": "t", "type": "AGENT", "startTime": "2025-01-01T00:00:00",
        "input": {"query": "a"}, "output": "A",
    });
    assert_eq!(lines(&only(&json!({"data": [agent]}))), ["a > A"]);
}

#[test]
fn a_langfuse_generation_may_contain_a_whole_responses_or_gemini_body() {
    let said = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "A"}]});
    let responses = (
        json!({"model": "m", "instructions": "Be brief.", "input": [{"role": "user", "content": "a"}]}),
        json!({"object": "response", "status": "completed", "output": [{"type": "reasoning", "summary": []}, said]}),
    );
    let parts = json!([{"text": "Hm.", "thought": true}, {"text": "A"}]);
    let gemini = (
        json!({"model": "m", "contents": [{"role": "user", "parts": [{"text": "a"}]}]}),
        json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}),
    );
    let with_text = |(mut sent, reply): (Value, Value), key: &str| {
        sent[key] = "a".into();
        (sent, reply)
    };
    let short = [with_text(responses.clone(), "input"), with_text(gemini.clone(), "contents")];
    for (input, output) in [responses, gemini].into_iter().chain(short) {
        for quoted in [false, true] {
            let form = |body: &Value| if quoted { body.to_string().into() } else { body.clone() };
            let generation = json!({
                "id": "1", "traceId": "t", "type": "GENERATION", "startTime": "2025-01-01T00:00:00",
                "input": form(&input), "output": form(&output),
            });
            assert_eq!(lines(&only(&json!({"data": [generation]}))), ["a > A"], "{generation}");
        }
    }
}

#[test]
fn live_spans_break_a_turn_only_if_the_call_that_wrote_the_reply_was_cut_off() {
    let cut_off = |mut span: Value| {
        span["attributes"]["gen_ai.response.finish_reasons"] = json!(["length"]);
        span
    };
    let error = |spans: [Value; 2]| {
        let body = json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).to_string();
        let spans = otlp_spans(body.as_bytes(), "application/json").unwrap();
        trace_of(&spans, "It is in Oslo").target_error
    };
    let (reply, label) = (chat(10, &["Where?", "It is in Oslo"]), chat(20, &["Safe?", "s"]));
    assert_eq!(error([reply.clone(), cut_off(label.clone())]), None);
    assert!(error([cut_off(reply), label]).unwrap().contains("cut off"));
}
