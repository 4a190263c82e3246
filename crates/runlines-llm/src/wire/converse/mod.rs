//! Amazon Bedrock's Converse API.

mod read;
mod request;
mod write;

pub(super) use read::{read_event, read_whole};
pub(super) use request::read_request;
pub(super) use write::write;
