use super::{resume, run};
use crate::cli::shared::Done;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run a suite (also `test`, `eval` and `simulate`)
    #[command(aliases = ["test", "eval", "simulate"])]
    Run(Box<run::Args>),
    /// Finish a run, and try its errors again
    Resume(resume::Args),
}

impl Command {
    pub(crate) async fn run(self) -> Done {
        match self {
            Self::Run(args) => args.run().await,
            Self::Resume(args) => args.run().await,
        }
    }
}
