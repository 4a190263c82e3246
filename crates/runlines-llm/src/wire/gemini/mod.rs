//! Google's `generateContent`, which only captured calls use.

mod read;
mod request;

pub(super) use read::read;
pub(super) use request::read_request;
