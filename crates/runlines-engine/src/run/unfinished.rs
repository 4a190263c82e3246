//! Finding again the run of a command that was stopped, so that the same command goes on with it.

use std::path::PathBuf;

use runlines_core::suite::{RunSettings, Suite};
use serde::Serialize;

use super::{Run, RunError};
use crate::PreparedSuite;
use crate::calls::KeyHasher;

/// A link to the run, which is there until the command has done its work.
pub struct Unfinished(PathBuf);

impl Unfinished {
    /// For the suite of `prepared`, whatever its pace and budget. `input` is all else that the
    /// command's result depends on.
    pub fn of(prepared: &PreparedSuite, input: &impl Serialize) -> Self {
        let suite = prepared.suite();
        let run = RunSettings { fail_on_warn: suite.run.fail_on_warn, ..RunSettings::default() };
        let key = KeyHasher::of(&(Suite { run, ..Suite::clone(suite) }, &suite.cases, input));
        Self(suite.run.output_dir.join(format!(".unfinished-{:016x}", key.0)))
    }

    /// The run that was left, else the one that `create` makes.
    pub fn take_up(&self, create: impl FnOnce() -> Result<Run, RunError>) -> Result<Run, RunError> {
        let left = std::fs::read_to_string(&self.0).ok().filter(|id| !id.is_empty());
        if let Some(dir) = left.map(|id| self.0.with_file_name(id)).filter(|dir| dir.is_dir()) {
            return Run::reopen(&dir, None);
        }
        let run = create()?;
        fs_err::write(&self.0, &run.stored().header.id)?;
        Ok(run)
    }

    /// The next command starts anew.
    pub fn finish(self) -> Result<(), RunError> {
        Ok(fs_err::remove_file(self.0)?)
    }
}
