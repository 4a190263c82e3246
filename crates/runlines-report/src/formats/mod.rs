//! The formats that programs read. Each is written as it is made, one trial at a time.

mod compat;
mod diagnosis;
mod events;
mod export;
mod github;
mod json;
mod junit;
mod lazy;
mod markdown;
mod prometheus;

pub use diagnosis::write_diagnosis;
pub use events::{EventStream, write_events};
pub use export::{ExportFormat, write_export};
pub(crate) use github::escaped;
pub use github::{write_annotations, write_step_summary};
pub(crate) use json::SCHEMA_VERSION;
pub use json::write_json_report;
pub use junit::write_junit;
pub use markdown::write_markdown;
pub use prometheus::write_prometheus;
