//! Where a convergence makes itself known: its files, the stream and the terminal.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use runlines_core::text::{counted, printable};
use runlines_lab::converge::{Convergence, Cycle, Moment, Phase, Status, archive};
use runlines_lab::diagnose::{Diagnosis, Session};
use runlines_lab::{Experiment, ExperimentFolder, LabError};
use runlines_report::escape::{write_json, write_json_line};
use runlines_report::words::{near, percent};
use runlines_suite::user_file;
use serde::Serialize;

use super::evidence::{ADD_APPLY, before_and_after, what_became_of_it};
use crate::cli::shared::{NOTES_DIR, notes_dir, print_data, print_note, warn, write_to};

pub(super) struct ConvergeLog<'a> {
    pub(super) is_streamed: bool,
    /// `None` if nothing is rerun.
    pub(super) lab: Option<(&'a Experiment, &'a ExperimentFolder)>,
}

#[derive(Serialize)]
struct Event<T> {
    event: &'static str,
    #[serde(flatten)]
    content: T,
}

#[derive(Serialize)]
struct Outcome<'a> {
    #[serde(flatten)]
    diagnosis: Diagnosis,
    convergence: &'a Convergence,
}

impl ConvergeLog<'_> {
    pub(super) fn note(
        &self,
        moment: Moment<'_, Session>,
        state: &mut Convergence,
    ) -> Result<(), LabError> {
        self.post(state)?;
        let Some(cycle) = state.cycles.last() else { return Ok(()) };
        let event = match moment {
            Moment::CycleStart => {
                let (rate, open) = (percent(cycle.satisfied_rate), cycle.sessions_rerun);
                let open = counted(open, "candidate");
                print_note(format_args!("Cycle {}: {rate} satisfied, {open}", cycle.cycle));
                "cycle_start"
            }
            Moment::CycleEnd { reruns } => {
                let file = archive_dir(state).join(format!("cycle-{}.jsonl", cycle.cycle));
                archive(&file, reruns)?;
                "cycle_end"
            }
        };
        Ok(self.stream(event, cycle)?)
    }

    /// `fresh` counts only if the state has a final rate.
    pub(super) fn keep(
        &self,
        state: &Convergence,
        kept: &[Session],
        fresh: &[Session],
    ) -> io::Result<()> {
        let dir = archive_dir(state);
        archive(&dir.join("kept.jsonl"), kept)?;
        state.final_rate.map_or(Ok(()), |_| archive(&dir.join("fresh.jsonl"), fresh))?;
        state.diff.as_ref().map_or(Ok(()), |diff| user_file::write(&dir.join("change.diff"), diff))
    }

    pub(super) fn close(&self, state: &mut Convergence, sessions: Vec<Session>) -> io::Result<()> {
        state.completed = (state.phase() == Phase::Complete).then(Timestamp::now);
        self.post(state)?;
        verdict(state).iter().for_each(|line| print_note(printable(line)));
        let outcome = Outcome { diagnosis: Diagnosis::of(sessions), convergence: state };
        match self.is_streamed {
            true => self.stream("result", ExperimentFolder::document(&outcome)),
            false if io::stdout().is_terminal() => Ok(()),
            false => write_to(None, |out| write_json(out, &ExperimentFolder::document(&outcome))),
        }
    }

    fn post(&self, state: &mut Convergence) -> io::Result<()> {
        state.last_updated = Timestamp::now();
        if let Some((lab, folder)) = self.lab {
            state.total_llm_calls = lab.calls_in_all();
            folder.store(state)?;
        }
        let posted = notes_dir().and_then(|dir| state.post(dir));
        if let Some(error) = posted.err().filter(|_| state.status != Status::Running) {
            warn(format_args!("`runlines status` will not show this: {error}"));
        }
        Ok(())
    }

    fn stream(&self, event: &'static str, content: impl Serialize) -> io::Result<()> {
        if !self.is_streamed {
            return Ok(());
        }
        write_to(None, |out| write_json_line(out, &Event { event, content }))
    }
}

fn archive_dir(state: &Convergence) -> PathBuf {
    state.folder.clone().unwrap_or_default().join(&state.run_id)
}

fn verdict(state: &Convergence) -> Vec<String> {
    let (status, cycles) = (state.status, counted(state.cycles.len(), "cycle"));
    let fresh = state.final_rate.map_or("not measured".into(), |rate| {
        format!("{} on {} of each case", percent(rate), counted(state.trials, "fresh trial"))
    });
    let mut lines = vec![
        format!("status: {} ({status}, after {cycles})", state.phase()),
        format!("First try {}; final {fresh}.", percent(state.first_try_rate)),
    ];
    if status == Status::Unconfirmed {
        let target = percent(state.target);
        lines.push(format!("The cycles reached the target of {target}, and fresh trials do not."));
    }
    if state.final_errors > 0 {
        lines.push(format!("{} had no verdict.", counted(state.final_errors, "fresh trial")));
    }
    lines.extend(Some(state.conclusion.clone()).filter(|line| !line.is_empty()));
    let compared = state.comparison.as_ref().map(|both| before_and_after(both, state.trials));
    lines.extend(compared.map(|figures| format!("Satisfied: {figures}")));
    if let Some(diff) = &state.diff {
        lines.extend([diff.trim_end().into(), what_became_of_it(state.applied, ADD_APPLY)]);
    }
    if state.can_go_on() && state.phase() != Phase::Running {
        lines.push("The same `runlines converge` command goes on from here.".into());
    }
    let archive = state.folder.as_ref().map(|_| archive_dir(state)).filter(|dir| dir.is_dir());
    lines.extend(archive.map(|dir| format!("The conversations are in {}", near(&dir).display())));
    lines
}

/// The convergence that was last heard of in this working folder.
pub(crate) fn latest_convergence() -> Result<Option<Convergence>, LabError> {
    Convergence::posted_in(Path::new(NOTES_DIR))
}

/// What `status` shows.
pub(crate) fn show_convergence(state: &Convergence) {
    print_note(printable(&format!("{} of {}", state.run_id, near(state.input.as_ref()).display())));
    print_data("cycle  satisfied  composite  rerun  improved  regressed  errors");
    for record in &state.cycles {
        let Cycle { cycle, sessions_rerun: rerun, improved, regressed, errors, .. } = record;
        let (rate, composite) = (percent(record.satisfied_rate), record.avg_composite);
        print_data(format_args!(
            "{cycle:>5}  {rate:>9}  {composite:>9.3}  {rerun:>5}  {improved:>8}  {regressed:>9}  {errors:>6}"
        ));
    }
    verdict(state).iter().for_each(|line| print_data(printable(line)));
    let (word, at) =
        state.completed.map_or(("updated", state.last_updated), |at| ("completed", at));
    let calls = counted(state.total_llm_calls, "model call");
    print_data(format_args!("Started {:.0}, {word} {at:.0}, {calls}", state.started));
}
