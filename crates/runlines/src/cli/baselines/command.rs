use super::{bootstrap, calibrate, diff, list, record, save};
use crate::cli::shared::Done;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run the agent, and keep what passes as golden traces
    Record(record::Args),
    /// Keep a trace file as a golden trace
    Save(save::Args),
    /// List an agent's golden traces
    Baselines(list::Args),
    /// Compare two versions of the golden traces
    Diff(diff::Args),
    /// Write a suite and its golden traces from what the agent does today
    Bootstrap(bootstrap::Args),
    /// Set a suite's budgets from what a few cases use
    Calibrate(calibrate::Args),
}

impl Command {
    pub(crate) async fn run(self) -> Done {
        match self {
            Self::Record(args) => args.run().await,
            Self::Save(args) => args.run().await,
            Self::Baselines(args) => args.run(),
            Self::Diff(args) => args.run().await,
            Self::Bootstrap(args) => args.run().await,
            Self::Calibrate(args) => args.run().await,
        }
    }
}
