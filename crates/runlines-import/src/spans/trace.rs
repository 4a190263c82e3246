use std::collections::{HashMap, VecDeque};

use runlines_core::trace::{Span, SpanKind, ToolUse, Trace};
use runlines_core::{Completeness, Coverage, ToolCall};

use super::RawSpan;
use super::billing::Totals;
use super::conventions::{INPUT, OUTPUT};
use super::tree::Node;
use super::turn::{SpanTurn, from_question};
use crate::conversation::{call_missing, model_span};
use crate::json::{some_text, text};
use crate::messages::Step;
use crate::tools::{Listed, Results, Unanswered, tool_span, with_handoffs};

const NO_MODEL_CALL: &str = "no span is a model call; instrument the model's client";
const NO_REPLIES: &str =
    "the spans do not contain the models' replies; turn on the capture of message content";

/// What the spans of the turn that gave `reply` show. They may come in any order, and more than once.
pub fn trace_of(spans: &[RawSpan], reply: &str) -> Trace {
    trace(&SpanTurn::of(spans), reply)
}

pub(super) fn trace(turn: &SpanTurn, reply: &str) -> Trace {
    let spans = with_handoffs(spans(turn));
    let (mut coverage, totals) = (coverage(turn, &spans), Totals::of(&turn.nodes));
    if totals.is_none() {
        coverage.usage.and(&Completeness::partial(NO_MODEL_CALL));
    }
    let totals = totals.filter(|_| coverage.usage.is_complete());
    let times = turn.nodes.iter().filter_map(|node| node.span.times);
    let whole = times.reduce(|[start, end], [from, to]| [start.min(from), end.max(to)]);
    let trace = Trace::new(spans, coverage);
    Trace {
        target_error: turn.fault(reply),
        other_text: turn.beside_calls(reply),
        total_llm_calls: trace.total_llm_calls.filter(|calls| *calls > 0),
        total_tokens: totals.and_then(|totals| totals.tokens),
        total_cost_usd: totals.and_then(|totals| totals.cost_usd),
        total_duration_ms: RawSpan { times: whole, ..RawSpan::default() }.duration_ms(),
        ..trace
    }
}

fn coverage(turn: &SpanTurn, spans: &[Span]) -> Coverage {
    let mut coverage = Coverage::COMPLETE;
    let models = || turn.nodes.iter().filter(|node| node.kind == SpanKind::LlmCall);
    let replies =
        models().flat_map(|node| node.outputs.iter().map(move |steps| (node, &steps[..])));
    turn.nodes.iter().for_each(|node| coverage.and(&node.coverage));
    for (node, steps) in replies.chain(turn.echoes()) {
        for step in steps {
            // The span states its own usage, and the user does not read what a tool's model says.
            coverage.tool_calls.and(&step.coverage.tool_calls);
            coverage.words.and(if node.in_tool {
                &Completeness::Complete
            } else {
                &step.coverage.words
            });
        }
    }
    let is_unrecorded = |node: &Node| node.outputs.is_empty() && node.span.error.is_none();
    let tools = || turn.nodes.iter().filter(|node| node.kind == SpanKind::ToolCall);
    let last_tool = tools().map(|node| node.span.start()).max();
    // Without a tool span, only the models' own replies can show that no tool was called.
    if last_tool.is_none() && models().next().is_none() {
        coverage.tool_calls.and(&Completeness::partial(NO_MODEL_CALL));
    } else if last_tool.is_none() && models().any(is_unrecorded) {
        coverage.tool_calls.and(&Completeness::partial(NO_REPLIES));
    }
    let has_calls = |step: &Step| step.calls().next().is_some();
    let lacks_its_call = |node: &Node| {
        let is_followed = last_tool.is_some_and(|start| start >= node.span.start());
        node.asks_for_tools() && !is_followed && !node.outputs.iter().flatten().any(has_calls)
    };
    if models().any(lacks_its_call) {
        coverage.tool_calls.and(&call_missing());
    }
    // What was said beside a call shows only in the message that made it.
    let called = spans.iter().any(|span| !span.tool_calls.is_empty());
    let hides_words = turn.own_calls().iter().rev().skip(1).any(|call| is_unrecorded(call));
    if called && hides_words && !turn.own_steps().any(has_calls) {
        coverage.words.and(&Completeness::partial(NO_REPLIES));
    }
    coverage
}

/// A tool call may show as a span, in a model's reply, in what a later model was sent or in what
/// the agent returned. It is listed once.
fn spans(turn: &SpanTurn) -> Vec<Span> {
    let mut in_time: Vec<&Node> = turn.nodes.iter().collect();
    in_time.sort_by_key(|node| node.span.start());
    let models = || in_time.iter().enumerate().filter(|(_, node)| node.kind == SpanKind::LlmCall);
    let mut results = Results::of(models().flat_map(|(_, node)| {
        let fresh = node.input.rsplit(Step::is_agents).next().unwrap_or_default();
        fresh.iter().flat_map(Step::results)
    }));
    let mut spans: Vec<_> = in_time.iter().map(|node| vec![span(node, &turn.nodes)]).collect();
    let (mut tools, mut listed) = (ToolSpans::of(&in_time), Listed::default());
    for (place, node) in models() {
        let mut own_results = Results::of(node.outputs.iter().flatten().flat_map(Step::results));
        let mut in_reply = Listed::default();
        let accounts = node.outputs.iter().map(|steps| steps.iter().flat_map(Step::calls));
        for (_, call) in accounts.flat_map(|calls| in_reply.join(calls)) {
            let asked = ToolUse::of(call, own_results.take(call).or_else(|| results.take(call)));
            listed.add(call);
            match tools.claim(call) {
                Some(tool) => complete(&mut spans[tool][0], asked),
                None => spans[place].push(tool_span(asked)),
            }
        }
    }
    for (place, node) in in_time.iter().enumerate() {
        if node.kind == SpanKind::ToolCall && !tools.claimed[place] {
            let (id, name) = (node.span.tool_call_id(), node.span.tool_name());
            listed.add(&ToolCall { id, name, arguments: String::new() });
        }
    }
    let mut echoed = Vec::new();
    for (_, steps) in turn.echoes() {
        let mut results = Results::of(steps.iter().flat_map(Step::results));
        let added = listed.join(steps.iter().flat_map(Step::calls));
        echoed.extend(added.into_iter().map(|(_, call)| results.pair(call)));
    }
    let mut spans: Vec<_> =
        spans.into_iter().flatten().chain(echoed.into_iter().map(tool_span)).collect();
    // The model that was sent the most results shows whether one of them has no call.
    let sent = models()
        .map(|(_, node)| Vec::from_iter(from_question(&node.input).iter().flat_map(Step::results)));
    let mut unanswered = Unanswered::of(spans.iter().map(|span| span.tool_calls.len()).sum());
    let mut results = sent.max_by_key(Vec::len).unwrap_or_default();
    results.sort_by_key(|result| !result.name.is_empty() && !listed.has(&result.name));
    spans.extend(
        results.into_iter().filter_map(|result| unanswered.missing_call(result)).map(tool_span),
    );
    spans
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
    let content = match node.kind {
        SpanKind::ToolCall => tool_span(raw.tool_use()),
        SpanKind::LlmCall => Span {
            name: raw.name.clone(),
            output_data: node.said().into(),
            stop_reason: node.stop_reason.clone(),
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
        output_data: if node.outputs.is_empty() { output } else { node.said().into() },
        from_agent: some_text(raw.attribute(&["gen_ai.handoff.from_agent"])),
        to_agent: raw.handed_to(),
        guardrail_name: (node.kind == SpanKind::Guardrail).then(|| named("gen_ai.guardrail.name")),
        guardrail_triggered: text(raw.attribute(&["gen_ai.guardrail.triggered"]))
            .eq_ignore_ascii_case("true"),
        ..Span::default()
    }
}
