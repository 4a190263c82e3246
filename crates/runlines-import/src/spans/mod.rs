//! Tracing spans: from each export to [`RawSpan`], and from those to traces and conversations.

mod conventions;
mod exports;
mod otlp;
mod protobuf;
mod raw;
mod trace;
mod tree;
mod turns;

pub(crate) use exports::exported;
pub use otlp::{MAX_OTLP_BYTES, otlp_spans};
pub use raw::{RawSpan, hang_from};
pub use trace::trace_of;
pub(crate) use turns::conversations;
