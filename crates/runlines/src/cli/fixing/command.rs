use super::{data, diagnose, optimize};
use crate::cli::shared::Done;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Group a run's failures by cause, each with an example
    Diagnose(diagnose::Args),
    /// Recommend turn limits from what each further turn gained
    Optimize(optimize::Args),
    /// Write the data of a diagnosis's charts
    Data(data::Args),
}

impl Command {
    pub(crate) async fn run(self) -> Done {
        match self {
            Self::Diagnose(args) => args.run(),
            Self::Optimize(args) => args.run(),
            Self::Data(args) => args.run(),
        }
    }
}
