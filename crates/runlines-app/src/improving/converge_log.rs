//! Where a convergence makes itself known: its files and its events.

use std::io;

use jiff::Timestamp;
use runlines_analysis::ExperimentFolder;
use runlines_analysis::diagnose::{Diagnosis, Session};
use runlines_lab::converge::{Convergence, Moment, Phase, Status, archive};
use runlines_lab::{Experiment, LabError};
use runlines_suite::user_file;
use serde::Serialize;

use crate::lookup::notes_dir;
use crate::{Event, Frontend};

pub(super) struct ConvergeLog<'a> {
    pub(super) ui: &'a dyn Frontend,
    /// `None` if nothing is rerun.
    pub(super) lab: Option<(&'a Experiment, &'a ExperimentFolder)>,
}

#[derive(Serialize)]
pub struct Converged {
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    pub convergence: Convergence,
}

impl ConvergeLog<'_> {
    pub(super) fn note(
        &self,
        moment: Moment<'_, Session>,
        state: &mut Convergence,
    ) -> Result<(), LabError> {
        self.post(state)?;
        let Some(cycle) = state.cycles.last() else { return Ok(()) };
        self.ui.on_event(match moment {
            Moment::CycleStart => Event::CycleStarted(cycle),
            Moment::CycleEnd { reruns } => {
                archive(&state.archive_dir().join(format!("cycle-{}.jsonl", cycle.cycle)), reruns)?;
                Event::CycleEnded(cycle)
            }
        });
        Ok(())
    }

    /// `fresh` counts only if the state has a final rate.
    pub(super) fn keep(
        &self,
        state: &Convergence,
        kept: &[Session],
        fresh: &[Session],
    ) -> io::Result<()> {
        let dir = state.archive_dir();
        archive(&dir.join("kept.jsonl"), kept)?;
        state.final_rate.map_or(Ok(()), |_| archive(&dir.join("fresh.jsonl"), fresh))?;
        state.diff.as_ref().map_or(Ok(()), |diff| user_file::write(&dir.join("change.diff"), diff))
    }

    pub(super) fn close(
        &self,
        mut state: Convergence,
        sessions: Vec<Session>,
    ) -> io::Result<Converged> {
        state.completed = (state.phase() == Phase::Complete).then(Timestamp::now);
        self.post(&mut state)?;
        Ok(Converged { diagnosis: Diagnosis::of(sessions), convergence: state })
    }

    fn post(&self, state: &mut Convergence) -> io::Result<()> {
        state.last_updated = Timestamp::now();
        if let Some((lab, folder)) = self.lab {
            state.total_llm_calls = lab.calls_in_all();
            folder.store(state)?;
        }
        let posted = notes_dir().and_then(|dir| state.post(dir));
        if let Some(error) = posted.err().filter(|_| state.status != Status::Running) {
            self.ui.warn(format_args!("`runlines status` will not show this: {error}"));
        }
        Ok(())
    }
}
