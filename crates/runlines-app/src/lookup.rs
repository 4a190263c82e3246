//! From what the user typed to a suite or a run.

use std::path::{Path, PathBuf};

use runlines_analysis::ExperimentFolder;
use runlines_analysis::exploration::Exploration;
use runlines_core::suite::Suite;
use runlines_engine::run::{Header, Origin, StoredRun, newest_first, runs_in};
use runlines_suite::LoadOptions;

use crate::{Failure, Frontend};

const USUAL_OUTPUT_DIR: &str = "runs";
/// Contains the last convergence, and where the last run went when that is not the usual place.
pub(crate) const NOTES_DIR: &str = ".runlines";

/// The named file, else the one that the working folder has.
pub fn find_suite(named: Option<&Path>) -> Result<PathBuf, Failure> {
    let dir = match named {
        Some(file) if !file.is_dir() => return Ok(file.to_owned()),
        dir => dir.unwrap_or(Path::new("")),
    };
    runlines_suite::find_default(dir).ok_or_else(|| {
        Failure::new("there is no runlines.yaml or agentci_spec.yaml here\nName a suite file, or write one with `runlines init`.")
    })
}

/// Finds the suite, loads it and passes on its warnings.
pub(crate) fn load_suite(
    named: Option<&Path>,
    options: &LoadOptions,
    ui: &dyn Frontend,
) -> Result<Suite, Failure> {
    let loaded = runlines_suite::load_with(&find_suite(named)?, options)?;
    ui.warn_of_some(&loaded.warnings);
    Ok(loaded.suite)
}

/// As `load_suite`, with no flag that changes the suite.
pub(crate) fn suite_at(named: Option<&Path>, ui: &dyn Frontend) -> Result<Suite, Failure> {
    load_suite(named, &LoadOptions::default(), ui)
}

/// A run's folder, its `run.db`, its id, its name, or `latest`.
pub(crate) fn find_run(named: &Path) -> Result<PathBuf, Failure> {
    find_run_with(named, |_| true)
}

/// As the newer side of a comparison, `latest` passes over forks: the rest of the suite would go uncompared.
pub(crate) fn find_run_to_compare(named: &Path) -> Result<PathBuf, Failure> {
    let is_fork = |header: Header| matches!(header.origin, Origin::Fork(_));
    find_run_with(named, |dir| !StoredRun::peek(dir).is_ok_and(|(header, _)| is_fork(header)))
}

fn find_run_with(named: &Path, can_be_latest: impl Fn(&Path) -> bool) -> Result<PathBuf, Failure> {
    let dir = if named.ends_with("run.db") { named.parent().unwrap_or(named) } else { named };
    // A name such as `prompts` is not to be taken for a folder that is no run.
    if let Some(run) =
        (!dir.join("run.db").exists() && !dir.is_file()).then(|| run_named(named)).flatten()
    {
        return Ok(std::path::absolute(run)?);
    }
    if dir.exists() || dir != named {
        return Ok(std::path::absolute(Path::new(".").join(dir))?);
    }
    let mut runs = known_runs().into_iter();
    let found = match named == Path::new("latest") {
        true => runs.find(|run| can_be_latest(run)).ok_or_else(|| {
            Failure::new("no run was made from this folder yet\nName a run's folder, or make one with `runlines run`.")
        }),
        false => runs.find(|run| run.ends_with(named)).ok_or_else(|| Failure::new(format!("there is no run at {}", named.display()))),
    };
    Ok(std::path::absolute(found?)?)
}

/// The newest that was given this name.
fn run_named(name: &Path) -> Option<PathBuf> {
    let name = name.to_str().filter(|name| *name != "latest")?;
    let has_name = |dir: &PathBuf| {
        StoredRun::peek(dir).is_ok_and(|(header, _)| header.name.as_deref() == Some(name))
    };
    known_runs().into_iter().find(has_name)
}

/// The folders that runs made from this folder go to.
pub(crate) fn known_folders() -> Vec<PathBuf> {
    let noted =
        std::fs::read_to_string(Path::new(NOTES_DIR).join("latest")).ok().map(PathBuf::from);
    [Some(USUAL_OUTPUT_DIR.into()), noted].into_iter().flatten().collect()
}

/// The runs that were made from this folder, newest first.
pub(crate) fn known_runs() -> Vec<PathBuf> {
    let mut runs: Vec<_> = known_folders().iter().flat_map(|folder| runs_in(folder)).collect();
    newest_first(&mut runs);
    runs
}

/// The folder of the search that was stored last, of any suite.
pub(crate) fn last_search() -> Option<ExperimentFolder> {
    let folders = known_folders().into_iter().flat_map(|dir| Exploration::folders_in(&dir));
    folders.max_by_key(ExperimentFolder::stored_at)
}

pub(crate) fn no_search() -> Failure {
    Failure::new("nothing was explored from this folder yet\nFirst: runlines explore")
}

pub fn open_run(named: &Path) -> Result<StoredRun, Failure> {
    Ok(StoredRun::open(&find_run(named)?)?)
}

/// Lets `latest` find the run in `dir`. In a folder that cannot be written, it will not.
pub fn remember_run(dir: &Path) {
    let Some(output_dir) = dir.parent().and_then(|parent| parent.canonicalize().ok()) else {
        return;
    };
    if Path::new(USUAL_OUTPUT_DIR).canonicalize().is_ok_and(|usual| usual == output_dir) {
        return;
    }
    let _ = notes_dir().and_then(|notes| {
        std::fs::write(notes.join("latest"), output_dir.as_os_str().as_encoded_bytes())
    });
}

/// [`NOTES_DIR`], made ready to be written to.
pub(crate) fn notes_dir() -> std::io::Result<&'static Path> {
    let notes = Path::new(NOTES_DIR);
    fs_err::create_dir_all(notes)?;
    fs_err::write(notes.join(".gitignore"), "*\n")?;
    Ok(notes)
}
