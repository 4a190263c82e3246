//! The three wire formats. The public part serves a proxy that records other programs' calls.

mod bill;
mod chat;
mod draft;
mod embeddings;
mod messages;
mod names;
mod outgoing;
mod reader;
mod responses;
mod seen;
mod usage;

pub use bill::read_bill;
pub(crate) use embeddings::read_embeddings;
pub(crate) use outgoing::{Dialect, Outgoing};
pub(crate) use reader::{MOST_REPLY_BYTES, Reader, check_size};
pub(crate) use seen::path_of;
pub use seen::{SeenRequest, WireError, api_of_path, read_reply, read_request};
