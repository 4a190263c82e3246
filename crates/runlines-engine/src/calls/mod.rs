//! Model calls within a trial: kept, counted, and never paid for twice.

mod account;
mod adviser;
mod answer;
mod ask;
mod attempts;
mod budget;
mod embeddings;
mod key;
mod ledger;
mod meter;
mod replay;
mod role_model;
mod role_tools;
mod spending;
mod turn;

pub use account::{Account, Admission, Planned, Settlement};
pub use adviser::{Adviser, Inquiry};
pub use ask::object_schema;
pub(crate) use ask::{MOST_ASKS, Question, choice};
pub(crate) use budget::{Budget, Reservation};
pub(crate) use key::KeyHasher;
pub use ledger::Ledger;
pub(crate) use meter::Meter;
pub use replay::Replay;
pub(crate) use replay::{Recorded, describe_messages};
pub(crate) use role_model::{ReplySource, RoleModel, most_steps};
pub(crate) use role_tools::{RoleTools, has_lost_tool_state};
