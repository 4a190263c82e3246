//! From a failure to its cause, and to a case that keeps it from coming back.

mod diagnose;
mod explore;
mod fork;
mod input;
mod promote;
mod shrink;
mod trial;

pub use diagnose::{Diagnosed, diagnose, optimize};
pub use explore::{ExploreRequest, USUAL_MAX_TRIALS, explore};
pub use fork::{ForkRequest, fork};
pub(crate) use input::Input;
pub use promote::{PromoteRequest, promote};
pub use shrink::{ShrinkRequest, ShrinkResult, shrink};
pub use trial::{TrialName, transcript};
