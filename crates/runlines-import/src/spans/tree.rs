use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use runlines_core::trace::{LlmCall, SpanKind};
use runlines_core::{Message, Role};

use super::RawSpan;
use super::conventions::{INPUT, OUTPUT};
use crate::messages::parts;

/// A span that says something about the agent.
pub(super) struct Node<'a> {
    pub span: &'a RawSpan,
    pub kind: SpanKind,
    /// The nearest such span around it, which comes earlier in the list.
    pub parent: Option<usize>,
    /// Whether it ran inside a tool, as a subagent does.
    pub in_tool: bool,
    pub input: Vec<Message>,
    pub output: Vec<Message>,
    pub call: LlmCall,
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

/// By id, or in an export without ids, by which span's time holds which.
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
        let [mut input, mut output] = [INPUT, OUTPUT].map(|side| span.messages(&side));
        if kind == SpanKind::Other
            && input.is_empty()
            && [INPUT, OUTPUT].iter().all(|side| span.value(side).is_null())
        {
            return None;
        }
        if kind == SpanKind::LlmCall {
            let sides = [(&mut input, INPUT, Role::User), (&mut output, OUTPUT, Role::Assistant)];
            for (messages, side, role) in sides.into_iter().filter(|side| side.0.is_empty()) {
                let plain = Some(span.value(&side)).filter(|value| value.is_string());
                messages.extend(plain.map(|text| Message::new(role, parts(&text))));
            }
        }
        input.splice(0..0, span.instructions());
        let outer = parent.map(|parent| &earlier[parent]);
        let in_tool = outer.is_some_and(|outer| outer.in_tool || outer.kind == SpanKind::ToolCall);
        Some(Self { span, kind, parent, in_tool, input, output, call: span.model_call() })
    }

    fn complete_from(&mut self, outer: &mut Node) {
        for (own, other) in
            [(&mut self.input, &mut outer.input), (&mut self.output, &mut outer.output)]
        {
            if own.is_empty() {
                *own = std::mem::take(other);
            }
        }
        self.call.tokens_in = self.call.tokens_in.or(outer.call.tokens_in);
        self.call.tokens_out = self.call.tokens_out.or(outer.call.tokens_out);
        self.call.cost_usd = self.call.cost_usd.or(outer.call.cost_usd);
    }

    /// The text of the agent's last message here.
    pub(super) fn said(&self) -> Option<String> {
        let last = self.output.iter().rfind(|message| message.role == Role::Assistant)?;
        Some(last.text().into_owned()).filter(|text| !text.is_empty())
    }
}
