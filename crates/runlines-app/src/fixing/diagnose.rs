use std::path::PathBuf;

use runlines_analysis::diagnose::{Diagnosis, Limits, Session, runs_of_suite};
use runlines_core::text::counted;
use runlines_core::verdict::Exit;
use runlines_engine::run::StoredRun;

use super::input::Input;
use crate::{Failure, Frontend};

pub struct Diagnosed {
    pub diagnosis: Diagnosis,
    /// `None` for conversation-lab's files.
    pub run_dir: Option<PathBuf>,
}

/// Groups the failures of a run, or of conversation-lab's files, by cause.
pub fn diagnose(
    named: &[PathBuf],
    with_transcripts: bool,
    ui: &dyn Frontend,
) -> Result<Diagnosed, Failure> {
    let (diagnosis, run_dir) = match Input::find(named, ui)? {
        Input::Run(run) if with_transcripts => {
            (Diagnosis::of(Session::all_of(&run)?), Some(run.dir.clone()))
        }
        Input::Run(run) => (Diagnosis::of_run(&run)?, Some(run.dir.clone())),
        Input::Sessions(sessions) => (Diagnosis::of(sessions), None),
    };
    Ok(Diagnosed { diagnosis, run_dir })
}

/// Recommends turn limits from what each further turn gained. `tolerance` is the share of
/// conversations that a limit may cut off.
pub fn optimize(named: &[PathBuf], tolerance: f64, ui: &dyn Frontend) -> Result<Limits, Failure> {
    let sessions = match Input::find(named, ui)? {
        Input::Run(run) => sessions_of_suite(&run, ui)?,
        Input::Sessions(sessions) => sessions,
    };
    let limits = Limits::of(&sessions, tolerance);
    if limits.data_points == 0 {
        let message = "no conversation has both a simulated user and a verdict\nScripts and queries have no turn limit to choose.";
        return Err(Failure::new(message).exiting(Exit::AgentFailed));
    }
    Ok(limits)
}

fn sessions_of_suite(named: &StoredRun, ui: &dyn Frontend) -> Result<Vec<Session>, Failure> {
    let (dirs, mut sessions) = (runs_of_suite(named), Vec::new());
    let mut read = 0_usize;
    for dir in &dirs {
        let run = StoredRun::open(dir)?;
        // A merged run contains the same conversations as its shards.
        if run.plan.shard().is_some() && dirs.len() > 1 {
            continue;
        }
        read += 1;
        for trial in run.trials().filter(|trial| trial.case.simulated) {
            let session = Session::of_trial(&trial, &run.record(trial.id)?);
            sessions.push(Session { transcript: Vec::new(), ..session });
        }
    }
    ui.note(format_args!("Read {} of the suite.", counted(read, "run")));
    Ok(sessions)
}
