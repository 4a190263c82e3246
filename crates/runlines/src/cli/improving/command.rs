use super::improve;
use crate::cli::shared::Done;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Find an edit to a prompt or skill that holds on sealed cases
    Improve(improve::Args),
}

impl Command {
    pub(crate) async fn run(self) -> Done {
        match self {
            Self::Improve(args) => args.run().await,
        }
    }
}
