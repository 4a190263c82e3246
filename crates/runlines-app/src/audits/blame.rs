use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use runlines_core::suite::Suite;
use runlines_core::text::counted;
use runlines_core::verdict::Exit;
use runlines_engine::PreparedSuite;
use runlines_engine::run::{Run, StoredRun, Totals};
use runlines_lab::Experiment;
use runlines_lab::blame::{Blame, DEFAULT_ROUNDS, Suspects};

use crate::experiment::{exit_if_stopped, run_experiment, state_cost};
use crate::lookup::open_run;
use crate::play::prepare;
use crate::{Concluded, Failure, Frontend, Pace};

#[derive(Default)]
pub struct BlameRequest {
    /// A run's folder, or `latest`
    pub run: PathBuf,
    /// The most pairs of repeats for a case's judge, and for its agent. By default, 12
    pub rounds: Option<NonZeroU32>,
    /// Do not ask before spending
    pub yes: bool,
    pub pace: Pace,
}

/// Finds out by experiment why each flaky case of a run flips.
pub async fn blame(request: BlameRequest, ui: &dyn Frontend) -> Result<Concluded<Blame>, Failure> {
    let run = open_run(&request.run)?;
    let ((blame, exit), dir) = (request.investigate(&run, ui).await?, run.dir.clone());
    let is_news = run.flips != blame.flips();
    drop(run);
    let note = || Run::reopen(&dir, None)?.note_flips(blame.flips());
    if is_news && let Err(error) = note() {
        ui.warn(format_args!("the run's reports will not show this: {error}"));
    }
    Ok(Concluded { result: blame, exit: Ok(exit) })
}

impl BlameRequest {
    async fn investigate(
        &self,
        run: &StoredRun,
        ui: &dyn Frontend,
    ) -> Result<(Blame, Exit), Failure> {
        let (suspects, folder) = (Suspects::of(run)?, Blame::folder(run));
        let (blame, stopped) = if suspects.open_cases() == 0 {
            (suspects.by_records(), None)
        } else {
            let mut suite = Suite::clone(&run.suite);
            self.pace.apply(&mut suite.run);
            let rounds = self.rounds.map_or(DEFAULT_ROUNDS, Into::into);
            state_calls(&suspects, &suite, rounds, self.yes, ui)?;
            let lab = Experiment::open(&folder, prepare(suite).await?)?;
            (
                run_experiment(&lab, suspects.investigate(&lab, rounds), ui).await?,
                exit_if_stopped(&lab),
            )
        };
        folder.store(&blame)?;
        Ok((blame, stopped.unwrap_or(Exit::Passed)))
    }
}

/// Finds and notes the sources that `--flaky-sources` gates on, with what is left of the run's
/// budget. The run's `prepared` is used again, since its target may be using a port.
pub(crate) async fn blame_flips(
    run: &mut Run,
    prepared: &Arc<PreparedSuite>,
    ui: &dyn Frontend,
) -> Result<(), Failure> {
    let folder = Blame::folder(run.stored());
    let suspects = Suspects::of(run.stored())?;
    let blame = if suspects.open_cases() == 0 {
        suspects.by_records()
    } else {
        state_calls(&suspects, prepared.suite(), DEFAULT_ROUNDS, true, ui)?;
        // It is part of the run, whose resume never pays for a reply again.
        let lab = Experiment::reopen(&folder, prepared.clone())?;
        // From the experiment's own journal, since a kill may have come before the run's note.
        let mut spent = lab.spent_in_all().await?;
        spent.add_all(&Totals::of(run.stored())?.trial_spend);
        let lab = lab.having_spent(spent.total());
        let found = run_experiment(&lab, suspects.investigate(&lab, DEFAULT_ROUNDS), ui).await;
        run.note_blame_spend(lab.spent_in_all().await?)?;
        found?
    };
    folder.store(&blame)?;
    Ok(run.note_flips(blame.flips())?)
}

fn state_calls(
    suspects: &Suspects,
    suite: &Suite,
    rounds: u32,
    yes: bool,
    ui: &dyn Frontend,
) -> Result<(), Failure> {
    let what = format!("Experiments on {}", counted(suspects.open_cases(), "flaky case"));
    state_cost(&what, suspects.most_calls(suite, rounds), suite, yes, ui)
}
