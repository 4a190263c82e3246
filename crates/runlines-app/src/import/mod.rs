//! Turning recorded conversations and traces into a run.

mod draft;
mod privacy;
mod store;

pub use privacy::PrivacyOptions;
pub use store::{ImportRequest, Imported, import};
