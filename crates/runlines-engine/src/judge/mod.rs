//! What a model decides about a finished conversation. Code derives each verdict from its answers.

mod confirm;
mod criteria;
mod dimensions;
mod rubric;
mod satisfaction;
mod task;
mod transcript;

pub(crate) use confirm::MOST_RULINGS;
pub(crate) use dimensions::score_dimensions;
pub(crate) use satisfaction::rate;
pub(crate) use task::judge;
pub use transcript::{contains_quote, transcript};
