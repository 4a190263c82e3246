#![allow(clippy::unwrap_used)]

mod chats;
mod toolkit;
