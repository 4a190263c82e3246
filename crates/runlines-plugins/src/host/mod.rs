//! The set of loaded plugins, and how one is swapped, restarted and asked.

mod hooks;
mod plugin;
mod plugins;
mod provider;
mod report;
mod session;
mod source;
mod watch;

pub use plugins::Plugins;
pub use report::{Notice, PluginError, PluginInfo};
pub use source::Source;
pub(crate) use watch::Stamp;
