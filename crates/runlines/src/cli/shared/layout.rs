use std::io;

use runlines_analysis::ExperimentFolder;
use runlines_report::escape::write_json;
use serde::Serialize;

use crate::cli::shared::write_to;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Layout {
    #[default]
    Console,
    Json,
}

impl Layout {
    /// Prints `result` as JSON, or lets `describe` print it.
    pub(crate) fn show<T: Serialize>(self, result: &T, describe: fn(&T)) -> io::Result<()> {
        match self {
            Self::Console => describe(result),
            Self::Json => {
                write_to(None, |out| write_json(out, &ExperimentFolder::document(result)))?
            }
        }
        Ok(())
    }
}
