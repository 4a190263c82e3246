//! Providers that stand in for tools or narrow them.

mod mock;
mod only;

pub use mock::MockTools;
pub use only::Only;
