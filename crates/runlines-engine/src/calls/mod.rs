//! Model calls within a trial: kept, counted, and never paid for twice.

mod adviser;
mod answer;
mod ask;
mod budget;
mod key;
mod ledger;
mod meter;
mod player;
mod props;
mod replay;
mod turn;

pub use adviser::{Adviser, Inquiry};
pub use ask::object_schema;
pub(crate) use ask::{MOST_ASKS, Question, choice};
pub(crate) use budget::Budget;
pub(crate) use key::KeyHasher;
pub use ledger::Ledger;
pub(crate) use meter::Meter;
pub(crate) use player::{Player, Voice, most_steps};
pub(crate) use props::{Props, has_lost_tool_state};
pub use replay::Replay;
pub(crate) use replay::{Recorded, describe_messages};
