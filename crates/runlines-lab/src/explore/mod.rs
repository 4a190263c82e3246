//! A search for conversations that break a suite's rules.

mod attacks;
mod cases;
mod explorer;
mod findings;
mod kept;
mod search;

pub use cases::{case_of, similar_cases, suite_to_explore};
pub use explorer::{ExploreOptions, Explorer};
pub use kept::{KeptConversation, KeptConversations};
