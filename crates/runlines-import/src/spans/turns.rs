//! Finds in spans what the user said and what the agent answered.

use std::collections::HashMap;
use std::hash::Hash;

use runlines_core::trace::SpanKind;
use runlines_core::{Message, Role};
use serde_json::Value;

use super::RawSpan;
use super::conventions::{INPUT, OUTPUT};
use super::trace::trace;
use super::tree::{Node, nodes};
use crate::json::first;
use crate::messages::{is_users_turn, system_prompt};
use crate::{Conversation, Exchange};

const QUESTIONS: &[&str] = &["input", "query", "question", "task", "prompt", "message", "text"];
const ANSWERS: &[&str] = &["answer", "output", "final_output", "response", "result", "text"];

/// A trace is a turn, and the traces of one session are a conversation.
pub(crate) fn conversations(spans: &[RawSpan]) -> Vec<Conversation> {
    let mut traces = grouped(spans, |span| span.trace_id.clone());
    traces.sort_by_cached_key(|spans| spans.iter().filter_map(|span| span.times).min());
    let sessions = grouped(traces, |spans| {
        spans.iter().find_map(|span| span.session()).ok_or_else(|| spans[0].trace_id.clone())
    });
    let turns = |traces: Vec<_>| traces.into_iter().flat_map(turns).collect::<Vec<_>>();
    sessions.into_iter().filter_map(|traces| conversation(&turns(traces))).collect()
}

/// In the order in which the groups first appear.
fn grouped<T, K: Eq + Hash>(
    all: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let (mut places, mut groups) = (HashMap::new(), Vec::new());
    for item in all {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(places.len(), Vec::new);
        groups[place].push(item);
    }
    groups
}

/// One trace holds several turns where a model's input goes on with a new user message.
fn turns(spans: Vec<&RawSpan>) -> Vec<Turn<'_>> {
    let whole = Turn(nodes(spans.iter().copied()));
    let (mut starts, mut heard) = (Vec::new(), Vec::new());
    for call in whole.own_calls() {
        let said: Vec<_> = call.input.iter().filter(|message| is_users_turn(message)).collect();
        if said.len() > heard.len() && said.starts_with(&heard) {
            starts.extend((!heard.is_empty()).then_some(call.span.start()));
            heard = said;
        }
    }
    if starts.is_empty() || whole.stated_question().is_some() {
        return Some(whole).filter(Turn::shows_an_agent).into_iter().collect();
    }
    let mut parts = vec![Vec::new(); starts.len() + 1];
    for span in spans {
        parts[starts.partition_point(|&start| start <= span.start())].push(span);
    }
    parts.into_iter().map(|spans| Turn(nodes(spans))).filter(Turn::shows_an_agent).collect()
}

fn conversation(turns: &[Turn]) -> Option<Conversation> {
    let opening = turns.first()?.own_calls().first().map_or(&[][..], |call| &call.input);
    // Turns from before the first trace survive in what the model was sent.
    let earlier = opening.len() - from_question(opening).len();
    let history = Conversation::of_messages(opening[..earlier].to_vec(), false);
    let mut conversation = Conversation { system_prompt: system_prompt(opening), ..history };
    conversation.exchanges.retain(|exchange| !exchange.user.parts.is_empty());
    for turn in turns {
        let reply = turn.reply();
        if reply.is_none() {
            conversation.error = conversation.error.or_else(|| turn.error());
        }
        conversation.exchanges.push(Exchange {
            user: turn.question().unwrap_or_else(|| Message::new(Role::User, Vec::new())),
            reply: reply.unwrap_or_default(),
            trace: trace(&turn.0),
        });
    }
    Some(conversation)
}

struct Turn<'a>(Vec<Node<'a>>);

impl<'a> Turn<'a> {
    fn shows_an_agent(&self) -> bool {
        self.0.iter().any(|node| node.kind != SpanKind::Other) || self.stated_question().is_some()
    }

    /// The agent's own model calls, not a tool's, in order of time.
    fn own_calls(&self) -> Vec<&Node<'a>> {
        let calls = self.0.iter().filter(|node| node.kind == SpanKind::LlmCall && !node.in_tool);
        let mut calls: Vec<_> = calls.collect();
        calls.sort_by_key(|call| call.span.start());
        calls
    }

    /// The spans around every model call, outermost first. They saw the question before it went
    /// into a prompt, and the answer as it was delivered.
    fn envelopes(&self) -> impl Iterator<Item = &Node<'a>> {
        let mut calls: Vec<usize> =
            self.0.iter().map(|node| (node.kind == SpanKind::LlmCall).into()).collect();
        let all = calls.iter().sum::<usize>();
        for (place, node) in self.0.iter().enumerate().rev() {
            node.parent.iter().for_each(|&parent| calls[parent] += calls[place]);
        }
        let around = self.0.iter().zip(calls).filter(move |(_, calls)| *calls == all);
        let around = around.map(|(node, _)| node).filter(|node| !node.in_tool);
        around.filter(|node| matches!(node.kind, SpanKind::Agent | SpanKind::Other))
    }

    fn stated_question(&self) -> Option<Message> {
        self.envelopes().find_map(|node| {
            last_question(node)
                .or_else(|| words(&node.span.value(&INPUT), QUESTIONS).map(Message::user))
        })
    }

    fn question(&self) -> Option<Message> {
        self.stated_question().or_else(|| self.own_calls().into_iter().find_map(last_question))
    }

    fn reply(&self) -> Option<String> {
        let stated =
            |node: &Node| node.said().or_else(|| words(&node.span.value(&OUTPUT), ANSWERS));
        self.envelopes().find_map(stated).or_else(|| self.own_calls().last()?.said())
    }

    /// Why there is no reply, unless the agent chose to give none.
    fn error(&self) -> Option<String> {
        let last_call = self.own_calls().pop();
        let failure = self.envelopes().chain(last_call).find_map(|node| node.span.error.clone());
        let is_recorded = last_call.is_some_and(|call| !call.output.is_empty());
        let hint = "the trace holds no reply; turn on the capture of message content";
        failure.or_else(|| (!is_recorded).then(|| hint.to_owned()))
    }
}

fn last_question(node: &Node) -> Option<Message> {
    let said = from_question(&node.input).iter().filter(|message| is_users_turn(message));
    let parts: Vec<_> = said.flat_map(|message| message.parts.clone()).collect();
    (!parts.is_empty()).then(|| Message::new(Role::User, parts))
}

/// The messages from the start of the user's last turn, which may be several in a row.
fn from_question(messages: &[Message]) -> &[Message] {
    let last = messages.iter().rposition(is_users_turn).unwrap_or_default();
    let in_a_row = messages[..last].iter().rev().take_while(|message| is_users_turn(message));
    &messages[last - in_a_row.count()..]
}

/// A string, bare or under one of `keys`.
fn words(value: &Value, keys: &[&str]) -> Option<String> {
    let words = value.as_str().or(first(value, keys).as_str())?;
    (!words.is_empty()).then(|| words.to_owned())
}
