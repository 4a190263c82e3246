use std::num::NonZeroUsize;
use std::path::PathBuf;

use runlines_app::golden::{CalibrateRequest, calibrate};
use runlines_core::verdict::Exit;

use crate::cli::shared::{Done, Pace, Terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The suite [default: runlines.yaml, or AgentCI's file]
    #[arg(short, long, short_alias = 'c', alias = "config", value_name = "FILE")]
    spec: Option<PathBuf>,
    /// How many cases to run
    #[arg(short = 'n', long, value_name = "N", default_value = "2")]
    samples: NonZeroUsize,
    /// Run them and show the budgets, but leave the suite as it is
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before changing the suite. A written limit is never raised without asking
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    pace: Pace,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let Self { spec, samples, dry_run, yes, .. } = self;
        let request = CalibrateRequest { spec, samples, dry_run, yes, pace: self.pace.into() };
        calibrate(request, &Terminal::default()).await?;
        Ok(Exit::Passed)
    }
}
