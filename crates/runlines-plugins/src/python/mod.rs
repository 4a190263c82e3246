//! A Python plugin's process, and the shapes that its hooks take and give.

mod events;
mod messages;
mod worker;

pub(crate) use events::{harness_events, opening_events};
pub use messages::FlatMessage;
pub(crate) use messages::{FlatCall, rebuilt};
pub(crate) use worker::{Manifest, start};
