//! What a model decides about a finished conversation. Code derives each verdict from its answers.

mod criteria;
mod rubric;
mod task;
mod transcript;

pub(crate) use task::judge;
pub use transcript::transcript;
