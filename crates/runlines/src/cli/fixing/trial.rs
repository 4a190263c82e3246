use std::path::PathBuf;

use runlines_app::fixing::TrialName;

#[derive(clap::Args)]
pub(super) struct TrialArgs {
    /// A run's folder, or `latest`
    #[arg(default_value = "latest")]
    run: PathBuf,
    /// A trial's number, or a case's id for its first failed trial [default: the first failed trial]
    trial: Option<String>,
}

impl From<TrialArgs> for TrialName {
    fn from(TrialArgs { run, trial }: TrialArgs) -> Self {
        Self { run, trial }
    }
}
