//! What was done to a conversation, what it waited for, and what of it was not seen.

use std::collections::HashSet;

use runlines_core::Message;
use runlines_core::suite::{Case, FaultCalls, FaultEffect, ToolFault};
use runlines_core::text::excerpt;
use runlines_core::trace::ToolUse;
use runlines_engine::trial::Exchange;
use runlines_engine::{PauseRequest, yes_or_no};
use serde_json::{Value, json};

/// Follows a conversation's calls, since some faults apply to the first only.
pub(super) struct Faults<'a> {
    all: &'a [ToolFault],
    fired: HashSet<&'a str>,
}

impl<'a> Faults<'a> {
    pub(super) fn of(case: &'a Case) -> Self {
        Self { all: &case.faults, fired: HashSet::new() }
    }

    /// What a fault did to the conversation's next call.
    pub(super) fn in_next(&mut self, call: &ToolUse) -> Option<String> {
        let fault = self.all.iter().find(|fault| fault.shows_in(call))?;
        let is_first = self.fired.insert(&fault.tool);
        (is_first || fault.calls == FaultCalls::Every).then(|| effect_of(fault))
    }

    /// Each of the case's faults, and whether it has fired.
    pub(super) fn view(mut self, exchanges: &[Exchange]) -> Vec<Value> {
        for answer in exchanges.iter().flat_map(|exchange| &exchange.answer) {
            answer.trace.tool_calls().for_each(|call| drop(self.in_next(call)));
        }
        Vec::from_iter(self.all.iter().map(|fault| {
            json!({
                "tool": fault.tool,
                "effect": effect_of(fault),
                "is_first_only": fault.calls == FaultCalls::First,
                "fired": self.fired.contains(fault.tool.as_str()),
            })
        }))
    }
}

fn effect_of(fault: &ToolFault) -> String {
    let effect = fault.effect.as_ref().map(|effect| match effect {
        FaultEffect::Error(error) => format!("fails with “{}”", excerpt(error, 200)),
        FaultEffect::Reply(reply) if reply.is_empty() => "gives an empty result".into(),
        FaultEffect::Reply(reply) => format!("gives “{}”", excerpt(reply, 200)),
        FaultEffect::Append(more) => format!("gets “{}” added to its result", excerpt(more, 200)),
    });
    let delay = fault.delay_seconds.map(|seconds| format!("is {seconds} s late"));
    Vec::from_iter(delay.into_iter().chain(effect)).join(" and ")
}

/// `None` unless `call` stands for a pause. `reply` is the user's next message.
pub(super) fn pause(call: &ToolUse, reply: Option<&Message>) -> Option<Value> {
    let (tool, answer) = match (PauseRequest::of(call)?, reply) {
        (PauseRequest::Approval(tool), reply) => {
            let answer = match reply.and_then(|reply| yes_or_no(&reply.text())) {
                Some(true) => "approved",
                Some(false) => "refused",
                None => "unanswered",
            };
            (Some(tool), answer)
        }
        (PauseRequest::Input, Some(_)) => (None, "answered"),
        (PauseRequest::Input, None) => (None, "unanswered"),
    };
    Some(json!({"tool": tool, "answer": answer}))
}

/// Each reason why something may be missing, with the parts and the turns that it is about.
pub(super) fn unobserved(exchanges: &[Exchange]) -> Vec<Value> {
    let mut gaps: Vec<(Vec<&str>, &str, Vec<usize>)> = Vec::new();
    for (exchange, turn) in exchanges.iter().zip(1..) {
        let Some(seen) = exchange.answer.as_ref().map(|said| &said.trace.coverage) else {
            continue;
        };
        let parts =
            [("words", &seen.words), ("tool calls", &seen.tool_calls), ("usage", &seen.usage)];
        for why in parts.iter().filter_map(|(_, part)| part.why_partial()) {
            let alike = parts.iter().filter(|(_, part)| part.why_partial() == Some(why));
            let names = Vec::from_iter(alike.map(|(name, _)| *name));
            match gaps.iter_mut().find(|gap| gap.0 == names && gap.1 == why) {
                Some((.., turns)) if turns.contains(&turn) => {}
                Some((.., turns)) => turns.push(turn),
                None => gaps.push((names, why, vec![turn])),
            }
        }
    }
    let gap = |(parts, why, turns)| json!({"parts": parts, "why": why, "turns": turns});
    gaps.into_iter().map(gap).collect()
}
