use std::path::PathBuf;

use runlines_app::running::{ResumeRequest, resume};

use super::cluster::ClusterFlags;
use crate::cli::shared::{Done, Output, Pace, Terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's folder, or `latest`
    #[arg(default_value = "latest")]
    run: PathBuf,
    /// Take endpoints, budgets and pace from this suite file. Its cases must be unchanged
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    cluster: ClusterFlags,
    /// Go on here with a run that a cluster has, and give up what was not copied from it
    #[arg(long, conflicts_with = "cluster")]
    local: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    python: super::from_python::FromPython,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let terminal = Terminal::for_run(&self.output)?;
        let target_function = self.python.request()?.function;
        let Self { run, config, local, .. } = self;
        let request = ResumeRequest {
            run,
            config,
            local,
            target_function,
            cluster: self.cluster.into(),
            pace: self.pace.into(),
        };
        terminal.show_run(&resume(request, &terminal).await?)
    }
}
