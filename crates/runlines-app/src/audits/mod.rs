//! Testing the tests, and drafting them.

mod blame;
mod drafting;
mod generate_checks;
mod generate_suite;
mod judge_audit;
mod suite_audit;

pub(crate) use blame::blame_flips;
pub use blame::{BlameRequest, blame};
pub(crate) use drafting::{consult, drafting_model};
pub use generate_checks::{GenerateChecksRequest, generate_checks};
pub use generate_suite::DraftOptions;
pub use judge_audit::{JudgeAuditRequest, judge_audit};
pub use suite_audit::{SuiteAuditRequest, suite_audit};
