use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use runlines_engine::journal::Progress;
use runlines_engine::run::{Run, StoredRun};
use runlines_engine::trial::{Trial, TrialRecord};
use runlines_engine::{Control, Listener, PreparedSuite};

use super::conversation::{ConversationFolder, write_manifest};

/// Trials wait when the disk is this many folders behind.
const BACKLOG: usize = 4096;
/// Waking the thread costs as much as a file, so it lets work gather.
const GATHER: Duration = Duration::from_millis(10);

/// Plays `run`, and keeps the per-conversation files in step with it. Files that a kill kept an
/// earlier process from writing are written too. An error is the files', and the run was played.
pub async fn play_with_files(
    run: &mut Run,
    prepared: &Arc<PreparedSuite>,
    listener: Arc<dyn Listener>,
    control: &Control,
) -> io::Result<()> {
    let restored = if run.is_blank() { write_manifest } else { write_files }(run.stored());
    let (jobs, queue) = sync_channel(BACKLOG);
    let dir = run.stored().dir.clone();
    let thread = std::thread::Builder::new().name("files".into()).spawn(|| serve(dir, queue))?;
    let files = Arc::new(ConversationFiles { jobs: jobs.clone() });
    let listeners: Vec<Arc<dyn Listener>> = vec![files, listener];
    run.play(prepared, Arc::new(listeners), control).await;
    let _ = jobs.send(Job::Stop);
    // An adaptive run has grown meanwhile.
    let restored = restored.and_then(|()| write_manifest(run.stored()));
    restored.and(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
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
