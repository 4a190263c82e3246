//! The tools that an `AgentSpec` names.

mod names;
mod shared;
mod trial;

pub(crate) use shared::Place;
pub use shared::{Equipment, Toolkit};
pub use trial::{TrialMemory, TrialPlace};
