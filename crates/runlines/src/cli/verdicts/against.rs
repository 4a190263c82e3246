//! The flags that gate a run on an earlier one.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use runlines_core::stats::gate::unbiased_trials;
use runlines_core::suite::{RunSettings, Suite};
use runlines_engine::run::{Against, Plan};
use runlines_report::Exit;

use super::compare::open_baseline;
use crate::cli::shared::Failure;

const USUAL_ADAPTIVE_TRIALS: u32 = 10;

#[derive(clap::Args)]
#[command(next_help_heading = "Gate")]
pub(crate) struct AgainstFlags {
    /// Fail only on a regression from this run or baseline file, and not on noise
    #[arg(long, value_name = "RUN")]
    pub(crate) against: Option<PathBuf>,
    /// Spend trials in stages while the verdict is in doubt, up to --runs a case [default: 10]
    #[arg(long, requires = "against")]
    pub(crate) adaptive: bool,
}

impl AgainstFlags {
    /// `count` is that of the command line.
    pub(crate) fn apply(&self, run: &mut RunSettings, count: Option<NonZeroU32>) {
        if self.adaptive && count.is_none() && run.count == 1 {
            run.count = USUAL_ADAPTIVE_TRIALS;
        }
    }

    /// The run's baseline, and the trials that it begins with.
    pub(crate) fn resolve(&self, suite: &Suite) -> Result<(Option<Against>, Plan), Failure> {
        let count = suite.run.count;
        let Some(named) = &self.against else { return Ok((None, Plan::Even(count))) };
        let against = baseline_for(named, suite, self.adaptive.then_some(count))?;
        let first = if self.adaptive { unbiased_trials(count) } else { count };
        Ok((Some(against), Plan::Even(first)))
    }
}

pub(crate) fn baseline_for(
    named: &Path,
    suite: &Suite,
    adaptive: Option<u32>,
) -> Result<Against, Failure> {
    let baseline = open_baseline(named)?;
    if suite.cases.iter().all(|case| baseline.tally(&case.id).trials() == 0) {
        let message = format!(
            "{} has a verdict for none of these cases, so there is nothing to compare\nCases are paired by id.",
            named.display()
        );
        return Err(Failure::new(message).exiting(Exit::Incomplete));
    }
    Ok(Against { baseline, adaptive })
}
