//! One conversation, or two side by side.

mod calls;
mod conditions;
mod evidence;
mod pair;
mod turns;
mod view;

pub(super) use evidence::{Letters, tool_line};
pub(super) use turns::plain_turns;
pub use view::Talk;
