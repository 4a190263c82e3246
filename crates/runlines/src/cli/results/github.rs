use std::io::Write;
use std::path::PathBuf;

use runlines_app::Concluded;
use runlines_app::github::{Outputs, comment, finish, start};
use runlines_core::verdict::Exit;

use crate::cli::shared::{Done, Terminal, print_data, step_summary};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder that the steps share
    job_dir: PathBuf,
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Fetch the base branch's baseline
    Start,
    /// Join the exit codes of the run and the search, and write what is to be uploaded
    Finish {
        #[arg(required = true)]
        codes: Vec<u8>,
    },
    /// Create or update the pull request's comment
    Comment { report_url: String },
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let (dir, terminal) = (&self.job_dir, &Terminal::default());
        match self.step {
            Step::Start => print_outputs(start(dir, terminal).await?),
            Step::Finish { codes } => {
                let Concluded { result, exit } = finish(dir, &codes, terminal)?;
                print_outputs(result);
                return exit;
            }
            Step::Comment { report_url } => {
                if let Some(text) = comment(dir, &report_url, terminal).await?
                    && let Some(mut summary) = step_summary()?
                {
                    summary.write_all(text.as_bytes())?;
                }
            }
        }
        Ok(Exit::Passed)
    }
}

fn print_outputs(outputs: Outputs) {
    outputs.iter().for_each(|(name, value)| print_data(format_args!("{name}={value}")));
}
