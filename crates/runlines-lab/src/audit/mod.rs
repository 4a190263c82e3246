//! Tests of the tests: whether a judge can be trusted, and whether a case can fail.

mod answers;
mod judge;
mod judge_verdict;
mod suite;

pub use answers::Answers;
use answers::Recorded;
pub use judge::{AnswerAudit, JudgeAudit};
pub use judge_verdict::JudgeVerdict;
pub use suite::{CaseAudit, Strength, SuiteAudit, USELESS_AGENTS};
