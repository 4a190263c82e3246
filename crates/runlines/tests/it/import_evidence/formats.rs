//! One scripted turn, as each tool records it.

use serde_json::{Map, Value, json};

#[derive(Clone, Copy)]
pub(super) struct Script {
    pub beside_call: &'static str,
    pub call: Call,
    pub answer: &'static str,
    pub ending: Ending,
    pub unknown: Option<Unknown>,
    pub cached_tokens: u64,
    pub cost: Option<f64>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Call {
    None,
    Named(&'static str),
    /// Hosted, where the format can say so.
    WebSearch,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Whole,
    CutOff,
    Filtered,
    Failed,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unknown {
    Part,
    /// A message, an item, an event or a span.
    Entry,
}

type Format = fn(&Script) -> Value;

pub(super) const FORMATS: &[(&str, Format)] = &[
    ("OpenAI chat", |script| log("messages", openai(script), script)),
    ("OpenAI Responses", |script| log("messages", responses(script), script)),
    ("Anthropic", |script| log("messages", anthropic(script), script)),
    ("Gemini", |script| log("contents", gemini(script), script)),
    ("Bedrock", |script| log("messages", bedrock(script), script)),
    ("LangChain", |script| log("messages", langchain(script), script)),
    ("AI SDK", |script| log("messages", ai_sdk(script), script)),
    ("tau-bench", |script| log("traj", openai(script), script)),
    ("tau2-bench", tau2),
    ("Inspect", inspect),
    ("Claude Agent SDK", claude),
    ("ATIF", atif),
    ("AgentCI", agentci),
    ("OTLP with GenAI attributes", |script| otlp(genai_spans(script))),
    ("span list with GenAI events", event_spans),
    ("span list with OpenInference", |script| open_inference_spans(script).into()),
    ("Jaeger with OpenLLMetry", |script| jaeger(openllmetry_spans(script))),
    ("Tempo with ADK", |script| json!({"batches": otlp(adk_spans(script))["resourceSpans"]})),
    ("Langfuse with Responses bodies", langfuse),
    ("LangSmith", langsmith),
];

/// They have no place for a cost.
pub(super) const FORMATS_WITHOUT_COST: &[(&str, Format)] =
    &[("ShareGPT", sharegpt), ("ADK session", adk_session)];

const QUESTION: &str = "Where is my order?";

/// What the user said, the reply with the call and its result if there is one, and the last reply.
struct Talk {
    question: Value,
    round: Option<(Value, Value)>,
    last: Value,
}

impl Script {
    fn tool(&self) -> Option<&'static str> {
        match self.call {
            Call::None => None,
            Call::Named(name) => Some(name),
            Call::WebSearch => Some("web_search"),
        }
    }

    fn stop(&self, reasons: [&'static str; 4]) -> &'static str {
        reasons[self.ending as usize]
    }

    fn openai_stop(&self) -> &'static str {
        self.stop(["stop", "length", "content_filter", "error"])
    }

    /// The part with the answer, and after it `unknown` if the script has an unknown part.
    fn closing(&self, answer: Value, unknown: Value) -> Vec<Value> {
        let answer = Some(answer).filter(|_| !self.answer.is_empty());
        answer.into_iter().chain((self.unknown == Some(Unknown::Part)).then_some(unknown)).collect()
    }

    fn typed_closing(&self, kind: &str) -> Vec<Value> {
        let unknown = json!({"type": "hologram", "shows": "something"});
        self.closing(json!({"type": kind, "text": self.answer}), unknown)
    }

    fn has_unknown_entry(&self) -> bool {
        self.unknown == Some(Unknown::Entry)
    }
}

fn flat(values: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let list = |value: Value| value.as_array().cloned().unwrap_or(vec![value]);
    values.into_iter().flat_map(list).collect()
}

impl Talk {
    /// What each model call was sent, and what it replied.
    fn calls(&self) -> Vec<(Vec<Value>, Value)> {
        let mut sent = vec![self.question.clone()];
        let mut calls = Vec::new();
        if let Some((reply, result)) = self.round.clone() {
            calls.push((sent.clone(), reply.clone()));
            sent.extend(flat([reply, result]));
        }
        calls.push((sent, self.last.clone()));
        calls
    }
}

fn log(key: &str, talk: Talk, script: &Script) -> Value {
    let (mut messages, last) = talk.calls().pop().unwrap();
    if script.has_unknown_entry() {
        messages.push(json!({"role": "narrator", "content": "Meanwhile."}));
    }
    messages.extend(flat([last]));
    let usage = json!({"input_tokens": 20, "output_tokens": 5, "cache_read_input_tokens": script.cached_tokens, "cost": script.cost});
    json!({key: messages, "tools": [], "usage": usage})
}

fn openai(script: &Script) -> Talk {
    let round = script.tool().map(|name| {
        let call =
            json!({"id": "c", "type": "function", "function": {"name": name, "arguments": "{}"}});
        (
            json!({"role": "assistant", "content": script.beside_call, "tool_calls": [call]}),
            json!({"role": "tool", "tool_call_id": "c", "content": "found"}),
        )
    });
    let last = json!({"role": "assistant", "content": script.typed_closing("text"), "finish_reason": script.openai_stop()});
    Talk { question: json!({"role": "user", "content": QUESTION}), round, last }
}

fn responses(script: &Script) -> Talk {
    let said = |parts| json!({"type": "message", "role": "assistant", "content": parts});
    let beside = said(vec![json!({"type": "output_text", "text": script.beside_call})]);
    let round = script.tool().map(|name| match script.call {
        Call::WebSearch => (json!([beside, {"type": "web_search_call", "id": "c"}]), json!([])),
        _ => (
            json!([beside, {"type": "function_call", "call_id": "c", "name": name, "arguments": "{}"}]),
            json!({"type": "function_call_output", "call_id": "c", "output": "found"}),
        ),
    });
    let mut last = said(script.typed_closing("output_text"));
    last["status"] = script.stop(["completed", "incomplete", "incomplete", "failed"]).into();
    Talk { round, last: json!([{"type": "reasoning", "summary": []}, last]), ..openai(script) }
}

fn anthropic(script: &Script) -> Talk {
    let round = script.tool().map(|name| {
        let kind = if script.call == Call::WebSearch { "server_tool_use" } else { "tool_use" };
        let call = json!({"type": kind, "id": "c", "name": name, "input": {}});
        (
            json!({"role": "assistant", "content": [{"type": "text", "text": script.beside_call}, call]}),
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "found"}]}),
        )
    });
    let stop = script.stop(["end_turn", "max_tokens", "refusal", "error"]);
    let last =
        json!({"role": "assistant", "content": script.typed_closing("text"), "stop_reason": stop});
    Talk { round, last, ..openai(script) }
}

fn gemini(script: &Script) -> Talk {
    let round = script.tool().map(|name| match script.call {
        Call::WebSearch => (
            json!({"role": "model", "parts": [{"text": script.beside_call}], "groundingMetadata": {"webSearchQueries": ["order"]}}),
            json!([]),
        ),
        _ => (
            json!({"role": "model", "parts": [{"text": script.beside_call}, {"functionCall": {"name": name, "args": {}}}]}),
            json!({"role": "user", "parts": [{"functionResponse": {"name": name, "response": {}}}]}),
        ),
    });
    let parts = script.closing(json!({"text": script.answer}), json!({"hologram": {"of": "it"}}));
    let stop = script.stop(["STOP", "MAX_TOKENS", "SAFETY", "MALFORMED_FUNCTION_CALL"]);
    let last = json!({"role": "model", "parts": parts, "finishReason": stop});
    Talk { question: json!({"role": "user", "parts": [{"text": QUESTION}]}), round, last }
}

fn bedrock(script: &Script) -> Talk {
    let round = script.tool().map(|name| {
        let call = json!({"toolUse": {"toolUseId": "c", "name": name, "input": {}}});
        let result = json!({"toolResult": {"toolUseId": "c", "content": [{"text": "found"}]}});
        (
            json!({"role": "assistant", "content": [{"text": script.beside_call}, call]}),
            json!({"role": "user", "content": [result]}),
        )
    });
    let parts = script.closing(json!({"text": script.answer}), json!({"hologram": {"of": "it"}}));
    let stop = script.stop(["end_turn", "max_tokens", "content_filtered", "malformed_tool_use"]);
    let last = json!({"role": "assistant", "content": parts, "stopReason": stop});
    Talk { round, last, ..openai(script) }
}

fn langchain(script: &Script) -> Talk {
    let stored = |class: &str, fields| json!({"lc": 1, "type": "constructor", "id": ["langchain", class], "kwargs": fields});
    let round = openai(script).round.map(|(reply, _)| {
        let calls = json!({"tool_calls": reply["tool_calls"]});
        (
            stored("AIMessage", json!({"content": script.beside_call, "additional_kwargs": calls})),
            stored("ToolMessage", json!({"content": "found", "tool_call_id": "c"})),
        )
    });
    let metadata = json!({"finish_reason": script.openai_stop()});
    let last = json!({"content": script.typed_closing("text"), "response_metadata": metadata});
    let question = json!({"type": "human", "data": {"content": QUESTION}});
    Talk { question, round, last: stored("AIMessage", last) }
}

fn ai_sdk(script: &Script) -> Talk {
    let round = script.tool().map(|name| {
        let call = json!({"type": format!("tool-{name}"), "toolCallId": "c", "input": {}, "output": "found"});
        let parts = json!([{"type": "step-start"}, {"type": "text", "text": script.beside_call}, call]);
        (json!({"role": "assistant", "parts": parts}), json!([]))
    });
    let stop = script.stop(["stop", "length", "content-filter", "error"]);
    let last =
        json!({"role": "assistant", "parts": script.typed_closing("text"), "finishReason": stop});
    Talk { round, last, ..openai(script) }
}

fn messages(talk: Talk, script: &Script) -> Vec<Value> {
    flat([log("messages", talk, script)["messages"].take()])
}

fn tau2(script: &Script) -> Value {
    let mut messages = messages(openai(script), script);
    for message in messages.iter_mut().filter(|message| message["role"] == "assistant") {
        message["usage"] =
            json!({"prompt_tokens": 20 + script.cached_tokens, "completion_tokens": 5});
    }
    json!({"simulations": [{"termination_reason": "user_stop", "agent_cost": script.cost, "messages": messages}]})
}

fn inspect(script: &Script) -> Value {
    let usage = json!({"output_tokens": 5, "total_tokens": 25 + script.cached_tokens, "total_cost": script.cost});
    json!({"samples": [{"id": 1, "epoch": 1, "messages": messages(openai(script), script), "model_usage": {"m": usage}}]})
}

fn claude(script: &Script) -> Value {
    let wrapped = |message: Value| json!({"type": message["role"], "message": message});
    let usage = json!({"input_tokens": 20, "output_tokens": 5, "cache_read_input_tokens": script.cached_tokens});
    let result = json!({"type": "result", "subtype": "success", "usage": usage, "total_cost_usd": script.cost});
    messages(anthropic(script), script).into_iter().map(wrapped).chain([result]).collect()
}

fn sharegpt(script: &Script) -> Value {
    let turn = |message: Value| match message["tool_calls"].get(0) {
        Some(call) => {
            json!({"from": "gpt", "value": format!("{}<tool_call>{}</tool_call>", script.beside_call, call["function"])})
        }
        None => {
            json!({"from": message["role"], "value": message["content"], "finish_reason": message["finish_reason"]})
        }
    };
    json!({"tools": "[]", "conversations": messages(openai(script), script).into_iter().map(turn).collect::<Value>()})
}

fn adk_session(script: &Script) -> Value {
    let event = |message: Value| json!({"content": {"role": message["role"], "parts": message["parts"]}, "finishReason": message["finishReason"], "groundingMetadata": message["groundingMetadata"]});
    json!({"appName": "shop", "events": messages(gemini(script), script).into_iter().map(event).collect::<Value>()})
}

fn atif(script: &Script) -> Value {
    let mut steps = vec![json!({"source": "user", "message": QUESTION})];
    steps.extend(script.tool().map(|name| {
        json!({
            "source": "agent",
            "message": script.beside_call,
            "tool_calls": [{"tool_call_id": "c", "function_name": name, "arguments": {}}],
            "observation": {"results": [{"source_call_id": "c", "content": "found"}]},
        })
    }));
    steps.extend(
        script.has_unknown_entry().then(|| json!({"source": "narrator", "message": "So."})),
    );
    steps.push(json!({"source": "agent", "message": script.typed_closing("text"), "extra": {"stop_reason": script.openai_stop()}}));
    let totals = json!({"total_prompt_tokens": 20 + script.cached_tokens, "total_completion_tokens": 5, "total_cost_usd": script.cost});
    json!({"schema_version": "ATIF-v1.7", "steps": steps, "final_metrics": totals})
}

fn agentci(script: &Script) -> Value {
    let model = |text, stop| json!({"output_text": text, "stop_reason": stop, "tokens_in": 20 + script.cached_tokens, "tokens_out": 5, "cost_usd": script.cost});
    let mut spans = Vec::new();
    if let Some(name) = script.tool() {
        spans.push(
            json!({"kind": "llm_call", "llm_calls": [model(script.beside_call, "tool_use")]}),
        );
        spans.push(json!({"kind": "tool_call", "name": name, "output_data": "found"}));
    }
    spans.extend(script.unknown.map(|_| json!({"kind": "hologram", "name": "step"})));
    spans.push(json!({"kind": "agent", "output_data": script.answer, "llm_calls": [model(script.answer, script.openai_stop())]}));
    json!({"query": QUESTION, "trace": {"spans": spans}})
}

/// A span for each model call, with the attributes that `describe` gives it, and no tool span.
fn spans(talk: Talk, describe: impl Fn(Vec<Value>, Value) -> Value) -> Vec<Value> {
    let span = |(n, (sent, reply))| span(n, describe(sent, reply));
    (1..).zip(talk.calls()).map(span).collect()
}

fn span(n: u64, attributes: Value) -> Value {
    json!({"name": "step", "trace_id": "ab", "span_id": n.to_string(), "start_time": n * 10_000, "end_time": n * 10_000 + 5000, "attributes": attributes})
}

fn with_unknown(mut spans: Vec<Value>, script: &Script, key: &str) -> Vec<Value> {
    spans.extend(script.has_unknown_entry().then(|| span(0, json!({key: "hologram"}))));
    spans
}

fn genai_usage(script: &Script, more: Value) -> Value {
    let mut attributes = json!({
        "gen_ai.usage.input_tokens": 5,
        "gen_ai.usage.cache_read.input_tokens": script.cached_tokens,
        "gen_ai.usage.output_tokens": 5,
        "gen_ai.usage.cost": script.cost,
    });
    attributes.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    attributes
}

fn genai_spans(script: &Script) -> Vec<Value> {
    let spans = spans(anthropic(script), |sent, reply| {
        genai_usage(
            script,
            json!({
                "gen_ai.operation.name": "chat",
                "gen_ai.input.messages": json!(sent).to_string(),
                "gen_ai.output.messages": json!([reply]).to_string(),
            }),
        )
    });
    with_unknown(spans, script, "gen_ai.operation.name")
}

fn event_spans(script: &Script) -> Value {
    let span = |(n, (sent, reply)): (u64, (Vec<Value>, Value))| {
        let event = |message: &Value| json!({"name": format!("gen_ai.{}.message", message["role"].as_str().unwrap()), "attributes": message});
        let mut events: Vec<_> = sent.iter().map(event).collect();
        let choice = json!({"message": {"content": reply["content"], "tool_calls": reply["tool_calls"]}, "finish_reason": reply["finish_reason"]});
        events.push(json!({"name": "gen_ai.choice", "attributes": choice}));
        events.extend(
            script
                .has_unknown_entry()
                .then(|| json!({"name": "hologram", "attributes": {"content": "So."}})),
        );
        let mut span = span(n, genai_usage(script, json!({"gen_ai.request.model": "m"})));
        span["events"] = events.into();
        span
    };
    (1..).zip(openai(script).calls()).map(span).collect()
}

fn flatten(key: &str, value: &Value, into: &mut Map<String, Value>) {
    match value {
        Value::Array(list) => {
            (0..).zip(list).for_each(|(n, item)| flatten(&format!("{key}.{n}"), item, into))
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(name, item)| flatten(&format!("{key}.{name}"), item, into))
        }
        _ => drop(into.insert(key.to_owned(), value.clone())),
    }
}

fn open_inference_spans(script: &Script) -> Vec<Value> {
    let spans = spans(openai(script), |sent, reply| {
        let wrapped = |messages: Vec<Value>| {
            messages.iter().map(|it| json!({"message": it})).collect::<Value>()
        };
        let counts = json!({"prompt": 5, "completion": 5, "total": 10 + script.cached_tokens});
        let mut attributes = Map::from_iter([("openinference.span.kind".into(), "LLM".into())]);
        let all = json!({"input_messages": wrapped(sent), "output_messages": wrapped(vec![reply]), "token_count": counts, "cost": {"total": script.cost}});
        flatten("llm", &all, &mut attributes);
        attributes.into()
    });
    with_unknown(spans, script, "openinference.span.kind")
}

fn openllmetry_spans(script: &Script) -> Vec<Value> {
    let spans = spans(openai(script), |sent, reply| {
        let mut attributes = Map::from_iter([("llm.request.type".into(), "chat".into())]);
        flatten("gen_ai", &json!({"prompt": sent, "completion": [reply]}), &mut attributes);
        genai_usage(script, attributes.into())
    });
    with_unknown(spans, script, "traceloop.span.kind")
}

fn adk_spans(script: &Script) -> Vec<Value> {
    let spans = spans(gemini(script), |sent, reply| {
        let usage = json!({"prompt_token_count": 5 + script.cached_tokens, "candidates_token_count": 2, "thoughts_token_count": 3});
        let content = json!({"role": "model", "parts": reply["parts"]});
        let response = json!({"content": content, "finish_reason": reply["finishReason"], "grounding_metadata": reply["groundingMetadata"], "usage_metadata": usage});
        json!({
            "gen_ai.request.model": "m",
            "gen_ai.usage.cost": script.cost,
            "gcp.vertex.agent.llm_request": json!({"contents": sent}).to_string(),
            "gcp.vertex.agent.llm_response": response.to_string(),
        })
    });
    with_unknown(spans, script, "acme.tool_call.arguments")
}

fn pairs(span: &Value, value: fn(&Value) -> Value) -> Value {
    let attributes = span["attributes"].as_object().unwrap().iter().filter(|(_, it)| !it.is_null());
    attributes.map(|(key, it)| json!({"key": key, "value": value(it)})).collect()
}

fn otlp(spans: Vec<Value>) -> Value {
    let typed = |value: &Value| match value {
        Value::Number(number) if number.is_u64() => json!({"intValue": number.to_string()}),
        Value::Number(_) => json!({"doubleValue": value}),
        _ => json!({"stringValue": value}),
    };
    let span = |span: &Value| json!({"name": "step", "traceId": "ab", "spanId": span["span_id"], "startTimeUnixNano": span["start_time"], "endTimeUnixNano": span["end_time"], "attributes": pairs(span, typed)});
    json!({"resourceSpans": [{"scopeSpans": [{"spans": spans.iter().map(span).collect::<Value>()}]}]})
}

fn jaeger(spans: Vec<Value>) -> Value {
    let span = |span: &Value| json!({"operationName": "step", "traceID": "ab", "spanID": span["span_id"], "startTime": span["start_time"], "duration": 5, "tags": pairs(span, Value::clone)});
    json!({"data": [{"traceID": "ab", "spans": spans.iter().map(span).collect::<Value>()}]})
}

fn time(second: u64) -> String {
    format!("2026-01-01T10:00:0{second}Z")
}

fn langfuse(script: &Script) -> Value {
    let observation = |n: u64, kind| json!({"id": n.to_string(), "traceId": "t", "type": kind, "name": "step", "startTime": time(n), "endTime": time(n)});
    let generation = |(n, (sent, reply)): (u64, (Vec<Value>, Value))| {
        let mut generation = observation(n, "GENERATION");
        generation["input"] = json!(sent).to_string().into();
        generation["output"] = json!({"object": "response", "output": reply}).to_string().into();
        generation["usageDetails"] =
            json!({"input": 5, "input_cached_tokens": script.cached_tokens, "output": 5});
        generation["totalCost"] = script.cost.unwrap_or(0.0).into();
        generation
    };
    let mut observations: Vec<_> = (1..).zip(responses(script).calls()).map(generation).collect();
    observations.extend(script.has_unknown_entry().then(|| observation(0, "HOLOGRAM")));
    json!({"trace": {"id": "t"}, "observations": observations})
}

fn langsmith(script: &Script) -> Value {
    let run = |n: u64, kind| json!({"id": n.to_string(), "trace_id": "t", "run_type": kind, "name": "step", "start_time": time(n), "end_time": time(n)});
    let model = |(n, (sent, reply)): (u64, (Vec<Value>, Value))| {
        let mut run = run(n, "llm");
        let usage = json!({"input_tokens": 5, "output_tokens": 5, "cache_creation_input_tokens": script.cached_tokens});
        run["inputs"] = json!({"messages": [sent]});
        run["outputs"] =
            json!({"generations": [[{"message": reply}]], "llm_output": {"usage": usage}});
        run["total_cost"] = script.cost.map(|cost| cost.to_string()).into();
        run
    };
    let runs = (1..).zip(langchain(script).calls()).map(model);
    runs.chain(script.has_unknown_entry().then(|| run(0, "hologram"))).collect()
}
