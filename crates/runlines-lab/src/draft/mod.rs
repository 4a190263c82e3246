//! Checks and suites drafted from a project's own files.

mod checks;
mod facts;
mod outline;
mod sources;

pub use checks::{Candidate, CheckKind, Standing, propose_checks};
pub use facts::queries_from_answers;
pub use outline::{Outline, outline_suite};
pub use sources::{Sources, find_knowledge_base};
