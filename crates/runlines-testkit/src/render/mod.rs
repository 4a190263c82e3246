//! A reply in the format of the request.

mod chat;
mod format;
mod messages;
mod responses;

pub(crate) use format::render;
