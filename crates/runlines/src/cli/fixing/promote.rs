use std::path::PathBuf;

use runlines_core::text::printable;
use runlines_lab::shrink::{FailedTrial, Promotion, Shrunk};
use runlines_report::Exit;
use runlines_report::words::near;

use super::trial::Named;
use crate::cli::shared::{Done, Failure, find_suite, print_backup, print_data, print_note, warn};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    named: Named,
    /// The suite to add it to [default: the run's]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The new case's id [default: the old one, with -shrunk]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    id: Option<String>,
    /// Print the case, and change no file
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub(crate) fn run(self) -> Done {
        let (run, trial) =
            self.named.find(|run, id| matches!(Shrunk::load(run, id), Ok(Some(_))))?;
        let shrunk = Shrunk::load(&run, trial.id)?.ok_or_else(|| {
            let (id, dir) = (trial.id, near(&run.dir).display());
            Failure::new(format!(
                "trial {id} has not been shrunk\nFirst: runlines shrink {dir} {}",
                id.0
            ))
        })?;
        let failed_trial = FailedTrial::of(&run, &trial, Some(&shrunk.check))?;
        let file = find_suite(self.config.as_deref().or(run.suite.file.as_deref()))?;
        let mut promotion = Promotion::of(&failed_trial, &shrunk, &file, self.id.as_deref())?;
        let (id, file) = (printable(&promotion.id.0).into_owned(), near(&file).display());
        let Some(entry) = promotion.entry.clone() else {
            print_note(format_args!("{file} already has it, as {id}."));
            return Ok(Exit::Passed);
        };
        let backup = if self.dry_run { None } else { promotion.save()? };
        print_data(printable(runlines_suite::to_yaml(&serde_json::json!([entry])).trim_end()));
        if promotion.inherits_checks {
            warn("it also inherits checks from `defaults`; see that they suit so short a talk");
        }
        if shrunk.reproduced < shrunk.replays {
            warn(format_args!(
                "it failed in {} of {} replays; to gate on it, run it several times with `min_pass_rate: 1`",
                shrunk.reproduced, shrunk.replays
            ));
        }
        print_note(format_args!(
            "{} {id} to {file}.",
            if self.dry_run { "Would add" } else { "Added" }
        ));
        print_backup(backup);
        Ok(Exit::Passed)
    }
}
