use std::path::PathBuf;

use runlines_app::running::{RegradeRequest, regrade};

use crate::cli::baselines::GoldenFlags;
use crate::cli::shared::{Done, Output, Pace, Terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's folder, or `latest`
    #[arg(default_value = "latest")]
    run: PathBuf,
    /// The suite with the checks and the grader [default: runlines.yaml, or AgentCI's file]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The grader's model
    #[arg(short, long, value_name = "MODEL")]
    judge: Option<String>,
    /// Where the new run's folder is made
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    #[command(flatten)]
    baselines: GoldenFlags,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let terminal = Terminal::for_run(&self.output)?;
        let Self { run, config, judge, output_dir, .. } = self;
        let request = RegradeRequest {
            run,
            config,
            judge,
            output_dir,
            golden: self.baselines.into(),
            pace: self.pace.into(),
        };
        terminal.show_run(&regrade(request, &terminal).await?)
    }
}
