//! The live line on a terminal, and an occasional one in a log.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use runlines_core::text::{counted, excerpt, printable};
use runlines_core::{Outcome, Spend, locked};
use runlines_engine::Listener;
use runlines_engine::event::{Entry, Event};
use runlines_engine::run::Totals;
use runlines_engine::trial::{Trial, TrialRecord};
use runlines_report::console::describe_entry;
use runlines_report::words::cost;

use super::print_note;

const REDRAW: Duration = Duration::from_millis(100);
const LOG_EVERY: Duration = Duration::from_secs(30);

pub(super) struct Progress {
    bar: ProgressBar,
    verbose: bool,
    /// Trials that had their verdict before this process began.
    done_before: u64,
    started: Instant,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    total: u64,
    passes: u64,
    fails: u64,
    errors: u64,
    retries: u64,
    spend: Spend,
}

impl Progress {
    pub(super) fn new(total: u64, before: &Totals, verbose: bool) -> Self {
        let (passes, fails) =
            (before.trials(|case| case.tally.passes), before.trials(|case| case.tally.fails));
        let style = ProgressStyle::with_template("{bar:16} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        Self {
            bar: ProgressBar::new(total).with_style(style),
            verbose,
            done_before: passes + fails,
            started: Instant::now(),
            counts: Counts {
                total,
                passes,
                fails,
                spend: before.spend.total(),
                ..Counts::default()
            }
            .into(),
        }
    }

    /// Keeps the line fresh until it is dropped.
    pub(super) async fn show(self: Arc<Self>) {
        loop {
            if self.bar.is_hidden() {
                tokio::time::sleep(LOG_EVERY).await;
                print_note(self.line().1);
            } else {
                tokio::time::sleep(REDRAW).await;
                let (done, line) = self.line();
                self.bar.set_position(done);
                self.bar.set_message(line);
            }
        }
    }

    pub(super) fn print_note(&self, line: impl std::fmt::Display) {
        self.bar.suspend(|| print_note(line));
    }

    pub(super) fn clear(&self) {
        self.bar.finish_and_clear();
    }

    fn line(&self) -> (u64, String) {
        let counts = locked(&self.counts);
        let done = counts.passes + counts.fails + counts.errors;
        let pace = self.started.elapsed().as_secs_f64() / (done - self.done_before) as f64;
        let left = Duration::try_from_secs_f64(pace * counts.total.saturating_sub(done) as f64);
        let parts = [
            Some(format!("{done}/{} done", counts.total)),
            Some(format!("{} passing", counts.passes)),
            (counts.fails > 0).then(|| format!("{} failing", counts.fails)),
            (counts.errors > 0).then(|| counted(counts.errors, "error")),
            (counts.retries > 0).then(|| format!("{} retried", counts.retries)),
            (counts.spend.calls > 0).then(|| {
                format!("{}, cost {}", counted(counts.spend.calls, "call"), cost(&counts.spend))
            }),
            left.ok().map(|left| format!("{:#} left", HumanDuration(left))),
        ];
        (done, parts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
    }
}

impl Listener for Progress {
    fn planned(&self, trials: u64) {
        locked(&self.counts).total = trials;
        self.bar.set_length(trials);
    }

    fn noted(&self, trial: &Trial, entry: &Entry, _: &TrialRecord) {
        let mut counts = locked(&self.counts);
        counts.spend += entry.event.spend().map(|(_, spend)| spend).unwrap_or_default();
        match &entry.event {
            Event::Retried { party, error } => {
                counts.retries += 1;
                // Without a word, retries would look like a hang.
                if counts.retries == 1 && !self.verbose {
                    self.print_note(format_args!(
                        "Retrying a call of the {party}: {}",
                        printable(&excerpt(error, 200))
                    ));
                }
            }
            Event::Finished(verdict) => match verdict.outcome {
                Outcome::Pass => counts.passes += 1,
                Outcome::Fail => counts.fails += 1,
                Outcome::Error => counts.errors += 1,
            },
            _ => {}
        }
        if let Some(line) = self.verbose.then(|| describe_entry(trial, entry)).flatten() {
            self.print_note(line);
        }
    }
}
