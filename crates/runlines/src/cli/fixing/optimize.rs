use std::io::IsTerminal;
use std::path::PathBuf;

use runlines_analysis::diagnose::{Limit, Limits};
use runlines_app::fixing::optimize;
use runlines_core::text::{counted, excerpt, printable};
use runlines_core::verdict::Exit;
use runlines_report::console::{BOLD, DIM};
use runlines_report::words::percent;

use crate::cli::shared::{Done, Layout, Terminal, print_data, share};

/// With fewer conversations, a gain of one in twenty would more likely than not go unseen.
const FEW: usize = 14;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run, for all stored runs of its suite; or conversation-lab's JSONL [default: latest]
    input: Vec<PathBuf>,
    /// The share of conversations that a limit may cut off before they are settled
    #[arg(long, value_name = "SHARE", value_parser = share, default_value = "0.05")]
    tolerance: f64,
    /// [default: console at a terminal, else json]
    #[arg(short, long, value_enum, ignore_case = true)]
    format: Option<Layout>,
}

impl Args {
    pub(crate) fn run(self) -> Done {
        let limits = optimize(&self.input, self.tolerance, &Terminal::default())?;
        let usual = if std::io::stdout().is_terminal() { Layout::Console } else { Layout::Json };
        self.format.unwrap_or(usual).show(&limits, describe)?;
        Ok(Exit::Passed)
    }
}

fn describe(limits: &Limits) {
    for limit @ Limit { persona, difficulty, sessions, gain_by_round, .. } in &limits.limits {
        let group = printable(&excerpt(&format!("{persona}, {difficulty}"), 100)).into_owned();
        let few = if *sessions < FEW { ", which is few" } else { "" };
        print_data(format_args!(
            "{BOLD}{group}{BOLD:#}  {DIM}{}{few}{DIM:#}",
            counted(*sessions, "conversation")
        ));
        let gains: Vec<_> = gain_by_round.iter().map(|gain| percent(*gain)).collect();
        print_data(format_args!("  settled in each round: {}", gains.join(", ")));
        let rounds = limit.recommended_max_rounds;
        let effect = match limit.may_need_more {
            true => "some were cut off, so try more".into(),
            false => format!(
                "saves {}, loses {}",
                counted(limit.calls_saved, "call"),
                percent(limit.lost)
            ),
        };
        let setting = format!("`max_turns: {}` under a persona", rounds * 2);
        print_data(format_args!("  limit: {} ({setting}); {effect}", counted(rounds, "round")));
    }
    print_data(format_args!(
        "These limits would have saved {} of {}.",
        limits.calls_saved,
        counted(limits.calls, "call")
    ));
}
