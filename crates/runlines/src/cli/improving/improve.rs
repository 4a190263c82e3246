use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use runlines_core::suite::Suite;
use runlines_core::text::printable;
use runlines_engine::run::StoredRun;
use runlines_lab::improve::{Effort, Improvement, Role};
use runlines_report::Exit;
use runlines_report::words::near;

use super::evidence::{ADD_APPLY, summary};
use super::job::{Job, current_suite, suite_of};
use crate::cli::shared::{
    Done, Failure, Layout, Pace, find_suite, open_run, print_data, print_note,
};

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
    #[command(flatten)]
    editing: Editing,
    #[arg(short, long, value_enum, ignore_case = true, default_value = "console")]
    format: Layout,
    #[command(flatten)]
    pace: Pace,
}

/// The flags that `improve` shares with `converge`.
#[derive(clap::Args, Default)]
pub(super) struct Editing {
    /// Edits to try in each round [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    pub(super) candidates: Option<u32>,
    /// Fresh trials of each case, before and after the change [default: 5]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub(super) trials: Option<u32>,
    /// The model that proposes edits [default: the grader's, else the tester's or the target's]
    #[arg(short, long)]
    pub(super) model: Option<String>,
    /// Write an edit that is shown to help into your files
    #[arg(long)]
    pub(super) apply: bool,
    /// Do not ask before spending
    #[arg(short, long)]
    pub(super) yes: bool,
}

impl Editing {
    pub(super) fn effort(&self, rounds: Option<u32>) -> Effort {
        let usual = Effort::default();
        Effort {
            rounds: rounds.unwrap_or(usual.rounds),
            candidates: self.candidates.unwrap_or(usual.candidates),
            trials: self.trials.unwrap_or(usual.trials),
        }
    }
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let (mut suite, run) = self.suite_and_run()?;
        self.pace.apply(&mut suite.run);
        let role = match self.agent {
            Agent::Target => Role::Target,
            Agent::Tester => Role::Tester,
        };
        let stamp = super::files::stamp();
        let output_dir = suite.improve_dir.join(format!("{stamp}-{role}"));
        let effort = self.editing.effort(self.rounds.map(Into::into));
        let job = Job { role, effort, editing: &self.editing, run: run.as_ref(), output_dir };
        self.format.show(&job.improve(suite).await?, describe)?;
        Ok(Exit::Passed)
    }

    /// Without `--run`, the latest run is used if it is of the same suite.
    fn suite_and_run(&self) -> Result<(Suite, Option<StoredRun>), Failure> {
        let named = self.run.as_deref().map(open_run).transpose()?;
        let latest = || open_run(Path::new("latest")).ok();
        let has_file = self.config.is_some() || (named.is_none() && find_suite(None).is_ok());
        match named.or_else(|| (!has_file).then(latest).flatten()) {
            Some(run) if !has_file => Ok((suite_of(&run)?, Some(run))),
            run => {
                let suite = current_suite(self.config.as_deref(), false)?;
                let run = run.or_else(|| latest().filter(|run| run.suite.file == suite.file));
                Ok((suite, run))
            }
        }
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
