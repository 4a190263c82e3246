use std::num::NonZeroU32;
use std::path::PathBuf;

use runlines_app::improving::wording::{ADD_APPLY, summary};
use runlines_app::improving::{EditOptions, ImproveRequest, improve};
use runlines_core::text::printable;
use runlines_core::verdict::Exit;
use runlines_lab::improve::{Improvement, Role};
use runlines_report::words::near;

use crate::cli::shared::{Done, Layout, Pace, Terminal, print_data, print_note};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Agent {
    /// Pass more cases
    Target,
    /// Find more failures for each call
    Tester,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Whose instructions to improve
    #[arg(long, value_enum, ignore_case = true, default_value = "target")]
    agent: Agent,
    /// Start from this run: a folder, or `latest`
    #[arg(long)]
    run: Option<PathBuf>,
    /// The suite [default: that of --run, else runlines.yaml]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Rounds of edits, each building on the best so far [default: 2]
    #[arg(long, value_name = "N")]
    rounds: Option<NonZeroU32>,
    /// Also fix the findings of the last `explore`: all, or those named
    #[arg(long, value_name = "IDS", num_args = 0.., value_delimiter = ',')]
    findings: Option<Vec<String>>,
    #[command(flatten)]
    editing: EditFlags,
    #[arg(short, long, value_enum, ignore_case = true, default_value = "console")]
    format: Layout,
    #[command(flatten)]
    pace: Pace,
}

/// The flags that `improve` shares with `converge`.
#[derive(clap::Args)]
pub(super) struct EditFlags {
    /// Edits to try in each round [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    candidates: Option<u32>,
    /// Fresh trials of each case, before and after the change [default: 5]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    trials: Option<u32>,
    /// The model that proposes edits [default: the grader's, else the tester's or the target's]
    #[arg(short, long)]
    model: Option<String>,
    /// Write an edit that is shown to help into your files
    #[arg(long)]
    apply: bool,
    /// Do not ask before spending
    #[arg(short, long)]
    yes: bool,
}

impl From<EditFlags> for EditOptions {
    fn from(EditFlags { candidates, trials, model, apply, yes }: EditFlags) -> Self {
        Self { candidates, trials, model, apply, yes }
    }
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let role = match self.agent {
            Agent::Target => Role::Target,
            Agent::Tester => Role::Tester,
        };
        let Self { run, config, rounds, findings, .. } = self;
        let request = ImproveRequest {
            run,
            config,
            rounds,
            findings,
            role,
            editing: self.editing.into(),
            pace: self.pace.into(),
        };
        self.format.show(&improve(request, &Terminal::default()).await?, describe)?;
        Ok(Exit::Passed)
    }
}

/// A tester's result is its folder, as in agent-convo.
fn describe(result: &Improvement) {
    let summary = printable(&summary(result, ADD_APPLY).join("\n")).into_owned();
    if result.agent == Role::Tester {
        print_note(summary);
        return print_data(result.output_dir.display());
    }
    print_data(summary);
    result
        .diff
        .iter()
        .for_each(|diff| print_data(format_args!("\n{}", printable(diff.trim_end()))));
    print_note(format_args!("The evidence is in {}", near(&result.output_dir).display()));
}
