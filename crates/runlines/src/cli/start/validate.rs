use std::path::PathBuf;

use runlines_core::text::counted;
use runlines_report::Exit;
use runlines_report::words::near;

use crate::cli::shared::{Done, load_suite, print_data};

/// The suite of a command that takes it as an argument or as a flag.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The suite [default: runlines.yaml, or AgentCI's file]
    file: Option<PathBuf>,
    /// The suite, as a flag
    #[arg(short, long, value_name = "FILE", conflicts_with = "file")]
    config: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self) -> Done {
        let suite = self.load()?;
        let file = suite.file.unwrap_or_default();
        print_data(format_args!(
            "Valid: {} has {}",
            near(&file).display(),
            counted(suite.cases.len(), "case")
        ));
        Ok(Exit::Passed)
    }

    /// Judging the file is the command's job, so a bad one exits 1.
    pub(super) fn load(&self) -> Result<runlines_core::suite::Suite, crate::cli::Failure> {
        let named = self.file.as_deref().or(self.config.as_deref());
        load_suite(named, &Default::default()).map_err(|failure| failure.exiting(Exit::AgentFailed))
    }
}
