use super::{converge, improve};
use crate::cli::shared::Done;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Find an edit to a prompt or skill that also helps on sealed cases
    Improve(improve::Args),
    /// Rerun what went badly, with more turns or an edit, and measure the gain afresh
    Converge(converge::Args),
}

impl Command {
    pub(crate) async fn run(self) -> Done {
        match self {
            Self::Improve(args) => args.run().await,
            Self::Converge(args) => args.run().await,
        }
    }
}
