use std::path::{Path, PathBuf};

use runlines_app::start::validate;
use runlines_core::text::counted;
use runlines_core::verdict::Exit;
use runlines_report::words::near;

use crate::cli::shared::{Done, Terminal, print_data};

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
        let suite = validate(self.named(), &Terminal::default())?.estimate.suite;
        let file = suite.file.unwrap_or_default();
        print_data(format_args!(
            "Valid: {} has {}",
            near(&file).display(),
            counted(suite.cases.len(), "case")
        ));
        Ok(Exit::Passed)
    }

    pub(super) fn named(&self) -> Option<&Path> {
        self.file.as_deref().or(self.config.as_deref())
    }
}
