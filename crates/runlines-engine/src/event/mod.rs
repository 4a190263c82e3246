//! What the journal stores. A change to these types is a change to its format.

mod entry;
mod party;
mod rating;
mod request;

pub use entry::{
    CallKey, Decision, Ending, Entry, Event, ModelCall, Observation, Preface, RawReply, Verdict,
};
pub use party::{Party, PartySpend};
pub use rating::{Evaluation, Opinion, Satisfaction, Score};
pub(crate) use request::RecentRequests;
pub use request::{StoredRequest, rebuild_requests};
