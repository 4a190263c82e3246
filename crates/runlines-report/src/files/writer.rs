use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::Duration;

use runlines_engine::Listener;
use runlines_engine::journal::Progress;
use runlines_engine::run::StoredRun;
use runlines_engine::trial::{Trial, TrialRecord};

use super::conversation::{ConversationFolder, write_manifest};

/// Trials wait when the disk is this many folders behind.
const BACKLOG: usize = 4096;
/// Waking the thread costs as much as a file, so it lets work gather.
const GATHER: Duration = Duration::from_millis(10);
/// Exists while every finished conversation has its files, and contains the number of their
/// folders. Without it, a resume reads a file of each.
const COMPLETE: &str = ".files-complete";
const TRIALS_WORTH_MARKING: u64 = 200;

/// Keeps the per-conversation files in step with a run that is being played.
pub struct FileWriter {
    jobs: SyncSender<Job>,
    thread: JoinHandle<io::Result<()>>,
    restored: io::Result<()>,
}

impl FileWriter {
    /// Unless the run `is_blank`, this first writes the files that a kill left out.
    pub fn start(run: &StoredRun, is_blank: bool) -> io::Result<Self> {
        let marker = run.dir.join(COMPLETE);
        let noted = fs_err::read_to_string(&marker).ok();
        noted.iter().try_for_each(|_| fs_err::remove_file(&marker))?;
        let is_whole = is_blank || noted.is_some_and(|noted| noted == count_folders(run));
        let restored = if is_whole { write_manifest } else { write_files }(run);
        let ((jobs, queue), dir) = (sync_channel(BACKLOG), run.dir.clone());
        let thread =
            std::thread::Builder::new().name("files".into()).spawn(|| serve(dir, queue))?;
        Ok(Self { jobs, thread, restored })
    }

    pub fn listener(&self) -> Arc<dyn Listener> {
        Arc::new(ConversationFiles { jobs: self.jobs.clone() })
    }

    /// Waits for the files, and gives the first error.
    pub fn finish(self, run: &StoredRun) -> io::Result<()> {
        let _ = self.jobs.send(Job::Stop);
        // An adaptive run has grown meanwhile.
        let restored = self.restored.and_then(|()| write_manifest(run));
        restored
            .and(self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))?;
        // A trial that was cut off may have its verdict and no files.
        if run.stop.is_some() || run.plan.trial_count(&run.suite.cases) < TRIALS_WORTH_MARKING {
            return Ok(());
        }
        fs_err::File::create_new(run.dir.join(COMPLETE))?.write_all(count_folders(run).as_bytes())
    }
}

fn count_folders(run: &StoredRun) -> String {
    std::fs::read_dir(run.dir.join("conversations")).map_or(0, Iterator::count).to_string()
}

/// Writes the manifest, and the files that finished conversations lack.
pub fn write_files(run: &StoredRun) -> io::Result<()> {
    write_manifest(run)?;
    for trial in run.trials().filter(|trial| !trial.case.is_query()) {
        let folder = ConversationFolder::of(&run.dir, trial.id);
        if matches!(run.progress(trial.id)?, Progress::Finished(_)) && !folder.is_ended() {
            let record = run.record(trial.id)?;
            folder.begin(&trial, &record)?;
            folder.end(&trial, &record)?;
        }
    }
    Ok(())
}

struct ConversationFiles {
    jobs: SyncSender<Job>,
}

enum Job {
    Begin(Trial, Box<TrialRecord>),
    End(Trial, Arc<TrialRecord>),
    Stop,
}

impl Listener for ConversationFiles {
    fn entered(&self, trial: &Trial, record: &TrialRecord) {
        if !trial.case.is_query() {
            let _ = self.jobs.send(Job::Begin(trial.clone(), Box::new(record.clone())));
        }
    }

    fn left(&self, trial: &Trial, record: &Arc<TrialRecord>) {
        if !trial.case.is_query() {
            let _ = self.jobs.send(Job::End(trial.clone(), Arc::clone(record)));
        }
    }
}

fn serve(run_dir: PathBuf, queue: Receiver<Job>) -> io::Result<()> {
    let mut health = Ok(());
    while let Ok(first) = queue.recv() {
        for job in [first].into_iter().chain(queue.try_iter()) {
            let written = match job {
                Job::Begin(trial, record) => {
                    ConversationFolder::of(&run_dir, trial.id).begin(&trial, &record)
                }
                Job::End(trial, record) => {
                    ConversationFolder::of(&run_dir, trial.id).end(&trial, &record)
                }
                Job::Stop => return health,
            };
            health = health.and(written);
        }
        std::thread::sleep(GATHER);
    }
    health
}
