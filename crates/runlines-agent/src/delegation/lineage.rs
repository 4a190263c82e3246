use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::clock::Clock;
use crate::ToolError;

const MAX_DEPTH: u32 = 3;
/// The limits of one turn, over all depths.
const MOST_SUBAGENTS: u32 = 64;
const MOST_MODEL_CALLS: u32 = 256;

/// An agent's place among the subagents of a turn, and what they have used together.
#[derive(Clone, Default)]
pub(crate) struct Lineage {
    /// Empty for the agent that talks to the user.
    id: String,
    depth: u32,
    used: Arc<Used>,
}

#[derive(Default)]
struct Used {
    subagents: AtomicU32,
    model_calls: AtomicU32,
    clock: Clock,
}

impl Lineage {
    pub(crate) fn subagent(&self) -> Option<&str> {
        (self.depth > 0).then_some(&self.id)
    }

    pub(crate) fn clock(&self) -> &Clock {
        &self.used.clock
    }

    /// The id of someone whom this agent starts, and knows as `label`.
    pub(crate) fn id_of(&self, label: &str) -> String {
        self.subagent().map_or_else(|| label.to_owned(), |id| format!("{id}/{label}"))
    }

    pub(super) fn child(&self, id: &str) -> Result<Self, ToolError> {
        if self.depth >= MAX_DEPTH {
            return Err(ToolError(format!("subagents nest at most {MAX_DEPTH} deep")));
        }
        take(&self.used.subagents, MOST_SUBAGENTS, "subagents")?;
        Ok(Self { id: id.to_owned(), depth: self.depth + 1, used: self.used.clone() })
    }

    pub(crate) fn take_model_call(&self) -> Result<(), ToolError> {
        take(&self.used.model_calls, MOST_MODEL_CALLS, "model calls for subagents")
    }
}

fn take(used: &AtomicU32, most: u32, what: &str) -> Result<(), ToolError> {
    match used.fetch_add(1, Ordering::Relaxed) < most {
        true => Ok(()),
        false => Err(ToolError(format!("this turn has used its {most} {what}"))),
    }
}
