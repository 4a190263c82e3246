use std::path::Path;

use runlines_core::suite::{Suite, Target};
use runlines_engine::run::StoredRun;
use runlines_report::Gate;

use crate::Failure;
use crate::lookup::find_run_to_compare;
use crate::running::{open_baseline, read_baseline_file};

/// Tells a real change from noise. Each side is a run or a baseline file, and the candidate is by
/// default the latest run.
pub fn compare(baseline: &Path, candidate: Option<&Path>) -> Result<Gate, Failure> {
    let named = candidate.unwrap_or(Path::new("latest"));
    if let Some(file) = read_baseline_file(named)? {
        let target = if file.fake { Target::Mock } else { Target::Absent };
        let suite = Suite { name: file.suite.clone(), target, ..Suite::default() };
        return Ok(Gate::between(&open_baseline(baseline, &suite, None)?, &file));
    }
    let run = StoredRun::open(&find_run_to_compare(named)?)?;
    let baseline = open_baseline(baseline, &run.suite, Some(&run.header.id))?;
    if candidate.is_none() && baseline.run_id == run.header.id {
        return Err(Failure::new(
            "the baseline is the latest run, so there is nothing newer to compare\nMake a new run, or name two.",
        ));
    }
    Ok(Gate::of_run(&baseline, &run)?)
}
