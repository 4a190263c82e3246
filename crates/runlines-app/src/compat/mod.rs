//! What exists only for the users of a replaced tool.

mod eval_document;
mod eval_reports;
mod eval_suite;
mod evolve_tester;

pub use eval_reports::write_eval_reports;
pub(crate) use eval_suite::shipped_suite;
pub(crate) use evolve_tester::check_evolution;
pub use evolve_tester::evolve_tester;
