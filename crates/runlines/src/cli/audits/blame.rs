use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use runlines_core::suite::Suite;
use runlines_core::text::{counted, excerpt, printable};
use runlines_engine::PreparedSuite;
use runlines_engine::run::{Run, StoredRun, Totals};
use runlines_lab::Experiment;
use runlines_lab::blame::{Blame, CaseBlame, DEFAULT_ROUNDS, Suspects};
use runlines_report::Exit;
use runlines_report::console::{BOLD, DIM};

use crate::cli::shared::{
    Done, Failure, Layout, Pace, conduct, exit_if_stopped, open_run, print_data, state_cost, warn,
};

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
        let run = open_run(&self.run)?;
        let ((blame, exit), dir) = (self.blame(&run).await?, run.dir.clone());
        let is_news = run.flips != blame.flips();
        drop(run);
        let note = || Run::reopen(&dir, None)?.note_flips(blame.flips());
        if is_news && let Err(error) = note() {
            warn(format_args!("the run's reports will not show this: {error}"));
        }
        self.format.show(&blame, describe)?;
        Ok(exit)
    }

    async fn blame(&self, run: &StoredRun) -> Result<(Blame, Exit), Failure> {
        let (suspects, folder) = (Suspects::of(run)?, Blame::folder(run));
        let (blame, stopped) = if suspects.open_cases() == 0 {
            (suspects.by_records(), None)
        } else {
            let mut suite = Suite::clone(&run.suite);
            self.pace.apply(&mut suite.run);
            let rounds = self.rounds.map_or(DEFAULT_ROUNDS, Into::into);
            state_calls(&suspects, &suite, rounds, self.yes)?;
            let env = runlines_suite::environment(&suite.dir)?;
            let lab = Experiment::open(
                &folder,
                PreparedSuite::new(suite.into(), env, None).await?.into(),
            )?;
            (conduct(&lab, suspects.investigate(&lab, rounds)).await?, exit_if_stopped(&lab))
        };
        folder.store(&blame)?;
        Ok((blame, stopped.unwrap_or(Exit::Passed)))
    }
}

/// Finds and notes the sources that `--flaky-sources` gates on, with what is left of the run's
/// budget. The run's `prepared` is used again, since its target may hold a port.
pub(crate) async fn blame_flips(
    run: &mut Run,
    prepared: &Arc<PreparedSuite>,
) -> Result<(), Failure> {
    let folder = Blame::folder(run.stored());
    let suspects = Suspects::of(run.stored())?;
    let blame = if suspects.open_cases() == 0 {
        suspects.by_records()
    } else {
        state_calls(&suspects, prepared.suite(), DEFAULT_ROUNDS, true)?;
        // It is part of the run, whose resume never pays for a reply again.
        let lab = Experiment::reopen(&folder, prepared.clone())?;
        // From the experiment's own journal, since a kill may have come before the run's note.
        let mut spent = lab.spent_in_all().await?;
        spent.add_all(&Totals::of(run.stored())?.trial_spend);
        let lab = lab.having_spent(spent.total());
        let found = conduct(&lab, suspects.investigate(&lab, DEFAULT_ROUNDS)).await;
        run.note_blame_spend(lab.spent_in_all().await?)?;
        found?
    };
    folder.store(&blame)?;
    Ok(run.note_flips(blame.flips())?)
}

fn state_calls(suspects: &Suspects, suite: &Suite, rounds: u32, yes: bool) -> Result<(), Failure> {
    let what = format!("Experiments on {}", counted(suspects.open_cases(), "flaky case"));
    state_cost(&what, suspects.most_calls(suite, rounds), suite, yes)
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
