use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use runlines_app::Failure;
use runlines_app::golden::{BootstrapRequest, USUAL_DIR, bootstrap};
use runlines_core::verdict::Exit;
use runlines_suite::read_text;

use crate::cli::shared::{Done, Pace, Terminal, print_data, print_note};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent's Python function
    #[arg(long, value_name = "MODULE:FUNCTION")]
    runner: String,
    /// A text file with a query on each line [default: read them from stdin]
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    /// The agent's name
    #[arg(long, value_name = "NAME", default_value = "my-agent")]
    agent: String,
    /// The suite to write
    #[arg(long, value_name = "FILE", default_value = "agentci_spec.yaml")]
    output: PathBuf,
    /// Where golden traces are kept
    #[arg(long, value_name = "DIR", default_value = USUAL_DIR)]
    baseline_dir: String,
    /// Write over the suite if it exists
    #[arg(long)]
    force: bool,
    /// Keep every answer without asking
    #[arg(short, long, requires = "queries")]
    yes: bool,
    #[command(flatten)]
    pace: Pace,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let queries = read_queries(self.queries.as_deref())?;
        let Self { runner, agent, output, baseline_dir, force, yes, .. } = self;
        let request = BootstrapRequest {
            runner,
            agent,
            output,
            baseline_dir,
            force,
            yes,
            queries,
            pace: self.pace.into(),
        };
        if bootstrap(&request, &Terminal::default()).await? {
            print_data(request.output.display());
        }
        Ok(Exit::Passed)
    }
}

fn read_queries(file: Option<&Path>) -> Result<String, Failure> {
    Ok(match file {
        Some(file) => read_text(file)?,
        None if std::io::stdin().is_terminal() => {
            print_note("Type a query on each line, and an empty line to end.");
            let typed = std::io::stdin().lines().map_while(Result::ok);
            typed.take_while(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n")
        }
        None => std::io::read_to_string(std::io::stdin())?,
    })
}
