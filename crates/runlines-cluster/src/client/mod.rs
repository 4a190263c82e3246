//! The process that owns the run's folder.

mod dispatcher;
mod mirror;
mod watch;

pub use dispatcher::Dispatcher;
