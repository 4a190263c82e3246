//! What the Python package needs beyond the flags. It ships with this binary, so this may change.

use std::collections::HashSet;
use std::path::Path;

use runlines_agent::python::is_hosted;
use runlines_core::suite::{CaseId, Suite, Target};
use runlines_suite::LoadOptions;
use serde::Deserialize;

use crate::cli::shared::{Failure, load_suite, warn};

#[derive(clap::Args)]
pub(super) struct FromPython {
    /// Read a request from stdin
    #[arg(long, hide = true)]
    from_python: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    /// The suite, when no file holds it. The named file gives it a folder.
    text: Option<String>,
    /// The calling program's function, in place of the suite's target.
    pub(super) function: Option<String>,
    /// Whole ids, of which there may be more than a command line holds.
    only: Option<HashSet<CaseId>>,
}

impl FromPython {
    pub(super) fn request(&self) -> Result<Request, Failure> {
        match self.from_python {
            true => Ok(serde_json::from_reader(std::io::stdin().lock())?),
            false => Ok(Request::default()),
        }
    }
}

impl Request {
    pub(super) fn load(&self, named: Option<&Path>, with: &LoadOptions) -> Result<Suite, Failure> {
        let mut suite = match self.text.as_deref().zip(named) {
            Some((text, place)) => {
                let loaded = runlines_suite::load_text_with(text, place, with)?;
                loaded.warnings.iter().for_each(warn);
                Suite { file: None, ..loaded.suite }
            }
            None => load_suite(named, with)?,
        };
        suite.select(|case| self.only.as_ref().is_none_or(|only| only.contains(&case.id)));
        Ok(suite)
    }

    /// A function that would not be called must not seem to have been tested.
    pub(super) fn fits(&self, stored: &Suite) -> Result<(), Failure> {
        let was_hosted = matches!(&stored.target, Target::Runner(target)
            if target.conversation_runner.as_deref().is_some_and(is_hosted));
        match self.function.is_some() && !was_hosted {
            true => Err(Failure::new(
                "this run's target is the one in its suite, not a function\nResume it without `target`.",
            )),
            false => Ok(()),
        }
    }
}
