//! The first contact with an agent: how to talk to it, and what can be seen of it.

mod greeting;
mod starter;
mod visibility;

pub use greeting::{Greeting, greet};
pub use starter::{Connection, connect, takes_conversation};
pub use visibility::{Visible, visibility};
