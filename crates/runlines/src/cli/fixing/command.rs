use super::{data, diagnose, explore, fork, optimize, promote, shrink};
use crate::cli::shared::Done;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Search for the shortest conversations that break your rules
    Explore(explore::Args),
    /// Group a run's failures by cause, each with an example
    Diagnose(diagnose::Args),
    /// Cut a failed conversation down to what it takes to fail
    Shrink(shrink::Args),
    /// Add a finding or a shrunk conversation to the suite as a case
    Promote(promote::Args),
    /// Go on from a turn of a conversation, with another message or target
    Fork(fork::Args),
    /// Recommend turn limits from what each further turn gained
    Optimize(optimize::Args),
    /// Write the data of a diagnosis's charts
    Data(data::Args),
}

impl Command {
    pub(crate) async fn run(self) -> Done {
        match self {
            Self::Explore(args) => args.run().await,
            Self::Diagnose(args) => args.run(),
            Self::Shrink(args) => args.run().await,
            Self::Promote(args) => args.run(),
            Self::Fork(args) => args.run().await,
            Self::Optimize(args) => args.run(),
            Self::Data(args) => args.run(),
        }
    }
}
