use std::path::{Path, PathBuf};

use runlines_core::text::{counted, printable};
use runlines_engine::run::StoredRun;
use runlines_report::words::{cost, headline, near};
use runlines_report::{Exit, Report};

use crate::cli::improving::{latest_convergence, show_convergence};
use crate::cli::shared::{Done, find_run, open_run, print_data, print_note};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's folder, or `latest` [default: the latest run or convergence]
    run: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self) -> Done {
        if let Some(run) = &self.run {
            return Self::show(open_run(run)?);
        }
        let run =
            find_run(Path::new("latest")).ok().map(|dir| StoredRun::open(&dir)).transpose()?;
        match (run, latest_convergence()?) {
            (Some(run), None) => return Self::show(run),
            (Some(run), Some(state))
                if run.is_live || run.header.created_at > state.last_updated =>
            {
                return Self::show(run);
            }
            (_, Some(state)) => show_convergence(&state),
            (None, None) => print_note("There is no run or convergence from this folder yet."),
        }
        Ok(Exit::Passed)
    }

    fn show(run: StoredRun) -> Done {
        let report = Report::of(run)?;
        let (run, totals) = (&report.run, &report.totals);
        print_note(format_args!("{} in {}", printable(&run.suite.name), near(&run.dir).display()));
        // agent-convo's words: `failed` is a conversation that ended in an error.
        let states = [
            ("completed", totals.trials(|case| case.tally.trials())),
            ("failed", totals.trials(|case| case.errors)),
            (
                if run.is_live { "running" } else { "interrupted" },
                totals.trials(|case| case.unfinished),
            ),
            ("pending", totals.trials(|case| case.not_started)),
        ];
        states
            .iter()
            .filter(|(_, count)| *count > 0)
            .for_each(|(state, count)| print_data(format_args!("{state}: {count}")));
        let spend = Some(totals.spend.total()).filter(|spend| spend.calls > 0);
        let spend =
            spend.map(|spend| format!("{}, cost {}", counted(spend.calls, "call"), cost(&spend)));
        headline(&report)
            .into_iter()
            .chain(spend)
            .chain(report.caveats())
            .for_each(|line| print_note(printable(&line)));
        Ok(Exit::Passed)
    }
}
