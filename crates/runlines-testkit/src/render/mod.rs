//! A reply in the format of the request.

mod chat;
mod converse;
mod format;
mod gemini;
mod messages;
mod ollama;
mod pieces;
mod responses;

pub use converse::aws_frame;
pub(crate) use format::render;
