//! Views of a journal. Each can be made again from it.

pub mod comment;
pub mod console;
pub mod escape;
pub mod exploration;
pub mod files;
mod findings;
pub mod formats;
mod gate;
pub mod html;
mod report;
mod rules;
mod since_last;
mod variants;
mod wholeness;
pub mod words;

pub use findings::{ErrorGroup, Finding, error_groups};
pub use gate::{Gate, write_baseline};
pub use report::{CaseReport, Report};
use runlines_core::verdict::Exit;
pub use since_last::SinceLast;
pub use variants::{NamedRun, VariantTable};
