use std::path::{Path, PathBuf};

use runlines_analysis::ExperimentFolder;
use runlines_analysis::exploration::{Exploration, Finding};
use runlines_lab::shrink::{FailedTrial, Promoted, Promotion, Shrunk};
use runlines_report::words::{near, some_of};
use serde_json::Value;

use super::trial::TrialName;
use crate::lookup::{find_run, find_suite, last_search, no_search};
use crate::{Failure, Frontend};

pub struct PromoteRequest {
    /// A shrunk trial of a run, or `explore` and one of its findings
    pub trial: TrialName,
    /// Every finding of the last `explore`
    pub all: bool,
    /// The suite to add it to. By default, the run's
    pub config: Option<PathBuf>,
    /// The new case's id. By default, the old one with -shrunk, or the finding's with found-
    pub id: Option<String>,
    /// Change no file
    pub dry_run: bool,
}

/// A case, and in how many of how many replays it failed.
type Added = (Promoted, (u32, u32));

/// Adds a shrunk conversation or findings to the suite, and gives the entries that it lacked.
pub fn promote(request: PromoteRequest, ui: &dyn Frontend) -> Result<Vec<Value>, Failure> {
    let (file, mut promotion, added) = match request.exploration()? {
        Some(exploration) => request.add_findings(&exploration)?,
        None => request.add_shrunk()?,
    };
    let entries = Vec::from_iter(added.iter().filter_map(|(case, _)| case.entry.clone()));
    let backup = if request.dry_run || entries.is_empty() { None } else { promotion.save()? };
    let file = near(&file).display();
    for (Promoted { id, entry }, (reproduced, replays)) in added {
        if entry.is_none() {
            ui.note(format_args!("{file} already has it, as {id}."));
            continue;
        }

        if reproduced < replays {
            ui.warn(format_args!(
                "it failed in {reproduced} of {replays} replays; to gate on it, run it several times with `min_pass_rate: 1`"
            ));
        }
        let verb = if request.dry_run { "Would add" } else { "Added" };
        ui.note(format_args!("{verb} {id} to {file}."));
    }
    ui.note_backup(backup);
    Ok(entries)
}

impl PromoteRequest {
    /// `None` if a run is meant. `latest` is whichever ended last: a search or a `shrink`.
    fn exploration(&self) -> Result<Option<Exploration>, Failure> {
        let named = &self.trial.run;
        let last = last_search();
        let is_latest = named == Path::new("latest");
        let last_shrink = || {
            let shrinks = ExperimentFolder::all_below(&find_run(named).ok()?, "shrink-");
            shrinks.iter().filter_map(ExperimentFolder::stored_at).max()
        };
        let folder = if let Some(folder) = Exploration::folder_at(named) {
            Some(folder)
        } else if named == Path::new("explore") || (is_latest && self.all) {
            last
        } else if self.all {
            return Err(Failure::new("--all is for the findings of `explore`, and not for a run"));
        } else if is_latest
            && self.trial.trial.is_none()
            && last.as_ref().and_then(ExperimentFolder::stored_at) > last_shrink()
        {
            last
        } else {
            return Ok(None);
        };
        let exploration = folder.map(|folder| folder.load()).transpose()?.flatten();
        exploration.map(Some).ok_or_else(no_search)
    }

    /// Results that were copied from another project or machine still name the suite there.
    fn suite_file(&self, stored: Option<&Path>) -> Result<PathBuf, Failure> {
        let here = std::env::current_dir()?;
        let results = self.trial.run.canonicalize().unwrap_or(here.clone());
        let is_foreign = |file: &&Path| {
            let is_near = |dir: &Path| results.starts_with(dir) || dir.starts_with(&here);
            !(file.is_file() && file.parent().is_some_and(is_near))
        };
        let own = stored.filter(is_foreign).and_then(Path::file_name).map(Path::new);
        find_suite(self.config.as_deref().or(own.filter(|file| file.is_file())).or(stored))
    }

    fn add_findings(
        &self,
        exploration: &Exploration,
    ) -> Result<(PathBuf, Promotion, Vec<Added>), Failure> {
        let all = &exploration.findings;
        let ids = some_of(&Vec::from_iter(all.iter().map(|finding| &finding.id)), all.len());
        let chosen: Vec<&Finding> = match &self.trial.trial {
            _ if all.is_empty() => return Err(Failure::new("the last `explore` has no finding")),
            None if self.all || all.len() == 1 => all.iter().collect(),
            None => {
                return Err(Failure::new(format!(
                    "`explore` has several findings: {ids}\nName one, as in `{}`, or give --all.",
                    all[0].promote_command()
                )));
            }
            Some(name) => {
                let by_trial = || all.iter().find(|finding| name.parse() == Ok(finding.trial));
                let named = all.iter().find(|finding| finding.id == *name).or_else(by_trial);
                let missing = || Failure::new(format!("there is no finding `{name}`, but: {ids}"));
                vec![named.ok_or_else(missing)?]
            }
        };
        let file = self.suite_file(exploration.file.as_deref())?;
        let mut promotion = Promotion::open(&file)?;
        let mut added = Vec::new();
        for finding in chosen {
            let case = promotion.add_finding(finding, self.id.as_deref())?;
            added.push((case, (finding.reproduced, finding.replays)));
        }
        Ok((file, promotion, added))
    }

    fn add_shrunk(&self) -> Result<(PathBuf, Promotion, Vec<Added>), Failure> {
        let (run, trial) =
            self.trial.find(|run, id| matches!(Shrunk::load(run, id), Ok(Some(_))))?;
        let shrunk = Shrunk::load(&run, trial.id)?.ok_or_else(|| {
            let (id, dir) = (trial.id, near(&run.dir).display());
            Failure::new(format!(
                "trial {id} has not been shrunk\nFirst: runlines shrink {dir} {}",
                id.0
            ))
        })?;
        let failed_trial = FailedTrial::of(&run, &trial, Some(&shrunk.check))?;
        let file = self.suite_file(run.suite.file.as_deref())?;
        let mut promotion = Promotion::open(&file)?;
        let case = promotion.add_shrunk(&failed_trial, &shrunk, self.id.as_deref())?;
        Ok((file, promotion, vec![(case, (shrunk.reproduced, shrunk.replays))]))
    }
}
