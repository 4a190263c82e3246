//! What the Python package needs beyond the flags. It ships with this binary, so this may change.

use std::collections::HashSet;

use runlines_app::Failure;
use runlines_core::suite::CaseId;
use serde::Deserialize;

#[derive(clap::Args)]
pub(super) struct FromPython {
    /// Read a request from stdin
    #[arg(long, hide = true)]
    from_python: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    /// The suite, when no file contains it. The named file gives it a folder.
    pub(super) text: Option<String>,
    /// The calling program's function, in place of the suite's target.
    pub(super) function: Option<String>,
    /// Whole ids, of which there may be more than a command line can take.
    pub(super) only: Option<HashSet<CaseId>>,
}

impl FromPython {
    pub(super) fn request(&self) -> Result<Request, Failure> {
        match self.from_python {
            true => Ok(serde_json::from_reader(std::io::stdin().lock())?),
            false => Ok(Request::default()),
        }
    }
}
