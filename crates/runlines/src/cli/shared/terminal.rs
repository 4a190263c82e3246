//! The front end of every command: it prints what `runlines-app` tells, and asks what it asks.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use indicatif::ProgressBar;
use runlines_app::{Event, Failure, Frontend, remember_run};
use runlines_core::locked;
use runlines_core::text::{counted, printable};
use runlines_core::verdict::Exit;
use runlines_engine::run::{Run, Totals};
use runlines_engine::{Control, Listener};
use runlines_report::Report;
use runlines_report::words::{cost, percent};
use tokio::task::AbortHandle;

use super::event_lines::{
    print_budgets, print_measured_edit, print_proposed_check, print_stream_line,
};
use super::events::LiveEvents;
use super::progress::Progress;
use super::{Done, Format, Output, Signals, print_data, print_note, search_progress, warn};

#[derive(Default)]
pub(crate) struct Terminal<'a> {
    /// How a run is shown while it plays.
    output: Option<&'a Output>,
    /// Print a line of JSON for each cycle of a convergence.
    streams_cycles: bool,
    progress: Mutex<Option<(Arc<Progress>, AbortHandle)>>,
    search_bar: Mutex<Option<ProgressBar>>,
    events: Mutex<Option<LiveEvents>>,
    /// Until something can be stopped, Ctrl-C ends the process as usual.
    signals: tokio::sync::Mutex<Option<Signals>>,
}

impl<'a> Terminal<'a> {
    /// For a command that plays a run. Finds out first if its report could not be written.
    pub(crate) fn for_run(output: &'a Output) -> Result<Self, Failure> {
        output.check()?;
        Ok(Self { output: Some(output), ..Self::default() })
    }

    pub(crate) fn for_convergence(streams_cycles: bool) -> Self {
        Self { streams_cycles, ..Self::default() }
    }

    /// Shows a run that has ended, and gives its exit code.
    pub(crate) fn show_run(&self, report: &Report) -> Done {
        let usual = Output::default();
        let output = self.output.unwrap_or(&usual);
        let shown = match locked(&self.events).take() {
            Some(events) => output.show_by(report, || events.finish(report)),
            None => output.show(report),
        };
        shown.map_err(|error| Failure::from(error).exiting(Exit::Incomplete))?;
        Ok(report.exit())
    }

    async fn next_signal(&self) {
        let mut signals = self.signals.lock().await;
        if signals.is_none() {
            *signals = Signals::new().ok();
        }
        match &mut *signals {
            Some(signals) => signals.next().await,
            None => std::future::pending().await,
        }
    }

    /// Above the progress line, if there is one.
    fn print(&self, line: &str) {
        match (&*locked(&self.progress), &*locked(&self.search_bar)) {
            (Some((progress, _)), _) => progress.print_note(printable(line)),
            (_, Some(bar)) => bar.suspend(|| print_note(printable(line))),
            _ => print_note(printable(line)),
        }
    }
}

#[async_trait]
impl Frontend for Terminal<'_> {
    fn on_event(&self, event: Event<'_>) {
        match event {
            Event::Note(line) => self.print(&line),
            Event::Warning(message) => warn(message),
            Event::FileWritten(file) => print_data(file.display()),
            Event::Explored(so_far) => {
                let mut bar = locked(&self.search_bar);
                let bar = bar.get_or_insert_with(|| search_progress::new_bar(so_far));
                search_progress::update(bar, so_far);
            }
            Event::TrialsEnded => {
                if let Some(bar) = locked(&self.search_bar).take() {
                    bar.finish_and_clear();
                }
                if let Some((progress, redrawing)) = locked(&self.progress).take() {
                    redrawing.abort();
                    progress.clear();
                }
            }
            Event::ExperimentEnded(spent) => {
                print_note(format_args!(
                    "Made {}; cost {}.",
                    counted(spent.calls, "new model call"),
                    cost(&spent)
                ));
            }
            Event::BudgetsMeasured(budgets) => print_budgets(budgets),
            Event::CheckProposed(check) => print_proposed_check(check),
            Event::EditMeasured(edit) => print_measured_edit(edit),
            Event::CycleStarted(cycle) => {
                let (rate, open) =
                    (percent(cycle.satisfied_rate), counted(cycle.sessions_rerun, "candidate"));
                print_note(format_args!("Cycle {}: {rate} satisfied, {open}", cycle.cycle));
                if self.streams_cycles {
                    print_stream_line("cycle_start", cycle);
                }
            }
            Event::CycleEnded(cycle) if self.streams_cycles => {
                print_stream_line("cycle_end", cycle)
            }
            Event::CycleEnded(_) => {}
        }
    }

    fn trials_starting(&self, run: &Run, control: &Control) -> Result<Arc<dyn Listener>, Failure> {
        let stored = run.stored();
        remember_run(&stored.dir);
        let before = if run.is_blank() { Totals::default() } else { Totals::of(stored)? };
        let (trials, verbose) = (
            stored.plan.trial_count(&stored.suite.cases),
            self.output.is_some_and(|output| output.verbose),
        );
        let progress = Arc::new(Progress::new(trials, &before, verbose));
        let mut listeners: Vec<Arc<dyn Listener>> = vec![progress.clone()];
        if let Some(output) = self.output.filter(|output| output.format() == Format::Ndjson) {
            let events = LiveEvents::start(output.output.clone(), stored, control.clone())?;
            listeners.push(events.stream.clone());
            *locked(&self.events) = Some(events);
        }
        let redrawing = tokio::spawn(progress.clone().show()).abort_handle();
        *locked(&self.progress) = Some((progress, redrawing));
        Ok(Arc::new(listeners))
    }

    fn confirm(&self, question: &str) -> Option<bool> {
        super::printing::confirm(printable(question))
    }

    async fn stop_requested(&self) {
        self.next_signal().await;
    }

    async fn abort_requested(&self) {
        self.print("Finishing the calls in flight. Press Ctrl-C again to stop now.");
        self.next_signal().await;
    }
}
