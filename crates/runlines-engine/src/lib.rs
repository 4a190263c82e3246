//! Runs trials and keeps what happens in them.

pub mod baseline;
mod calls;
mod capture;
pub mod connect;
mod control;
pub mod event;
pub mod journal;
mod judge;
mod otlp;
mod prepared;
mod prompts;
pub mod run;
mod suite_secrets;
mod target;
pub mod trial;
mod trial_runner;

pub use calls::{
    Account, Admission, Adviser, Inquiry, Ledger, Planned, Replay, Settlement, object_schema,
};
pub use control::{Control, Stop};
pub use judge::{contains_quote, transcript};
pub use prepared::{PrepareError, PreparedSuite, models_of};
pub use suite_secrets::{secrets_of, without_secrets};
pub use target::{PauseRequest, yes_or_no};
pub use trial_runner::{Listener, TrialRunner};
