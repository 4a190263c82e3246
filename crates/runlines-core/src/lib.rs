//! The words that every part of runlines shares. No I/O and no async.

pub mod checks;
mod compat;
mod coverage;
pub mod env;
pub mod fold;
mod hosted;
pub mod json;
mod message;
mod outcome;
pub mod prompt_template;
pub mod stats;
pub mod suite;
mod template;
pub mod text;
pub mod trace;
mod usage;
pub mod verdict;

pub use coverage::{Completeness, Coverage};
pub use hosted::HostedCall;
pub use message::{Media, Message, Part, Role, ToolCall, ToolResult, ToolSpec};
pub use outcome::{ErrorSource, Outcome, TrialError};
pub use template::Template;
pub use usage::{Spend, Usage};

/// For `skip_serializing_if`: stored formats leave out what was never set.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Locks `mutex`, even if a thread panicked while holding it: that panic is reported where it is joined.
pub fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
