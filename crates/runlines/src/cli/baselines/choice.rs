use std::path::PathBuf;

use runlines_app::golden::{GoldenChoice, GoldenOwner};

/// The golden traces that a run is compared with.
#[derive(clap::Args)]
#[command(next_help_heading = "Golden traces")]
pub(crate) struct GoldenFlags {
    /// Where golden traces are kept [default: the suite's baseline_dir]
    #[arg(long, value_name = "DIR")]
    baseline_dir: Option<PathBuf>,
    /// Compare with this version [default: each case's newest]
    #[arg(long, value_name = "VERSION")]
    baseline_version: Option<String>,
}

impl From<GoldenFlags> for GoldenChoice {
    fn from(GoldenFlags { baseline_dir, baseline_version }: GoldenFlags) -> Self {
        Self { baseline_dir, baseline_version }
    }
}

/// The flags of the commands that only read golden traces.
#[derive(clap::Args)]
pub(super) struct OwnerFlags {
    /// Whose golden traces [default: the suite's name]
    #[arg(short, long, value_name = "NAME")]
    agent: Option<String>,
    /// Where golden traces are kept [default: the suite's baseline_dir, else ./baselines]
    #[arg(long, value_name = "DIR")]
    baseline_dir: Option<PathBuf>,
}

impl OwnerFlags {
    pub(super) fn with_suite(self, config: Option<PathBuf>) -> GoldenOwner {
        GoldenOwner { agent: self.agent, baseline_dir: self.baseline_dir, config }
    }
}
