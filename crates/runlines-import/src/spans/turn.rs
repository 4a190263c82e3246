//! What the spans of one turn show of the question and of the agent's words.

use std::collections::HashSet;

use runlines_core::text::split_reasoning;
use runlines_core::trace::SpanKind;
use runlines_core::{Message, Role};
use serde_json::Value;

use super::RawSpan;
use super::conventions::{INPUT, OUTPUT};
use super::tree::{Node, nodes};
use crate::json::first;
use crate::messages::Step;

const QUESTIONS: &[&str] = &["input", "query", "question", "task", "prompt", "message", "text"];
const ANSWERS: &[&str] = &[
    "answer",
    "output",
    "final_output",
    "final_answer",
    "response",
    "reply",
    "result",
    "text",
    "content",
    "message",
];

pub(super) struct SpanTurn<'a> {
    pub nodes: Vec<Node<'a>>,
    /// The places of the spans around every model call, outermost first.
    envelopes: Vec<usize>,
}

impl<'a> SpanTurn<'a> {
    pub(super) fn of(spans: impl IntoIterator<Item = &'a RawSpan>) -> Self {
        let nodes = nodes(spans);
        let mut calls: Vec<usize> =
            nodes.iter().map(|node| (node.kind == SpanKind::LlmCall).into()).collect();
        let all = calls.iter().sum::<usize>();
        for (place, node) in nodes.iter().enumerate().rev() {
            node.parent.iter().for_each(|&parent| calls[parent] += calls[place]);
        }
        let is_envelope = |&place: &usize| {
            let Node { kind, in_tool, .. } = nodes[place];
            calls[place] == all && !in_tool && matches!(kind, SpanKind::Agent | SpanKind::Other)
        };
        Self { envelopes: (0..nodes.len()).filter(is_envelope).collect(), nodes }
    }

    pub(super) fn shows_an_agent(&self) -> bool {
        let tells = |node: &Node| node.kind != SpanKind::Other || !node.coverage.is_complete();
        self.nodes.iter().any(tells) || self.stated_question().is_some()
    }

    /// The agent's own model calls, not a tool's, in order of time.
    pub(super) fn own_calls(&self) -> Vec<&Node<'a>> {
        let calls =
            self.nodes.iter().filter(|node| node.kind == SpanKind::LlmCall && !node.in_tool);
        let mut calls: Vec<_> = calls.collect();
        calls.sort_by_key(|call| call.span.start());
        calls
    }

    /// They saw the question before it went into a prompt, and the answer as it was delivered.
    fn envelopes(&self) -> impl Iterator<Item = &Node<'a>> {
        self.envelopes.iter().map(|&place| &self.nodes[place])
    }

    pub(super) fn stated_question(&self) -> Option<Message> {
        self.envelopes().find_map(|node| {
            last_question(node)
                .or_else(|| words(&node.span.value(&INPUT), QUESTIONS).map(Message::user))
        })
    }

    pub(super) fn question(&self) -> Option<Message> {
        self.stated_question().or_else(|| self.own_calls().into_iter().find_map(last_question))
    }

    fn stated_reply(&self) -> Option<String> {
        self.envelopes().find_map(|node| {
            let bare = || words(&node.span.value(&OUTPUT), ANSWERS);
            let said = node.said().or_else(|| Some(split_reasoning(&bare()?).1.into_owned()));
            said.filter(|said| !said.trim().is_empty())
        })
    }

    pub(super) fn reply(&self) -> Option<String> {
        self.stated_reply().or_else(|| self.own_calls().last()?.said())
    }

    /// The lists of messages that spans other than the replies of models have of this turn: what
    /// each model was sent, and what the agent or one of its steps returned.
    pub(super) fn echoes(&self) -> impl Iterator<Item = (&Node<'a>, &[Step])> {
        let lists = |(place, node): (usize, &'_ Node<'a>)| {
            let is_whole =
                node.kind == SpanKind::Agent || self.envelopes.binary_search(&place).is_ok();
            // A step that returns a user's message too may have loaded an older conversation.
            let is_step = node.kind == SpanKind::Other && !node.in_tool;
            let is_news = |steps: &[Step]| is_step && !steps.iter().any(Step::is_users_turn);
            node.outputs.iter().map(|steps| is_whole || is_news(steps)).collect::<Vec<_>>()
        };
        self.nodes.iter().enumerate().flat_map(move |(place, node)| {
            let sent = (node.kind == SpanKind::LlmCall).then(|| from_question(&node.input));
            let outputs = node.outputs.iter().zip(lists((place, node)));
            let returned =
                outputs.filter(|(_, counts)| *counts).map(|(steps, _)| from_question(steps));
            sent.into_iter().chain(returned).map(move |steps| (node, steps))
        })
    }

    /// Every list that may have words of the agent's that the user could read.
    pub(super) fn own_steps(&self) -> impl Iterator<Item = &Step> {
        let replies = self.own_calls().into_iter().flat_map(|call| call.outputs.iter().flatten());
        let echoes = self.echoes().filter(|(node, _)| !node.in_tool);
        replies.chain(echoes.flat_map(|(_, steps)| steps))
    }

    /// The agent's text beside tool calls, each once, unless `reply` has it.
    pub(super) fn beside_calls(&self, reply: &str) -> Vec<String> {
        let beside = self.own_steps().filter_map(|step| <(_, _)>::from(step.words()).0);
        // An agent's own output may list its text and its calls as messages of their own.
        let listed = self.envelopes().flat_map(|node| node.outputs.first());
        let listed = listed.flat_map(|steps| from_question(steps)).flat_map(Step::words).flatten();
        // Text after a hosted tool's call closes a reply, but not the turn if another follows.
        let earlier = self.own_calls().into_iter().rev().skip(1).rev();
        let earlier = earlier.flat_map(|call| call.outputs.iter().flatten());
        let after = earlier.filter(|step| step.calls().next().is_some()).flat_map(Step::words);
        distinct(beside.chain(after.flatten()).chain(listed), reply)
    }

    /// What a model said earlier in the turn and was sent again as part of the conversation. With
    /// no span to say what was delivered, the user may have read it.
    pub(super) fn earlier_words(&self, reply: &str) -> Vec<String> {
        let last = self.own_calls().pop().filter(|_| self.stated_reply().is_none());
        let sent = last.into_iter().flat_map(|call| from_question(&call.input));
        distinct(sent.filter_map(|step| <(_, _)>::from(step.words()).1), reply)
    }

    /// Why `reply` is no whole answer.
    pub(super) fn fault(&self, reply: &str) -> Option<String> {
        let calls = self.own_calls();
        // A later call, such as one that names the chat, may be cut off on purpose.
        let wrote_it = |call: &&&Node| {
            let is_most_of =
                |part: &str, all: &str| all.contains(part) && part.len() * 2 >= all.len();
            let reply = reply.trim();
            call.said()
                .is_some_and(|said| is_most_of(said.trim(), reply) || is_most_of(reply, &said))
        };
        // An agent that has a reply after a failed call has recovered, unless every call failed.
        let answered = || calls.iter().rfind(|call| !reply.is_empty() && call.span.error.is_none());
        let writer = calls.iter().rfind(wrote_it).or_else(answered).or(calls.last()).copied();
        self.envelopes().take(1).chain(writer).find_map(Node::fault)
    }

    /// The error of a span around the turn, for a turn that has no reply.
    pub(super) fn failure(&self) -> Option<String> {
        self.envelopes().find_map(Node::fault)
    }
}

fn distinct(texts: impl Iterator<Item = String>, reply: &str) -> Vec<String> {
    let mut seen = HashSet::from([reply.trim().to_owned()]);
    texts.filter(|text| seen.insert(text.trim().to_owned())).collect()
}

fn last_question(node: &Node) -> Option<Message> {
    let said = from_question(&node.input).iter().filter(|step| step.is_users_turn());
    let parts: Vec<_> = said.flat_map(|step| step.message.parts.clone()).collect();
    (!parts.is_empty()).then(|| Message::new(Role::User, parts))
}

/// The messages from the start of the user's last turn, which may be several in a row.
pub(super) fn from_question(steps: &[Step]) -> &[Step] {
    let last = steps.iter().rposition(Step::is_users_turn).unwrap_or_default();
    let in_a_row = steps[..last].iter().rev().take_while(|step| step.is_users_turn());
    &steps[last - in_a_row.count()..]
}

/// A string, bare or under one of `keys`.
fn words(value: &Value, keys: &[&str]) -> Option<String> {
    let words = value.as_str().or(first(value, keys).as_str())?;
    (!words.is_empty()).then(|| words.to_owned())
}
