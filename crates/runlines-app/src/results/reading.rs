use std::path::{Path, PathBuf};

use runlines_analysis::labels::{Correction, Labels};
use runlines_engine::run::StoredRun;
use runlines_lab::converge::Convergence;
use runlines_report::{Report, SinceLast};

use crate::Failure;
use crate::lookup::{NOTES_DIR, find_run, open_run};

/// A run's report. `labels` replaces those in the run's folder.
pub fn report(run: &Path, labels: Option<&Path>) -> Result<Report, Failure> {
    let mut report = Report::of(open_run(run)?)?;
    report.since_last = SinceLast::of(&report);
    if let Some(file) = labels {
        report.correction = Some(Correction::of(&report.run, &Labels::read(file)?)?);
    }
    Ok(report)
}

pub enum Latest {
    Run(Box<Report>),
    Convergence(Box<Convergence>),
}

/// The named run, else the latest run or convergence of the working folder.
pub fn status(named: Option<&Path>) -> Result<Option<Latest>, Failure> {
    let of_run = |run| Ok(Some(Latest::Run(Report::of(run)?.into())));
    if let Some(named) = named {
        return of_run(open_run(named)?);
    }
    let run = find_run(Path::new("latest")).ok().map(|dir| StoredRun::open(&dir)).transpose()?;
    match (run, Convergence::posted_in(Path::new(NOTES_DIR))?) {
        (Some(run), None) => of_run(run),
        (Some(run), Some(state)) if run.is_live || run.header.created_at > state.last_updated => {
            of_run(run)
        }
        (_, state) => Ok(state.map(|state| Latest::Convergence(state.into()))),
    }
}

/// The folder of runs that `serve` shows.
pub fn runs_folder(named: Option<PathBuf>) -> Result<PathBuf, Failure> {
    let dir = match named {
        Some(named) => find_run(&named)?,
        None => find_run(Path::new("latest")).or_else(|_| std::path::absolute("runs"))?,
    };
    if dir.is_file() {
        return Err(Failure::new(format!("{} is a file, not a folder of runs", dir.display())));
    }
    let is_one_run = dir.join("run.db").is_file();
    Ok(if is_one_run { dir.canonicalize()?.with_file_name("") } else { dir })
}
