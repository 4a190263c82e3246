//! One turn of an agent: ask the model, run the tools it calls, and repeat until it answers.

mod agent;
mod caller;
mod calls;
mod event;
mod parts;
mod steps;

pub use agent::{Agent, Cancelled, DEFAULT_MAX_STEPS, TurnEnd};
pub use caller::Caller;
pub(crate) use caller::Parent;
pub(crate) use calls::Offer;
pub use calls::{CALL_CANCELLED, read_arguments};
pub use event::{AgentEvent, Sink};
pub use parts::{Aside, Fatal, Hook, Model, Tool, ToolError, ToolProvider};
pub use steps::{add_step, result_of, unanswered_calls};
