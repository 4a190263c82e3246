//! What exists only so that the files of AgentCI and PyHarness keep their meaning. Their formats
//! become the same cases as ours.

mod agentci_keys;
mod agentci_tests;
mod pyharness_tasks;

pub(crate) use agentci_keys::{
    SUITE_NAMES, assign_default_models, drop_misplaced_limit, in_agentci_terms, renamed,
};
pub(crate) use agentci_tests::legacy_suite;
pub(crate) use pyharness_tasks::task_suite;
