//! Runs trials and keeps what happens in them.

pub mod baseline;
mod calls;
mod capture;
mod cast;
mod control;
pub mod event;
pub mod journal;
mod judge;
mod otlp;
mod prompts;
pub mod run;
mod stage;
mod suite_secrets;
mod target;
pub mod trial;

pub use calls::{
    Account, Admission, Adviser, Inquiry, Ledger, Planned, Replay, Settlement, object_schema,
};
pub use cast::{Cast, CastError, models_of};
pub use control::{Control, Stop};
pub use judge::{contains_quote, transcript};
pub use stage::{Listener, Stage};
pub use suite_secrets::{secrets_of, without_secrets};
