//! Serving the model replies of an earlier run.

mod difference;
mod recording;
mod source;
mod tolerance;
mod trial_replay;

pub use source::Replay;
pub(crate) use trial_replay::{CapturedRequest, TrialReplay};
