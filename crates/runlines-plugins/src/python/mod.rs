//! A Python plugin's process, and the shapes that its hooks take and give.

mod events;
mod messages;
mod worker;

pub(crate) use events::{harness_events, opening_events};
pub(crate) use messages::{FlatCall, FlatMessage, rebuilt};
pub(crate) use worker::{Manifest, start};
