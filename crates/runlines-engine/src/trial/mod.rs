//! One conversation of one case. One-turn or many, live or resumed, it takes this path.

mod check;
mod commands;
mod goodbye;
mod halt;
mod identity;
mod observer;
mod play;
mod record;
mod recorder;
mod restored;
mod step;
mod tester;

pub(crate) use halt::Halt;
pub use identity::{Trial, TrialId};
pub(crate) use play::play;
pub use record::{Answer, Exchange, FailedAttempt, TrialRecord};
pub(crate) use recorder::Recorder;
pub use step::most_calls;
pub(crate) use step::{JudgeTask, is_observed, owes_ruling};
