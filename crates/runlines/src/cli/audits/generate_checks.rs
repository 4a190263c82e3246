use std::path::PathBuf;

use runlines_app::audits::{GenerateChecksRequest, generate_checks};
use runlines_core::verdict::Exit;

use crate::cli::shared::{Done, Terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The suite [default: runlines.yaml, or AgentCI's file]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Markdown and text files [default: knowledge_base, kb, docs, data or knowledge]
    #[arg(long, value_name = "DIR")]
    kb: Option<PathBuf>,
    /// Where the golden answers are [default: the suite's baseline_dir]
    #[arg(long, value_name = "DIR")]
    baseline_dir: Option<PathBuf>,
    /// The model that proposes checks [default: the suite's grader]
    #[arg(short, long)]
    model: Option<String>,
    /// Show the checks, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Add every check that its golden answer passes, without asking
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let Self { config, kb, baseline_dir, model, dry_run, yes } = self;
        let request = GenerateChecksRequest { config, kb, baseline_dir, model, dry_run, yes };
        generate_checks(request, &Terminal::default()).await?;
        Ok(Exit::Passed)
    }
}
