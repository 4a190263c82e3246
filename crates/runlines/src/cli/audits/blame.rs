use std::num::NonZeroU32;
use std::path::PathBuf;

use runlines_app::Concluded;
use runlines_app::audits::{BlameRequest, blame};
use runlines_core::text::{excerpt, printable};
use runlines_lab::blame::{Blame, CaseBlame};
use runlines_report::console::{BOLD, DIM};

use crate::cli::shared::{Done, Layout, Pace, Terminal, print_data};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's folder, or `latest`
    #[arg(default_value = "latest")]
    run: PathBuf,
    /// The most pairs of repeats for a case's judge, and for its agent [default: 12]
    #[arg(long, value_name = "N")]
    rounds: Option<NonZeroU32>,
    #[arg(short, long, value_enum, ignore_case = true, default_value = "console")]
    format: Layout,
    /// Do not ask before spending
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    pace: Pace,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let Self { run, rounds, yes, .. } = self;
        let request = BlameRequest { run, rounds, yes, pace: self.pace.into() };
        let Concluded { result, exit } = blame(request, &Terminal::default()).await?;
        self.format.show(&result, describe)?;
        exit
    }
}

fn describe(blame: &Blame) {
    if blame.cases.is_empty() {
        print_data(
            "No case flips in this run. To see flips, run each case several times: --runs 5.",
        );
    }
    for CaseBlame { case, source, reason, trials, user, wording, .. } in &blame.cases {
        let source = source.map_or("unknown".into(), |source| source.to_string());
        let (case, passed) =
            (printable(&case.0), format!("{} of {}", trials.passes, trials.trials()));
        print_data(format_args!("{BOLD}{source:<14}{BOLD:#} {case}  {DIM}{passed} passed{DIM:#}"));
        let new = format!("new conversations: {} of {} passed", user.passes, user.trials());
        let said = wording.iter().map(|line| format!("user: {}", excerpt(line, 200)));
        for line in
            [reason.clone()].into_iter().chain((user.trials() > 0).then_some(new)).chain(said)
        {
            print_data(format_args!("{:14} {}", "", printable(&line)));
        }
    }
}
