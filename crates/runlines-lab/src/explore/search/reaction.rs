//! What the agent did in a turn, without the details that differ from one conversation to the next.

use std::collections::HashMap;

use runlines_core::text::text_of;
use runlines_core::trace::ToolUse;
use serde_json::Value;

use super::script::hash;
use super::values::{size_of, without_values};

/// The reply's or the result's first words stand for it.
const WORDS_COMPARED: usize = 6;

/// One turn of a conversation that was played.
pub(crate) struct Turn<'a> {
    pub(crate) reply: String,
    pub(crate) calls: Vec<&'a ToolUse>,
}

/// A set of tools, by their places in the search's list. Past 64, tools share a bit.
pub(super) type ToolSet = u64;

pub(super) fn tool_set(place: usize) -> ToolSet {
    1 << (place % 64)
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Reaction {
    /// Stands for the calls and how each ended, and for the reply if it is a stock one.
    pub(super) kind: u64,
    /// Stands for whether each argument is as in the call before, and for its size.
    pub(super) arguments: u64,
    pub(super) called: ToolSet,
    pub(super) succeeded: ToolSet,
}

/// Tells stock replies and results from free text, which would make every turn look new.
#[derive(Default)]
pub(super) struct Reactions {
    pub(super) tools: Vec<String>,
    times_heard: super::novelty::Counts,
}

impl Reactions {
    pub(super) fn read(&mut self, turns: &[Turn<'_>]) -> Vec<Reaction> {
        let mut last_arguments = HashMap::new();
        let mut read = |turn: &Turn<'_>| {
            let mut reaction = Reaction { kind: self.stock(&turn.reply), ..Reaction::default() };
            for call in &turn.calls {
                let (tool, has_failed) =
                    (tool_set(self.place_of(&call.tool_name)), call.has_failed());
                reaction.called |= tool;
                reaction.succeeded |= if has_failed { 0 } else { tool };
                reaction.kind = hash((reaction.kind, tool, has_failed, self.result(&call.result)));
                for (name, value) in call.arguments.as_object().into_iter().flatten() {
                    let before = last_arguments.insert(name.clone(), text_of(value));
                    let is_other = before.is_some_and(|before| before != text_of(value));
                    let size = value.as_f64().map(|number| size_of(number).min(2));
                    reaction.arguments = hash((reaction.arguments, is_other, size));
                }
            }
            reaction
        };
        turns.iter().map(&mut read).collect()
    }

    pub(super) fn place_of(&mut self, tool: &str) -> usize {
        self.tools.iter().position(|known| known == tool).unwrap_or_else(|| {
            self.tools.push(tool.into());
            self.tools.len() - 1
        })
    }

    /// 0 the first time that a text is heard.
    fn stock(&mut self, text: &str) -> u64 {
        let start = Vec::from_iter(text.split_whitespace().take(WORDS_COMPARED)).join(" ");
        let wording = hash(without_values(&start));
        if self.times_heard.add(wording) > 0 { wording } else { 0 }
    }

    fn result(&mut self, result: &Value) -> u64 {
        match result {
            Value::String(text) => match serde_json::from_str(text) {
                Ok(json @ (Value::Object(_) | Value::Array(_))) => self.result(&json),
                _ => self.stock(text),
            },
            Value::Object(fields) => {
                hash(Vec::from_iter(fields.iter().map(|(key, value)| (key, value.as_bool()))))
            }
            Value::Array(items) => hash(items.is_empty()),
            other => hash(other.as_bool()),
        }
    }
}
