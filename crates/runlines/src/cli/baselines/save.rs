use std::path::PathBuf;

use runlines_app::golden::{SaveRequest, save, version_name};
use runlines_core::text::printable;
use runlines_core::verdict::Exit;
use runlines_report::words::near;

use crate::cli::shared::{Done, Terminal, print_data};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An AgentCI trace, or a golden trace
    #[arg(long, value_name = "FILE")]
    trace_file: PathBuf,
    /// The version to write, such as v2
    #[arg(long, value_parser = version_name)]
    version: String,
    /// Whose golden trace it is [default: the suite's name]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The query that it answers, or that case's id [default: the one in the file]
    #[arg(long)]
    query: Option<String>,
    /// The suite [default: runlines.yaml, or AgentCI's file]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where golden traces are kept [default: the suite's baseline_dir]
    #[arg(long, value_name = "DIR")]
    baseline_dir: Option<PathBuf>,
    /// Do not check it first
    #[arg(long)]
    force_save: bool,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let Self { trace_file, version, agent, query, config, baseline_dir, force_save } = self;
        let request =
            SaveRequest { trace_file, version, agent, query, config, baseline_dir, force_save };
        let file = save(request, &Terminal::default()).await?;
        print_data(printable(&near(&file).to_string_lossy()));
        Ok(Exit::Passed)
    }
}
