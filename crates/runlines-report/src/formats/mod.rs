//! The formats that programs read. Each is written as it is made, one trial at a time.

mod agentci;
mod export;
mod github;
mod json;
mod junit;
mod lazy;
mod markdown;
mod prometheus;

pub use export::{ExportFormat, write_export};
pub use github::{write_annotations, write_step_summary};
pub use json::write_json_report;
pub use junit::write_junit;
pub use markdown::write_markdown;
pub use prometheus::write_prometheus;
