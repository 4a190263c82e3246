use std::path::{Path, PathBuf};

use crate::Error;

/// A target, the supporting models and the cases, as read from a suite file.
#[derive(Clone, Debug)]
pub struct Suite {
    pub(crate) resolved: runlines_core::suite::Suite,
    warnings: Vec<String>,
}

impl Suite {
    /// Reads and validates a suite file. Calls nothing.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let loaded = runlines_suite::load(path.as_ref()).map_err(Error::of)?;
        Ok(Self { resolved: loaded.suite, warnings: loaded.warnings })
    }

    /// The suite's name.
    pub fn name(&self) -> &str {
        &self.resolved.name
    }

    /// The ids of its cases, in order.
    pub fn cases(&self) -> impl Iterator<Item = &str> {
        self.resolved.cases.iter().map(|case| case.id.0.as_str())
    }

    /// What is allowed in the file, but has no effect.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Sets the trials of each case, to at least 1.
    #[must_use]
    pub fn with_repeats(mut self, repeats: u32) -> Self {
        self.resolved.run.count = repeats.max(1);
        self
    }

    /// Sets how many trials run at once, to at least 1.
    #[must_use]
    pub fn with_parallelism(mut self, trials: usize) -> Self {
        self.resolved.run.parallelism = trials.max(1);
        self
    }

    /// Sets where each run's folder is made.
    #[must_use]
    pub fn with_output_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.resolved.run.output_dir = dir.into();
        self
    }
}
