use super::{compare, import, regrade};
use crate::cli::shared::Done;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Tell a real change between two runs from noise
    Compare(compare::Args),
    /// Turn recorded conversations and traces into a run
    Import(import::Args),
    /// Check and judge a run's conversations again, without calling the agent
    Regrade(regrade::Args),
}

impl Command {
    pub(crate) async fn run(self) -> Done {
        match self {
            Self::Compare(args) => args.run(),
            Self::Import(args) => args.run().await,
            Self::Regrade(args) => args.run().await,
        }
    }
}
