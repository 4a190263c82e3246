use std::io;
use std::path::Path;

use runlines_core::verdict::Exit;
use runlines_engine::run::Baseline;
use runlines_report::Report;

/// Why the run's baseline must not take the place of `file`, if that exists.
pub fn refusal_to_replace(report: &Report, file: &Path) -> io::Result<Option<String>> {
    let Some(text) = file.is_file().then(|| fs_err::read(file)).transpose()? else {
        return Ok(None);
    };
    let (run, new) = (&report.run, Baseline::of(&report.run)?);
    let old = Baseline::read(String::from_utf8_lossy(&text).trim_start_matches('\u{feff}')).ok();
    let is_part = run.suite.is_selection || run.plan.shard().is_some();
    let lacks_cases = |old: &Baseline| old.cases.keys().any(|id| !new.cases.contains_key(id));
    let why = match old {
        _ if text.is_empty() => return Ok(None),
        _ if is_incomplete(report) => "the run is incomplete",
        _ if report.gate.is_some() && report.exit() == Exit::AgentFailed => {
            "the run failed against its baseline"
        }
        Some(old) if is_part && lacks_cases(&old) => "the run has only some of its cases",
        Some(old) if new.fake && !old.fake => "a mock or a fake model played in the run",
        _ => return Ok(None),
    };
    Ok(Some(format!(
        "{} was not replaced, since {why}\nTo replace it anyway, delete it first.",
        file.display()
    )))
}

pub(crate) fn is_incomplete(report: &Report) -> bool {
    report.totals.trials(|case| case.without_verdict()) > 0
        || report.exit() == Exit::Incomplete
        || report.run.is_live
}
