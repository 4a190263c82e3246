//! The one agent loop, the plugins that need nothing but the loop, and child processes.

mod compaction;
pub mod delegation;
pub mod guard;
pub mod process;
mod prompts;
pub mod python;
pub mod tools;
mod turn;
pub mod workflow;

pub use compaction::Compaction;
pub use turn::{
    Agent, AgentEvent, Aside, CALL_CANCELLED, Caller, Cancelled, DEFAULT_MAX_STEPS, Fatal, Hook,
    Model, Sink, Tool, ToolError, ToolProvider, TurnEnd, add_step, read_arguments, result_of,
    unanswered_calls,
};
