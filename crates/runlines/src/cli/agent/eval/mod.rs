//! What `eval --suite NAME` adds to a run: a shipped suite, and PyHarness's reports.

mod basic;
mod document;
mod files;

pub(crate) use basic::shipped_suite;
pub(crate) use files::write_reports;
