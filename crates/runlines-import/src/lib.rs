//! Recorded conversations and traces, as other tools export them. No async.

mod conversation;
mod error;
mod formats;
mod json;
mod messages;
mod personal;
mod read;
mod records;
mod rewrite;
mod spans;
mod spool;
mod tasks;
mod tools;
mod usage;

pub use conversation::{Conversation, Exchange};
pub use error::ImportError;
pub use personal::{PersonalData, PersonalRules, names_personal_data, project_key};
pub use read::{read, read_each};
pub use records::MAX_RECORD_BYTES;
pub use spans::{MAX_OTLP_BYTES, RawSpan, hang_from, otlp_spans, trace_of};
pub use tasks::{Counts, Task, Tasks};
