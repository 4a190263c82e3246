use std::path::{Path, PathBuf};

use runlines_engine::run::StoredRun;
use runlines_lab::diagnose::{Diagnosis, Recorded, Session, read_sessions};
use runlines_report::Exit;

use crate::cli::shared::{Failure, open_run, print_note, warn};

/// The conversations that a command was pointed at.
pub(crate) enum Input {
    Run(Box<StoredRun>),
    /// From conversation-lab's JSONL.
    Sessions(Vec<Session>),
}

impl Input {
    /// One run, which is the latest if none is named, or any number of JSONL files and folders.
    pub(crate) fn find(named: &[PathBuf]) -> Result<Self, Failure> {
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
            files => read(files).map(Self::Sessions),
        }
    }

    pub(super) fn diagnosis(self) -> Result<Diagnosis, Failure> {
        Ok(match self {
            Self::Run(run) => Diagnosis::of_run(&run)?,
            Self::Sessions(sessions) => Diagnosis::of(sessions),
        })
    }

    pub(super) fn sessions(self) -> Result<Vec<Session>, Failure> {
        match self {
            Self::Run(run) => Ok(Session::all_of(&run)?),
            Self::Sessions(sessions) => Ok(sessions),
        }
    }
}

fn read(named: &[PathBuf]) -> Result<Vec<Session>, Failure> {
    const SHOWN_WARNINGS: usize = 10;
    let Recorded { sessions, files, warnings } = read_sessions(named)?;
    for file in files.iter().filter(|file| !named.contains(file)) {
        print_note(format_args!("Reading {}, the last file of its folder.", file.display()));
    }
    warnings.iter().take(SHOWN_WARNINGS).for_each(warn);
    if warnings.len() > SHOWN_WARNINGS {
        warn(format_args!("and {} more", warnings.len() - SHOWN_WARNINGS));
    }
    if sessions.is_empty() {
        let message = "there are no sessions to read\nEach line must be one of conversation-lab's sessions. For other recordings, use `runlines import`.";
        return Err(Failure::new(message).exiting(Exit::AgentFailed));
    }
    Ok(sessions)
}
