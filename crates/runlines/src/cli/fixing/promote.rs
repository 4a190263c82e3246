use std::path::PathBuf;

use runlines_app::fixing::{PromoteRequest, TrialName, promote};
use runlines_core::text::printable;
use runlines_core::verdict::Exit;
use serde_json::json;

use crate::cli::shared::{Done, Terminal, print_data};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// `explore` for its findings, a run's folder, or `latest` for the last `explore` or `shrink`
    #[arg(default_value = "latest")]
    run: PathBuf,
    /// A finding's id, a trial's number, or a case's id [default: the only finding, or the first shrunk trial]
    trial: Option<String>,
    /// Add every finding of the last `explore`
    #[arg(long, conflicts_with_all = ["trial", "id"])]
    all: bool,
    /// The suite to add it to [default: the run's]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The new case's id [default: the old one with -shrunk, or the finding's with found-]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    id: Option<String>,
    /// Print the case, and change no file
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub(crate) fn run(self) -> Done {
        let Self { run, trial, all, config, id, dry_run } = self;
        let request = PromoteRequest { all, config, id, dry_run, trial: TrialName { run, trial } };
        let entries = promote(request, &Terminal::default())?;
        if !entries.is_empty() {
            print_data(printable(runlines_suite::to_yaml(&json!(entries)).trim_end()));
        }
        Ok(Exit::Passed)
    }
}
