//! Checks and suites drafted from a project's own files.

mod checks;
mod facts;
mod outline;
mod policy;
mod policy_sentences;
mod sources;

pub use checks::{Candidate, CheckKind, Standing, propose_checks};
pub use facts::queries_from_answers;
pub use outline::{Outline, outline_suite};
pub use policy::{Agent, PolicyDraft, draft_from_policy};
pub use policy_sentences::{Sentence, policy_sentences};
pub use sources::{Sources, find_knowledge_base};
