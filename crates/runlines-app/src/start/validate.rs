use std::path::Path;

use runlines_core::verdict::Exit;
use runlines_engine::run::Plan;

use crate::lookup::find_suite;
use crate::running::Estimate;
use crate::{Failure, Frontend};

pub struct Validation {
    /// The suite, and what a run of it could take.
    pub estimate: Estimate,
    pub warnings: Vec<String>,
}

/// Checks a suite file without running anything. A bad file is what it looks for, so that exits 1.
pub fn validate(named: Option<&Path>, ui: &dyn Frontend) -> Result<Validation, Failure> {
    let load = || Ok::<_, Failure>(runlines_suite::load(&find_suite(named)?)?);
    let loaded = load().map_err(|failure| failure.exiting(Exit::AgentFailed))?;
    ui.warn_of_some(&loaded.warnings);
    let estimate = Estimate { plan: Plan::Even(loaded.suite.run.count), suite: loaded.suite };
    Ok(Validation { estimate, warnings: loaded.warnings })
}
