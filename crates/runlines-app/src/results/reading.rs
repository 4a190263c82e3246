use std::path::{Path, PathBuf};

use runlines_analysis::exploration::Exploration;
use runlines_analysis::labels::{Correction, Labels};
use runlines_engine::run::StoredRun;
use runlines_lab::converge::Convergence;
use runlines_report::html::Search;
use runlines_report::{Report, SinceLast};

use crate::Failure;
use crate::lookup::{NOTES_DIR, find_run, known_folders, last_search, no_search, open_run};

/// A run's report. `labels` replaces those in the run's folder.
pub fn report(run: &Path, labels: Option<&Path>) -> Result<Report, Failure> {
    let mut report = Report::of(open_run(run)?)?;
    report.since_last = SinceLast::of(&report);
    if let Some(file) = labels {
        report.correction = Some(Correction::of(&report.run, &Labels::read(file)?)?);
    }
    Ok(report)
}

/// The search in the folder `named`, or for `explore` the last one. `None` if a run is meant.
pub fn search(named: &Path) -> Result<Option<Search>, Failure> {
    let folder = match Exploration::folder_at(named) {
        None if named == Path::new("explore") && !named.join("run.db").exists() => last_search(),
        None => return Ok(None),
        folder => folder,
    };
    Search::read(&folder.ok_or_else(no_search)?)?.map(Some).ok_or_else(no_search)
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

/// The folders of runs that `serve` shows.
pub enum RunsFolders {
    Named(PathBuf),
    /// Those in which `latest` looks. They can change while the server runs.
    Known,
}

impl RunsFolders {
    pub fn of(named: Option<PathBuf>) -> Result<Self, Failure> {
        let Some(named) = named else { return Ok(Self::Known) };
        let dir = find_run(&named)?;
        if dir.is_file() {
            return Err(Failure::new(format!("{} is a file, not a folder of runs", dir.display())));
        }
        let is_one_run = dir.join("run.db").is_file();
        Ok(Self::Named(if is_one_run { dir.canonicalize()?.with_file_name("") } else { dir }))
    }

    /// Those that exist now. If none does, the one that the first run will make.
    pub fn now(&self) -> Vec<PathBuf> {
        let all = match self {
            Self::Named(dir) => return vec![dir.clone()],
            Self::Known => known_folders(),
        };
        let mut existing: Vec<_> = all.iter().filter_map(|dir| dir.canonicalize().ok()).collect();
        existing.dedup();
        if existing.is_empty() { all.into_iter().take(1).collect() } else { existing }
    }
}
