//! Finding the baseline that a run is gated on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use runlines_core::stats::gate::unbiased_trials;
use runlines_core::suite::{Case, Suite};
use runlines_core::verdict::Exit;
use runlines_engine::run::{Against, Baseline, Plan, latest_baseline};

use crate::Failure;
use crate::lookup::{known_runs, open_run};

const USUAL_ADAPTIVE_TRIALS: u32 = 10;

/// The run's baseline, and the trials that it begins with. `is_counted` says that the number of
/// trials was given, or is bound by a replay. The suite's count becomes the most that an adaptive
/// run gives a case.
pub(super) fn baseline_and_plan(
    named: Option<&Path>,
    suite: &mut Suite,
    is_counted: bool,
    is_adaptive: bool,
) -> Result<(Option<Against>, Plan), Failure> {
    let count = suite.run.count;
    let Some(named) = named else { return Ok((None, Plan::Even(count))) };
    let against = baseline_for(named, suite)?;
    if is_counted && !is_adaptive {
        return Ok((Some(against), Plan::Even(count)));
    }
    let most = if count == 1 && !is_counted { USUAL_ADAPTIVE_TRIALS } else { count };
    suite.run.count = most;
    Ok((Some(Against { adaptive: Some(most), ..against }), Plan::Even(unbiased_trials(most))))
}

pub(crate) fn baseline_for(named: &Path, suite: &Suite) -> Result<Against, Failure> {
    if !suite.variants.is_empty() {
        return Err(Failure::new("a run of variants cannot have a baseline\nLeave out --against."));
    }
    let baseline = open_baseline(named, suite, None)?;
    let is_new = |case: &Arc<Case>| baseline.case(&case.id, None).is_none();
    if baseline.suite != suite.name && suite.cases.iter().all(is_new) {
        let message = format!(
            "{} is of the suite {} and has a verdict for none of these cases, so there is nothing to compare\nCases are paired by id.",
            named.display(),
            baseline.suite
        );
        return Err(Failure::new(message).exiting(Exit::Incomplete));
    }
    Ok(Against { baseline, adaptive: None, count: Some(suite.run.count) })
}

/// A baseline file, any run, or the `latest` sound run of `suite` that began before the run `until`.
pub(crate) fn open_baseline(
    named: &Path,
    suite: &Suite,
    until: Option<&str>,
) -> Result<Baseline, Failure> {
    if named != Path::new("latest") || named.exists() {
        if let Some(file) = read_baseline_file(named)? {
            return Ok(file);
        }
        let run = open_run(named)?;
        super::refuse_untested(&run)?;
        return Ok(Baseline::of(&run)?);
    }
    let is_earlier = |dir: &PathBuf| until.is_none_or(|id| dir.file_name() < Some(id.as_ref()));
    let run = latest_baseline(known_runs().into_iter().filter(is_earlier), suite)?;
    Ok(Baseline::of(&run.ok_or_else(|| {
        Failure::new(format!(
            "no earlier run of {} can be the baseline\n`latest` is the last whole, real run that has a verdict for every trial and did not fail against a baseline. Make one with `runlines run --runs 10`, or name a run.",
            suite.name
        ))
    })?)?)
}

/// `None` if `named` is no file, or a run's journal.
pub(crate) fn read_baseline_file(named: &Path) -> Result<Option<Baseline>, Failure> {
    if !named.is_file() || named.ends_with("run.db") {
        return Ok(None);
    }
    let read = Baseline::read(&runlines_suite::read_text(named)?);
    read.map(Some).map_err(|error| Failure::new(format!("cannot use {}: {error}", named.display())))
}
