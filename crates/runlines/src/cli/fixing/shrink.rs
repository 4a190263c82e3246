use std::path::PathBuf;

use runlines_app::Concluded;
use runlines_app::fixing::{ShrinkRequest, shrink};
use runlines_core::text::{counted, excerpt, printable};
use runlines_lab::shrink::{Shrunk, Standard};
use runlines_report::console::{BOLD, DIM, RED};

use super::trial::TrialArgs;
use crate::cli::shared::{Done, Layout, Pace, Terminal, print_data, print_note};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    trial: TrialArgs,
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
        let Self { check, keep, replays, need, config, .. } = self;
        let request = ShrinkRequest {
            check,
            keep,
            replays,
            need,
            config,
            trial: self.trial.into(),
            pace: self.pace.into(),
        };
        let Concluded { result, exit } = shrink(request, &Terminal::default()).await?;
        self.format.show(&result.shrunk, describe)?;
        if let Some(command) = result.promote_command {
            print_note(format_args!("To keep it as a test: {command}"));
        }
        exit
    }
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
