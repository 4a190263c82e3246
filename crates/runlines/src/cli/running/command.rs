use super::{cluster, merge, resume, run};
use crate::cli::shared::Done;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run a suite (also `test`, `eval` and `simulate`)
    #[command(aliases = ["test", "simulate"])]
    Run(Box<run::Args>),
    /// Run a suite. With --suite, or with no suite file here, also write eval_reports/
    #[command(hide = true)]
    Eval(Box<run::Args>),
    /// Finish a run, and try its errors again
    Resume(resume::Args),
    /// Make one run from all its shards
    Merge(merge::Args),
    /// Play trials for `run --cluster`
    Worker(cluster::WorkerArgs),
}

impl Command {
    pub(crate) async fn run(self) -> Done {
        match self {
            Self::Run(args) => args.run().await,
            Self::Eval(args) => args.eval().await,
            Self::Resume(args) => args.run().await,
            Self::Merge(args) => args.run(),
            Self::Worker(args) => args.run().await,
        }
    }
}
