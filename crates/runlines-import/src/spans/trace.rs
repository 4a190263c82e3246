use std::collections::{HashMap, VecDeque};

use runlines_core::trace::{Span, SpanKind, ToolUse, Trace};
use runlines_core::{Message, Role, ToolCall};

use super::RawSpan;
use super::conventions::{INPUT, OUTPUT};
use super::tree::{Node, nodes};
use crate::conversation::model_span;
use crate::json::{some_text, text};
use crate::tools::{Results, tool_span, with_handoffs};

/// What the spans of one turn show. They may come in any order, and more than once.
pub fn trace_of(spans: &[RawSpan]) -> Trace {
    trace(&nodes(spans))
}

pub(super) fn trace(nodes: &[Node]) -> Trace {
    let mut in_time: Vec<&Node> = nodes.iter().collect();
    in_time.sort_by_key(|node| node.span.start());
    let of_kind = |kind| in_time.iter().copied().filter(move |node| node.kind == kind);
    let mut trace = Trace::observed(with_handoffs(spans(&in_time, nodes)));
    if trace.total_llm_calls == Some(0) {
        trace = Trace { spans: trace.spans, ..Trace::words_only() };
    }
    // Without a tool span, only the models' own replies can show that no tool was called.
    let shows_replies =
        of_kind(SpanKind::LlmCall).all(|node| !node.output.is_empty() || node.span.error.is_some());
    if of_kind(SpanKind::ToolCall).next().is_some() {
        trace.coverage.tool_calls = runlines_core::Completeness::Complete;
    } else if !shows_replies {
        let why = "the spans do not contain the models' replies";
        trace.coverage.tool_calls = runlines_core::Completeness::partial(why);
    }
    let times = nodes.iter().filter_map(|node| node.span.times);
    let whole = times.reduce(|[start, end], [from, to]| [start.min(from), end.max(to)]);
    trace.total_duration_ms = RawSpan { times: whole, ..RawSpan::default() }.duration_ms();
    trace
}

/// A tool call may show as a span, in a model's reply, or as both; it is listed once.
fn spans(in_time: &[&Node], nodes: &[Node]) -> Vec<Span> {
    let models = || in_time.iter().enumerate().filter(|(_, node)| node.kind == SpanKind::LlmCall);
    let mut results = Results::of(models().flat_map(|(_, node)| {
        let fresh = node.input.rsplit(|message| message.role == Role::Assistant).next();
        fresh.unwrap_or_default().iter().flat_map(Message::tool_results)
    }));
    let mut spans: Vec<Vec<Span>> = in_time.iter().map(|node| vec![span(node, nodes)]).collect();
    let mut tools = ToolSpans::of(in_time);
    for (place, node) in models() {
        for call in node.output.iter().flat_map(Message::tool_calls) {
            let asked = results.pair(call);
            match tools.claim(call) {
                Some(tool) => complete(&mut spans[tool][0], asked),
                None => spans[place].push(tool_span(asked)),
            }
        }
    }
    spans.into_iter().flatten().collect()
}

/// The places of the tool spans, by call id and by name.
struct ToolSpans {
    by_id: HashMap<String, VecDeque<usize>>,
    by_name: HashMap<String, VecDeque<usize>>,
    claimed: Vec<bool>,
}

impl ToolSpans {
    fn of(nodes: &[&Node]) -> Self {
        let (mut by_id, mut by_name) =
            <(HashMap<_, VecDeque<_>>, HashMap<_, VecDeque<_>>)>::default();
        for (place, node) in nodes.iter().enumerate() {
            if node.kind == SpanKind::ToolCall {
                by_id.entry(node.span.tool_call_id()).or_default().push_back(place);
                by_name.entry(node.span.tool_name()).or_default().push_back(place);
            }
        }
        by_id.remove("");
        Self { by_id, by_name, claimed: vec![false; nodes.len()] }
    }

    fn claim(&mut self, call: &ToolCall) -> Option<usize> {
        let queues = [self.by_id.get_mut(&call.id), self.by_name.get_mut(&call.name)];
        let mut places =
            queues.into_iter().flatten().flat_map(|queue| std::iter::from_fn(|| queue.pop_front()));
        places.find(|&place| !std::mem::replace(&mut self.claimed[place], true))
    }
}

/// Tool spans often leave out the arguments and the result, which the model's messages have.
fn complete(span: &mut Span, asked: ToolUse) {
    let Some(call) = span.tool_calls.first_mut() else { return };
    if !call.arguments.is_object() {
        call.arguments = asked.arguments;
        span.input_data = call.arguments.clone();
    }
    if call.result.is_null() && call.error.is_none() {
        (call.result, call.error) = (asked.result, asked.error);
        span.output_data = call.result.clone();
    }
}

fn span(node: &Node, nodes: &[Node]) -> Span {
    let raw = node.span;
    let id = |node: &Node| Some(node.span.id.clone()).filter(|id| !id.is_empty());
    let reasons = raw.attribute(&["gen_ai.response.finish_reasons"]);
    let content = match node.kind {
        SpanKind::ToolCall => tool_span(raw.tool_use()),
        SpanKind::LlmCall => Span {
            name: raw.name.clone(),
            output_data: node.said().into(),
            stop_reason: some_text(&reasons[0]),
            ..model_span(node.call.clone())
        },
        _ => step(node),
    };
    Span {
        span_id: id(node),
        parent_span_id: node.parent.and_then(|parent| id(&nodes[parent])),
        duration_ms: raw.duration_ms(),
        attributes: raw.other_attributes(),
        metadata: raw.error.iter().map(|error| ("error".into(), error.as_str().into())).collect(),
        ..content
    }
}

fn step(node: &Node) -> Span {
    let raw = node.span;
    let named = |key| some_text(raw.attribute(&[key])).unwrap_or_else(|| raw.name.clone());
    let [input, output] = [INPUT, OUTPUT].map(|side| raw.value(&side).into_owned());
    Span {
        kind: node.kind,
        name: if node.kind == SpanKind::Agent {
            named("gen_ai.agent.name")
        } else {
            raw.name.clone()
        },
        // A framework's steps each repeat the whole conversation, which is kept once elsewhere.
        input_data: if node.input.is_empty() { input } else { Default::default() },
        output_data: if node.output.is_empty() { output } else { node.said().into() },
        from_agent: some_text(raw.attribute(&["gen_ai.handoff.from_agent"])),
        to_agent: raw.handed_to(),
        guardrail_name: (node.kind == SpanKind::Guardrail).then(|| named("gen_ai.guardrail.name")),
        guardrail_triggered: text(raw.attribute(&["gen_ai.guardrail.triggered"]))
            .eq_ignore_ascii_case("true"),
        ..Span::default()
    }
}
