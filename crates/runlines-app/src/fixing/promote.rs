use std::path::PathBuf;

use runlines_lab::shrink::{FailedTrial, Promotion, Shrunk};
use runlines_report::words::near;
use serde_json::Value;

use super::trial::TrialName;
use crate::lookup::find_suite;
use crate::{Failure, Frontend};

pub struct PromoteRequest {
    pub trial: TrialName,
    /// The suite to add it to. By default, the run's
    pub config: Option<PathBuf>,
    /// The new case's id. By default, the old one, with -shrunk
    pub id: Option<String>,
    /// Change no file
    pub dry_run: bool,
}

/// Adds a shrunk conversation to the suite, and gives its entry. `None` if the suite has it already.
pub fn promote(request: PromoteRequest, ui: &dyn Frontend) -> Result<Option<Value>, Failure> {
    let (run, trial) =
        request.trial.find(|run, id| matches!(Shrunk::load(run, id), Ok(Some(_))))?;
    let shrunk = Shrunk::load(&run, trial.id)?.ok_or_else(|| {
        let (id, dir) = (trial.id, near(&run.dir).display());
        Failure::new(format!(
            "trial {id} has not been shrunk\nFirst: runlines shrink {dir} {}",
            id.0
        ))
    })?;
    let failed_trial = FailedTrial::of(&run, &trial, Some(&shrunk.check))?;
    let file = find_suite(request.config.as_deref().or(run.suite.file.as_deref()))?;
    let mut promotion = Promotion::of(&failed_trial, &shrunk, &file, request.id.as_deref())?;
    let (id, file) = (promotion.id.clone(), near(&file).display());
    let Some(entry) = promotion.entry.clone() else {
        ui.note(format_args!("{file} already has it, as {id}."));
        return Ok(None);
    };
    let backup = if request.dry_run { None } else { promotion.save()? };

    if promotion.inherits_checks {
        ui.warn("it also inherits checks from `defaults`; see that they suit so short a talk");
    }
    if shrunk.reproduced < shrunk.replays {
        ui.warn(format_args!(
                "it failed in {} of {} replays; to gate on it, run it several times with `min_pass_rate: 1`",
                shrunk.reproduced, shrunk.replays
            ));
    }
    ui.note(format_args!(
        "{} {id} to {file}.",
        if request.dry_run { "Would add" } else { "Added" }
    ));
    ui.note_backup(backup);
    Ok(Some(entry))
}
