use std::path::PathBuf;

use runlines_app::running::{MergeRequest, merge};

use crate::cli::shared::{Done, Output, Terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shards' folders, or folders that contain them
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// Where the new run's folder is made
    #[arg(long, value_name = "DIR", default_value = "runs")]
    output_dir: PathBuf,
    /// Fail only on a regression from this run or baseline file, and not on noise
    #[arg(long, value_name = "RUN")]
    against: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(crate) fn run(self) -> Done {
        let terminal = Terminal::for_run(&self.output)?;
        let Self { runs, output_dir, against, .. } = self;
        let request = MergeRequest { runs, output_dir, against };
        terminal.show_run(&merge(request, &terminal)?)
    }
}
