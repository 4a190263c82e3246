//! A chat at the terminal.

mod keyboard;
mod screen;
mod session;
mod slash;

pub(super) use keyboard::Editor;
pub(super) use screen::Style;
pub(super) use session::Talk;
