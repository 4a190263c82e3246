use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use runlines_core::trace::{LlmCall, SpanKind, unfinished};
use runlines_core::{Coverage, Role};
use serde_json::Value;

use super::RawSpan;
use super::billing::is_billed;
use super::conventions::{INPUT, OUTPUT};
use super::turn::from_question;
use crate::json::{fields, first, items};
use crate::messages::{Step, messages, unread_calls};
use crate::usage;

const CUT_SHORT: &str = "a span's messages are cut short; raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT";
const CLIPPED: &str = "a span lost attributes or events to a limit of its SDK; raise \
    OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT and OTEL_SPAN_EVENT_COUNT_LIMIT";

/// A span that says something about the agent.
pub(super) struct Node<'a> {
    pub span: &'a RawSpan,
    pub kind: SpanKind,
    /// The nearest such span around it, which comes earlier in the list.
    pub parent: Option<usize>,
    /// Whether it ran inside a tool, as a subagent does.
    pub in_tool: bool,
    pub input: Vec<Step>,
    /// Each account of what came out of it, the best first. None is empty.
    pub outputs: Vec<Vec<Step>>,
    pub call: LlmCall,
    pub stop_reason: Option<String>,
    /// Of the span itself. Its messages have their own.
    pub coverage: Coverage,
    /// Whether its output is only a string, which may be a client's summary of the reply.
    has_bare_output: bool,
}

/// The spans that matter, parents first, with each model call once.
pub(super) fn nodes<'a>(spans: impl IntoIterator<Item = &'a RawSpan>) -> Vec<Node<'a>> {
    let mut seen = HashSet::new();
    let is_new = |span: &&'a RawSpan| span.id.is_empty() || seen.insert((&span.trace_id, &span.id));
    let mut spans: Vec<_> = spans.into_iter().filter(is_new).collect();
    spans.sort_by_key(|span| (span.start(), Reverse(span.end())));
    let parents = parents(&spans);
    let mut children = vec![Vec::new(); spans.len()];
    for (child, parent) in parents.iter().enumerate().rev() {
        parent.iter().for_each(|&parent| children[parent].push(child));
    }
    // Every span waits below the roots, so that those in a cycle of parents are reached too.
    let roots = (0..spans.len()).rev().filter(|&span| parents[span].is_none());
    let mut waiting: Vec<_> =
        (0..spans.len()).rev().chain(roots).map(|span| (span, None)).collect();
    let (mut nodes, mut visited) = (Vec::new(), vec![false; spans.len()]);
    while let Some((span, mut parent)) = waiting.pop() {
        if std::mem::replace(&mut visited[span], true) {
            continue;
        }
        if let Some(node) = Node::of(spans[span], parent, &nodes) {
            parent = Some(nodes.len());
            nodes.push(node);
        }
        waiting.extend(children[span].iter().map(|&child| (child, parent)));
    }
    merge_layers(&mut nodes);
    nodes
}

/// By id, or in an export without ids, by which span's time contains which.
fn parents(sorted: &[&RawSpan]) -> Vec<Option<usize>> {
    let named = sorted.iter().enumerate().filter(|(_, span)| !span.id.is_empty());
    let places: HashMap<_, _> = named.map(|(place, span)| (&span.id, place)).collect();
    let mut open: Vec<usize> = Vec::new();
    let parent = |(place, span): (usize, &&RawSpan)| {
        if !places.is_empty() || span.times.is_none() {
            return places.get(&span.parent_id).copied();
        }
        while open.pop_if(|outer| sorted[*outer].end() < span.end()).is_some() {}
        let parent = open.last().copied();
        open.push(place);
        parent
    };
    sorted.iter().enumerate().map(parent).collect()
}

/// A framework and the client under it may each record the same model call. The innermost span
/// stands for it, completed from those around it.
fn merge_layers(nodes: &mut [Node]) {
    let is_call = |node: &Node| node.kind == SpanKind::LlmCall;
    let mut inner_calls = vec![0_usize; nodes.len()];
    for parent in nodes.iter().filter(|node| is_call(node)).filter_map(|node| node.parent) {
        inner_calls[parent] += 1;
    }
    for place in 0..nodes.len() {
        let (before, [inner, ..]) = nodes.split_at_mut(place) else { continue };
        let Some(parent) =
            inner.parent.filter(|&parent| is_call(inner) && is_call(&before[parent]))
        else {
            continue;
        };
        let outer = &mut before[parent];
        let differ = outer.call.tokens_in.zip(inner.call.tokens_in).is_some_and(|(a, b)| a != b);
        // Without ids, calls that merely ran at the same time look nested.
        if differ && inner.span.id.is_empty() {
            continue;
        }
        outer.kind = SpanKind::Other;
        if inner_calls[parent] == 1 {
            inner.complete_from(outer);
        }
    }
}

impl<'a> Node<'a> {
    fn of(span: &'a RawSpan, parent: Option<usize>, earlier: &[Node]) -> Option<Self> {
        let kind = span.kind();
        let outer = parent.map(|parent| &earlier[parent]);
        let mut node = Self {
            span,
            kind,
            parent,
            in_tool: outer.is_some_and(|outer| outer.in_tool || outer.kind == SpanKind::ToolCall),
            input: input(span, kind),
            outputs: Vec::new(),
            call: span.model_call(),
            stop_reason: span.stop_reason(),
            coverage: span.coverage(kind),
            has_bare_output: false,
        };
        if kind != SpanKind::ToolCall {
            node.read_outputs();
        }
        let says_nothing = kind == SpanKind::Other
            && node.input.is_empty()
            && node.outputs.is_empty()
            && node.coverage.is_complete()
            && !is_billed(&node)
            && [INPUT, OUTPUT].iter().all(|side| span.value(side).is_null());
        if span.is_clipped && kind != SpanKind::ToolCall && span.value(&OUTPUT).is_null() {
            node.coverage.and(&Coverage::partial(CLIPPED));
        }
        node.input.splice(0..0, span.instructions());
        (!says_nothing).then_some(node)
    }

    fn read_outputs(&mut self) {
        let (span, agent) = (self.span, Some(Role::Assistant));
        let is_model = self.kind == SpanKind::LlmCall;
        let lists =
            span.message_lists(&OUTPUT).chain(span.split_reply().map(std::borrow::Cow::Owned));
        self.outputs = lists.map(|list| reply(&list)).filter(|steps| !steps.is_empty()).collect();
        let value = span.value(&OUTPUT);
        let steps = messages(&value, agent.filter(|_| is_model));
        if lists_messages(&value, &steps) && !value.is_string() {
            self.outputs.push(steps);
        } else if is_model && self.outputs.is_empty() {
            self.has_bare_output = true;
            self.outputs.extend(Some(reply(&value)).filter(|steps| !steps.is_empty()));
        }
        for steps in self.outputs.iter().filter(|_| is_model) {
            steps.iter().for_each(|step| usage::join(&mut self.call, &step.call));
        }
    }

    fn complete_from(&mut self, outer: &mut Node) {
        if self.input.is_empty() {
            self.input = std::mem::take(&mut outer.input);
        }
        if self.outputs.is_empty()
            || (self.has_bare_output && !outer.has_bare_output && !outer.outputs.is_empty())
        {
            self.has_bare_output = outer.has_bare_output;
            self.outputs.clear();
        }
        self.outputs.append(&mut outer.outputs);
        self.stop_reason = self.stop_reason.take().or(outer.stop_reason.clone());
        usage::join(&mut self.call, &outer.call);
    }

    /// The text of the agent's last message here. Text beside a call counts if there is no other.
    pub(super) fn said(&self) -> Option<String> {
        let last = |steps: &Vec<Step>| {
            let [beside, closing] =
                from_question(steps).iter().rfind(|step| step.is_agents())?.words();
            closing.or(beside)
        };
        self.outputs.iter().find_map(last)
    }

    /// The last message of each account of its output.
    fn endings(&self) -> impl Iterator<Item = &Step> {
        self.outputs.iter().filter_map(|steps| steps.last())
    }

    pub(super) fn asks_for_tools(&self) -> bool {
        let own = Step { stop_reason: self.stop_reason.clone(), ..Step::empty() };
        self.endings().chain([&own]).any(Step::asks_for_tools)
    }

    /// Why its output is no whole reply.
    pub(super) fn fault(&self) -> Option<String> {
        let stopped = || unfinished(self.stop_reason.as_deref()?);
        self.span.error.clone().or_else(stopped).or_else(|| self.endings().find_map(Step::fault))
    }
}

fn input(span: &RawSpan, kind: SpanKind) -> Vec<Step> {
    let value = span.value(&INPUT);
    // A request to the Responses API has its messages here, and one to Gemini may have only text.
    let in_body = first(&value, &["input", "contents"]);
    let in_body = (kind == SpanKind::LlmCall).then_some(std::borrow::Cow::Borrowed(in_body));
    let lists =
        span.message_lists(&INPUT).chain([std::borrow::Cow::Borrowed(&*value)]).chain(in_body);
    let read = |list: std::borrow::Cow<'_, Value>| {
        let speaker = Some(Role::User).filter(|_| kind == SpanKind::LlmCall && list.is_string());
        Some(messages(&list, speaker)).filter(|steps| lists_messages(&list, steps))
    };
    lists.filter_map(read).next().unwrap_or_default()
}

/// A span's value may be any JSON. It is messages if one of them is known, or if it says so.
fn lists_messages(value: &Value, steps: &[Step]) -> bool {
    let is_message =
        |one: &Value| one["role"].is_string() && !first(one, &["content", "parts"]).is_null();
    let says_so = first(value, &["messages", "contents"])[0].is_object()
        || [value, &value[0], &value["content"], &value[0]["message"]].into_iter().any(is_message);
    steps.iter().any(Step::is_known) || (says_so && !steps.is_empty())
}

/// What is known to be a reply, whatever its shape.
fn reply(value: &Value) -> Vec<Step> {
    let steps = messages(value, Some(Role::Assistant));
    let is_marked = |text: &str| {
        ["\"role\"", "\"tool_calls\"", "\"choices\""].iter().any(|key| text.contains(key))
    };
    match value {
        Value::String(text) if text.starts_with(['[', '{']) && is_marked(text) => {
            vec![Step { coverage: Coverage::partial(CUT_SHORT), ..Step::unknown(value) }]
        }
        // With nothing in it that marks a message or a call, it is the model's structured output.
        _ if !steps.is_empty() && !steps.iter().any(Step::is_known) && !has_marks(value) => {
            let coverage = unread_calls(&serde_json::json!({"output": value}));
            let text = messages(&value.to_string().into(), Some(Role::Assistant));
            text.into_iter().map(|step| Step { coverage: coverage.clone(), ..step }).collect()
        }
        _ => steps,
    }
}

fn has_marks(value: &Value) -> bool {
    let is_mark = |key: &str| ["role", "type", "content", "parts", "finish_reason"].contains(&key);
    items(value).iter().any(has_marks)
        || fields(value).any(|(key, field)| is_mark(key) || has_marks(field))
}
