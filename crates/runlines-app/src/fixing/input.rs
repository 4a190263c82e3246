use std::path::{Path, PathBuf};

use runlines_analysis::diagnose::{Recorded, Session, read_sessions};
use runlines_core::verdict::Exit;
use runlines_engine::run::StoredRun;

use crate::lookup::open_run;
use crate::{Failure, Frontend};

/// The conversations that a command was pointed at.
pub(crate) enum Input {
    Run(Box<StoredRun>),
    /// From conversation-lab's JSONL.
    Sessions(Vec<Session>),
}

impl Input {
    /// One run, which is the latest if none is named, or any number of JSONL files and folders.
    pub(crate) fn find(named: &[PathBuf], ui: &dyn Frontend) -> Result<Self, Failure> {
        match named {
            [] => Ok(Self::Run(open_run(Path::new("latest"))?.into())),
            [run] if !Recorded::is_at(run) => match open_run(run) {
                Err(_) if run.is_dir() && !run.join("run.db").exists() => Err(Failure::new(format!(
                    "{} is no run's folder, and has no sessions_*.jsonl\nName a run, `latest`, or a JSONL file.",
                    run.display()
                ))
                .exiting(Exit::AgentFailed)),
                opened => Ok(Self::Run(opened?.into())),
            },
            files => read(files, ui).map(Self::Sessions),
        }
    }
}

fn read(named: &[PathBuf], ui: &dyn Frontend) -> Result<Vec<Session>, Failure> {
    let Recorded { sessions, files, warnings } = read_sessions(named)?;
    for file in files.iter().filter(|file| !named.contains(file)) {
        ui.note(format_args!("Reading {}, the last file of its folder.", file.display()));
    }
    ui.warn_of_some(&warnings);
    if sessions.is_empty() {
        let message = "there are no sessions to read\nEach line must be one of conversation-lab's sessions. For other recordings, use `runlines import`.";
        return Err(Failure::new(message).exiting(Exit::AgentFailed));
    }
    Ok(sessions)
}
