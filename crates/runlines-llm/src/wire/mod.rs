//! The wire formats. The public part serves a proxy that records other programs' calls.

mod bill;
mod bound_reasoning;
mod cache_marks;
mod chat;
mod converse;
mod dialect;
mod draft;
mod edit_results;
mod embeddings;
pub mod event_stream;
mod format;
mod gemini;
mod json;
mod messages;
mod names;
mod ollama;
mod outgoing;
mod reader;
mod responses;
mod seen;
mod seen_request;
mod usage;
mod write;

pub use bill::read_bill;
pub use bound_reasoning::drop_bound_reasoning;
pub(crate) use dialect::Dialect;
pub use edit_results::edit_tool_results;
pub(crate) use embeddings::read_embeddings;
pub(crate) use format::path_of;
pub use format::{Format, model_in_path};
pub(crate) use outgoing::Outgoing;
pub(crate) use reader::{MOST_REPLY_BYTES, Reader, check_size};
pub use seen::{WireError, read_reply, read_request};
pub use seen_request::SeenRequest;
pub(crate) use write::write;
pub use write::{conversation_in, conversations_of};
