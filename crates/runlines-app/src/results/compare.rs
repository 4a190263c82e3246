use std::path::{Path, PathBuf};

use runlines_core::stats::gate::variants::USUAL_MARGIN;
use runlines_core::suite::{Suite, Target};
use runlines_core::verdict::Exit;
use runlines_engine::run::{Baseline, StoredRun, Totals};
use runlines_report::{Gate, NamedRun, VariantTable};

use crate::Failure;
use crate::lookup::find_run_to_compare;
use crate::running::{open_baseline, read_baseline_file, refuse_untested};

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
    refuse_untested(&run)?;
    Ok(Gate::of_run(&baseline, &run)?)
}

/// Sets several runs or baseline files in one table, as if each were a variant.
pub fn compare_many(runs: &[PathBuf], margin: Option<f64>) -> Result<VariantTable, Failure> {
    let runs: Vec<_> = runs.iter().map(|named| named_run(named)).collect::<Result<_, _>>()?;
    VariantTable::of_runs(&runs, margin.unwrap_or(USUAL_MARGIN)).ok_or_else(|| {
        let message = "no case is in all of these runs, so there is nothing to compare\nCases are paired by id.";
        Failure::new(message).exiting(Exit::Incomplete)
    })
}

fn named_run(named: &Path) -> Result<NamedRun, Failure> {
    let name = named.file_name().unwrap_or(named.as_os_str()).to_string_lossy().into_owned();
    if let Some(scores) = read_baseline_file(named)? {
        return Ok(NamedRun { name: named.display().to_string(), scores, missed_swap: false });
    }
    let run = StoredRun::open(&find_run_to_compare(named)?)?;
    let name = if name == "run.db" { run.header.id.clone() } else { name };
    Ok(NamedRun {
        name: run.header.name.clone().unwrap_or(name),
        scores: Baseline::of(&run)?,
        missed_swap: !Totals::of(&run)?.swaps.missed.is_empty(),
    })
}
