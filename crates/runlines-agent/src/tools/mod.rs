//! Providers that stand in for tools or change them.

mod case_tools;
mod mock;
mod only;

pub use case_tools::CaseTools;
pub use mock::MockTools;
pub use only::Only;
