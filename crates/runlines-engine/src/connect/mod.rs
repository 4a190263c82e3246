//! The first contact with an agent: how to talk to it, and what can be seen of it.

mod greeting;
mod hosts;
mod starter;
mod tools;
mod visibility;

pub use greeting::{Greeting, greet};
pub use hosts::remote_hosts;
pub use starter::{Connection, connect, takes_conversation};
pub use tools::{Tools, add_called_tools};
pub use visibility::{Visible, visibility};
