use std::path::PathBuf;

use runlines_core::suite::{Case, Suite};
use runlines_core::text::{counted, excerpt, printable};
use runlines_engine::PreparedSuite;
use runlines_lab::Experiment;
use runlines_lab::shrink::{FailedTrial, Shrunk, Standard};
use runlines_report::Exit;
use runlines_report::console::{BOLD, DIM, RED};
use runlines_report::words::near;

use super::trial::{Named, prepare_for, suite_of};
use crate::cli::shared::{
    Done, Failure, Layout, Pace, conduct, exit_if_stopped, print_data, print_note, warn,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    named: Named,
    /// The check to follow, such as forbidden_tools [default: the first that failed]
    #[arg(long, value_name = "NAME")]
    check: Option<String>,
    /// Turns that must stay as they are, such as the one that asks
    #[arg(long, value_name = "TURN", value_delimiter = ',')]
    keep: Vec<usize>,
    /// The most replays of each cut
    #[arg(short = 'n', long, value_name = "N", default_value_t = Standard::default().of, value_parser = clap::value_parser!(u32).range(1..=1000))]
    replays: u32,
    /// How many of them must fail [default: 2]
    #[arg(short = 'k', long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    need: Option<u32>,
    /// Take the target and the grader from this suite [default: those of the run]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[arg(short, long, value_enum, ignore_case = true, default_value = "console")]
    format: Layout,
    #[command(flatten)]
    pace: Pace,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let need = self.need.unwrap_or(Standard::default().need.min(self.replays));
        if need > self.replays {
            return Err(Failure::new(format!(
                "{need} of {} replays can never fail\nRaise --replays.",
                self.replays
            )));
        }
        let (run, trial) = self.named.find(|_, _| false)?;
        let failed_trial = FailedTrial::of(&run, &trial, self.check.as_deref())?;
        let turns = counted(failed_trial.turns(), "turn");
        if let Some(turn) = self.keep.iter().find(|turn| !(1..=failed_trial.turns()).contains(turn))
        {
            return Err(Failure::new(format!(
                "there is no turn {turn} to keep: the trial has {turns}"
            )));
        }
        let mut suite = suite_of(&run, self.config.as_deref())?;
        self.pace.apply(&mut suite.run);
        let prepared = prepare_for_replays(&failed_trial, suite).await?;
        let folder = Shrunk::folder(&run, trial.id);
        let lab = Experiment::open(&folder, prepared.into())?;
        let (id, case) = (trial.id, printable(&trial.case.id.0));
        print_note(format_args!(
            "Shrinking the {turns} of trial {id} ({case}) on `{}`.",
            failed_trial.check()
        ));
        let standard = Standard { need, of: self.replays };
        let shrunk = conduct(&lab, failed_trial.shrink(&lab, standard, &self.keep)).await?;
        folder.store(&shrunk)?;
        print_note(format_args!(
            "In all, the agent was sent {}.",
            counted(shrunk.calls, "message")
        ));
        self.format.show(&shrunk, describe)?;
        if let Some(exit) = exit_if_stopped(&lab) {
            return Ok(exit);
        }
        if !shrunk.is_reproducible {
            let message = "the failure does not come back often enough, so nothing was cut\nFor a rare one, raise --replays or lower --need.";
            return Err(Failure::new(message).exiting(Exit::Incomplete));
        }
        if shrunk.reproduced < need {
            warn("the result failed less often in new replays than the search required");
        }
        print_note(format_args!(
            "To keep it as a test: runlines promote {} {}",
            near(&run.dir).display(),
            id.0
        ));
        Ok(Exit::Passed)
    }
}

/// Replays are scripted, so they need no tester to speak and no observer.
pub(crate) async fn prepare_for_replays(
    failed_trial: &FailedTrial,
    suite: Suite,
) -> Result<PreparedSuite, Failure> {
    let case = Case { simulated: false, ..failed_trial.case.clone() };
    prepare_for(case.into(), Suite { observer: None, ..suite }).await
}

fn describe(shrunk: &Shrunk) {
    let indented = |text: &str| printable(text).replace('\n', "\n       ");
    for (place, turn) in shrunk.turns.iter().enumerate().filter(|_| shrunk.is_reproducible) {
        print_data(format_args!("{BOLD}user{BOLD:#}   {}", indented(turn)));
        if let Some(reply) = shrunk.replies.get(place) {
            print_data(format_args!("{DIM}agent  {}{DIM:#}", printable(&excerpt(reply, 300))));
        }
    }
    let Shrunk { check, original_turns, original_sentences, reproduced, replays, .. } = shrunk;
    if shrunk.is_reproducible {
        print_data(format_args!(
            "{RED}FAIL{RED:#}   {}: {}",
            printable(check),
            indented(&shrunk.message)
        ));
        let (turns, sentences) = (shrunk.turns.len(), shrunk.sentences);
        print_data(format_args!(
            "Kept {turns} of {}, and {sentences} of {}.",
            counted(*original_turns, "turn"),
            counted(*original_sentences, "sentence")
        ));
    }
    if *replays > 0 {
        print_data(format_args!(
            "It failed in {reproduced} of {}.",
            counted(*replays, "new replay")
        ));
    }
    shrunk.note.iter().for_each(|note| print_data(printable(note)));
}
