use std::path::PathBuf;

use runlines_app::results::{Latest, status};
use runlines_core::text::{counted, printable};
use runlines_core::verdict::Exit;
use runlines_report::Report;
use runlines_report::words::{cost, headline, near};

use crate::cli::improving::show_convergence;
use crate::cli::shared::{Done, print_data, print_note};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's folder, or `latest` [default: the latest run or convergence]
    run: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self) -> Done {
        match status(self.run.as_deref())? {
            Some(Latest::Run(report)) => show_run(&report),
            Some(Latest::Convergence(state)) => show_convergence(&state),
            None => print_note("There is no run or convergence from this folder yet."),
        }
        Ok(Exit::Passed)
    }
}

fn show_run(report: &Report) {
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
    headline(report)
        .into_iter()
        .chain(spend)
        .chain(report.caveats())
        .for_each(|line| print_note(printable(&line)));
}
