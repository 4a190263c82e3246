//! Runs a model's code where it can do no harm.

mod backend;
#[cfg(target_os = "linux")]
mod bubblewrap;
mod container;
mod job;
#[cfg(target_os = "linux")]
mod memory;
mod settings;
mod tool;

pub use backend::check;
pub use settings::SandboxError;
pub use tool::Exec;
