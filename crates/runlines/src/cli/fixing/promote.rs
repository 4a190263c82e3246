use std::path::PathBuf;

use runlines_app::fixing::{PromoteRequest, promote};
use runlines_core::text::printable;
use runlines_core::verdict::Exit;
use serde_json::json;

use super::trial::TrialArgs;
use crate::cli::shared::{Done, Terminal, print_data};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    trial: TrialArgs,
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
        let Self { config, id, dry_run, .. } = self;
        let request = PromoteRequest { config, id, dry_run, trial: self.trial.into() };
        if let Some(entry) = promote(request, &Terminal::default())? {
            print_data(printable(runlines_suite::to_yaml(&json!([entry])).trim_end()));
        }
        Ok(Exit::Passed)
    }
}
