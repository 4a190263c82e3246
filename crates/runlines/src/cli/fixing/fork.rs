use std::num::NonZeroU32;
use std::path::PathBuf;

use runlines_app::fixing::{ForkRequest, fork};

use super::trial::TrialArgs;
use crate::cli::shared::{Done, Output, Pace, Terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    trial: TrialArgs,
    /// The first of the user's messages to be answered anew, from 1
    #[arg(long, value_name = "TURN")]
    at: usize,
    /// What the user says there [default: the same again]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Go on with this suite's target, other roles and version of the case [default: the run's]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The target's model
    #[arg(short, long)]
    model: Option<String>,
    /// How many times to go on from there
    #[arg(short = 'n', long, visible_alias = "count", value_name = "N", default_value = "1")]
    runs: NonZeroU32,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let terminal = Terminal::for_run(&self.output)?;
        let Self { at, message, config, model, runs, .. } = self;
        let request = ForkRequest {
            at,
            message,
            config,
            model,
            runs,
            trial: self.trial.into(),
            pace: self.pace.into(),
        };
        terminal.show_run(&fork(request, &terminal).await?)
    }
}
