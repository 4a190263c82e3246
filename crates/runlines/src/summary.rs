use std::path::Path;

use runlines_report::Report;

use crate::Error;

/// A run's result.
pub struct Summary(pub(crate) Report);

impl Summary {
    /// The run's folder.
    pub fn dir(&self) -> &Path {
        &self.0.run.dir
    }

    /// What `runlines run` would exit with: 0 if the gate passes, 1 if the agent failed, 3 if the
    /// run is incomplete.
    pub fn exit_code(&self) -> u8 {
        self.0.exit() as u8
    }

    /// All trials. Those that neither passed nor failed ended in an error, or have not finished.
    pub fn trials(&self) -> u64 {
        self.0.totals.trials(|case| case.trials())
    }

    /// The trials that passed.
    pub fn passed_trials(&self) -> u64 {
        self.0.totals.trials(|case| case.tally.passes)
    }

    /// The trials that failed.
    pub fn failed_trials(&self) -> u64 {
        self.0.totals.trials(|case| case.tally.fails)
    }

    /// In US dollars, over all roles. `None` if any call has no known price.
    pub fn cost_usd(&self) -> Option<f64> {
        self.0.totals.spend.total().cost_usd()
    }

    /// Writes the document of `--format json`.
    pub fn write_json(&self, mut out: impl std::io::Write) -> Result<(), Error> {
        runlines_report::formats::write_json_report(&self.0, &mut out).map_err(Error::of)
    }
}

impl std::fmt::Debug for Summary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Summary")
            .field("dir", &self.dir())
            .field("exit_code", &self.exit_code())
            .finish()
    }
}
