//! The native format: the keys of agent-convo and AgentCI, and our own.

mod agent;
mod case_tools;
mod cases;
mod check_blocks;
mod credentials;
mod judges;
mod layout;
mod parallelism;
mod personas;
mod queries;
mod roles;
mod root;
mod rows;
mod rules;
mod scenarios;
mod target;
mod variants;
mod vars;

pub(crate) use cases::Cases;
pub use cases::{PLACEHOLDER_QUERIES, checks_nothing, slug};
pub(crate) use layout::SuiteFile;
pub(crate) use parallelism::default_parallelism;
pub(crate) use roles::assign_roles;
pub(crate) use root::suite;
pub(crate) use rules::{WrittenRule, target_for_checks};
pub(crate) use target::import_path;
pub(crate) use variants::select as select_variants;

pub use scenarios::check_keys;
