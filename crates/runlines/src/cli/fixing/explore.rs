use std::path::PathBuf;

use runlines_analysis::ExperimentFolder;
use runlines_app::Concluded;
use runlines_app::fixing::{ExploreRequest, explore};
use runlines_app::running::SuiteSource;
use runlines_report::escape::{write_json, write_json_line};
use runlines_report::exploration::{write_console, write_markdown};

use crate::cli::running::FromPython;
use crate::cli::shared::{Done, Pace, Terminal, write_to};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Console,
    Json,
    Markdown,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The suite, or its folder [default: runlines.yaml or agentci_spec.yaml]
    file: Option<PathBuf>,
    /// Also start from the conversations of this run or imported log. May be repeated
    #[arg(long, value_name = "RUN")]
    from: Vec<PathBuf>,
    /// The most conversations of the search. Confirming and shrinking come on top [default: 300]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max_trials: Option<u32>,
    /// Repeat the search that had this seed [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// Only edit conversations, even if the suite has a tester
    #[arg(long)]
    no_tester: bool,
    /// Edit at random, as the benchmark's baseline
    #[arg(long, hide = true)]
    unguided: bool,
    /// Do not ask before it talks to an agent on another machine
    #[arg(short, long)]
    yes: bool,
    /// Where the search is kept [default: the suite's, else runs]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    #[arg(short, long, value_enum, ignore_case = true, default_value = "console")]
    format: Format,
    #[command(flatten)]
    from_python: FromPython,
    #[command(flatten)]
    pace: Pace,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let Self { file, from, max_trials, seed, no_tester, unguided, yes, output_dir, .. } = self;
        let python = self.from_python.request()?;
        let suite = match python.text {
            Some(text) => SuiteSource::Text { text, place: file.unwrap_or_default() },
            None => SuiteSource::File(file),
        };
        let request = ExploreRequest {
            suite,
            target_function: python.function,
            from,
            max_trials,
            seed,
            no_tester,
            unguided,
            yes,
            output_dir,
            pace: self.pace.into(),
        };
        let Concluded { result, exit } = explore(request, &Terminal::default()).await?;
        let document = &ExperimentFolder::document(&result);
        match self.format {
            _ if self.from_python.is_given() => {
                write_to(None, |out| write_json_line(out, document))
            }
            Format::Console => write_console(&result, &mut anstream::stdout()).or(Ok(())),
            Format::Json => write_to(None, |out| write_json(out, document)),
            Format::Markdown => write_to(None, |out| write_markdown(&result, out)),
        }?;
        exit
    }
}
