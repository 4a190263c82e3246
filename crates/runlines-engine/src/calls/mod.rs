//! Model calls within a trial: kept, counted, and never paid for twice.

mod account;
mod adviser;
mod answer;
mod ask;
mod attempts;
mod budget;
mod caller;
mod embeddings;
mod key;
mod ledger;
mod limits;
mod provider_keys;
mod replay;
mod role_model;
mod role_tools;
mod turn;

pub use account::{Account, Admission, Planned, Settlement};
pub use adviser::{Adviser, Inquiry};
pub use ask::object_schema;
pub(crate) use ask::{MOST_ASKS, Question, choice};
pub(crate) use budget::Budget;
pub(crate) use caller::ModelCaller;
pub(crate) use key::KeyHasher;
pub use ledger::Ledger;
pub(crate) use limits::TrialLimits;
pub(crate) use provider_keys::{STAND_IN, without_provider_keys};
pub(crate) use replay::CapturedRequest;
pub use replay::Replay;
pub(crate) use role_model::{ReplySource, RoleModel, most_steps};
pub(crate) use role_tools::{RoleTools, has_lost_tool_state};
pub(crate) use turn::take_turn;
