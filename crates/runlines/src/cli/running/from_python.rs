//! What the Python package needs beyond the flags. It ships with this binary, so this may change.

use std::collections::HashSet;

use runlines_app::Failure;
use runlines_core::suite::CaseId;
use serde::Deserialize;

#[derive(clap::Args)]
pub(crate) struct FromPython {
    /// Read a request from stdin
    #[arg(long, hide = true)]
    from_python: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    /// The suite, when no file contains it. The named file gives it a folder.
    pub(crate) text: Option<String>,
    /// The calling program's function, in place of the suite's target.
    pub(crate) function: Option<String>,
    /// Whole ids, of which there may be more than a command line can take.
    pub(crate) only: Option<HashSet<CaseId>>,
}

impl FromPython {
    pub(crate) fn is_given(&self) -> bool {
        self.from_python
    }

    pub(crate) fn request(&self) -> Result<Request, Failure> {
        match self.from_python {
            true => Ok(serde_json::from_reader(std::io::stdin().lock())?),
            false => Ok(Request::default()),
        }
    }
}
