//! Spans that an instrumented target sends over OTLP/HTTP, joined to their trial by `traceparent`.

mod inbox;
mod receiver;

pub(crate) use inbox::Inbox;
pub(crate) use receiver::Receiver;
