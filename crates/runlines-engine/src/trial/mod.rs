//! One conversation of one case. One-turn or many, live or resumed, it takes this path.

mod check;
mod commands;
mod faults;
mod goodbye;
mod halt;
mod identity;
mod live_trial;
mod made_up;
mod observer;
mod play;
mod python_checks;
mod record;
mod recorder;
mod restored;
mod step;
mod tester;

pub(crate) use faults::unsupported_tool_change;
pub(crate) use halt::Halt;
pub use identity::{Trial, TrialId};
pub(crate) use live_trial::LiveTrial;
pub(crate) use play::play;
pub(crate) use python_checks::PythonChecks;
pub use record::{Answer, Exchange, FailedAttempt, TrialRecord};
pub(crate) use recorder::Recorder;
pub(crate) use step::{has_decided_rule, is_observed};
pub use step::{most_calls, owes_ruling};
