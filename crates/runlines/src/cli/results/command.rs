use super::{export, github, report, serve, status};
use crate::cli::shared::Done;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show how far a run or a convergence has come, also while it is live
    Status(status::Args),
    /// Write a run's report in any format
    Report(report::Args),
    /// Write every message of a run to one file
    Export(export::Args),
    /// Open the runs and the agent console in a browser
    Serve(Box<serve::Args>),
    /// The steps of the GitHub action
    #[command(hide = true)]
    Github(github::Args),
}

impl Command {
    pub(crate) async fn run(self) -> Done {
        match self {
            Self::Status(args) => args.run(),
            Self::Report(args) => args.run(),
            Self::Export(args) => args.run(),
            Self::Serve(args) => args.run().await,
            Self::Github(args) => args.run().await,
        }
    }
}
