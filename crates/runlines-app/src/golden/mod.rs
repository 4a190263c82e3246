//! Golden traces: recorded answers that a case's later trials are compared with.

mod bootstrap;
mod budgets;
mod calibrate;
mod choice;
mod diff;
mod record;
mod save;
mod trials;

pub use bootstrap::{BootstrapRequest, bootstrap};
pub use budgets::Budget;
pub use calibrate::{CalibrateRequest, calibrate};
pub use choice::{GoldenChoice, GoldenOwner, USUAL_DIR, list, version_name};
pub use diff::{DiffRequest, Difference, diff};
pub use record::{RecordRequest, Recorded, record};
pub use save::{SaveRequest, save};
