//! What a model decides about a finished conversation. Code derives each verdict from its answers.

mod background;
mod confirm;
mod dimensions;
mod rubric;
mod rulings;
mod satisfaction;
mod statements;
mod task;
mod transcript;

pub(crate) use background::agent_instructions;
pub(crate) use dimensions::score_dimensions;
pub(crate) use satisfaction::rate;
pub(crate) use task::{JudgeTask, judge, judge_tasks, most_judge_calls};
pub(crate) use transcript::exchange_ends;
pub use transcript::{contains_quote, transcript};
