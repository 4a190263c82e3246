//! Tracing spans: from each export to [`RawSpan`], and from those to traces and conversations.

mod billing;
mod conventions;
mod exports;
mod kinds;
mod otlp;
mod protobuf;
mod raw;
mod sessions;
mod trace;
mod traces;
mod tree;
mod turn;

pub(crate) use exports::{exported, listed, observation};
pub(crate) use otlp::{GROUPS, span as otlp_span};
pub use otlp::{MAX_OTLP_BYTES, otlp_spans};
pub use raw::{RawSpan, hang_from};
pub use trace::trace_of;
pub(crate) use traces::Traces;
