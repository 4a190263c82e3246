use std::path::PathBuf;

use runlines_core::suite::Suite;
use runlines_core::text::counted;
use runlines_engine::run::{Shards, StoredRun, runs_in};
use runlines_report::words::near;
use runlines_report::{Report, SinceLast};

use super::against::baseline_for;
use crate::lookup::{find_run, remember_run};
use crate::play::warn_of_missing_files;
use crate::{Failure, Frontend};

pub struct MergeRequest {
    /// The shards' folders, or folders that contain them
    pub runs: Vec<PathBuf>,
    /// Where the new run's folder is made
    pub output_dir: PathBuf,
    /// Fail only on a regression from this run or baseline file, and not on noise
    pub against: Option<PathBuf>,
}

/// Makes one run from all its shards.
pub fn merge(request: MergeRequest, ui: &dyn Frontend) -> Result<Report, Failure> {
    let shards = Shards::of(request.open()?)?;
    let mut suite: Suite = shards.suite();
    suite.run.output_dir = std::path::absolute(&request.output_dir)?;
    let against = request.against.as_deref().map(|named| baseline_for(named, &suite));
    let run = shards.merge(suite, against.transpose()?)?.close()?;
    remember_run(&run.dir);
    let count = counted(shards.runs().count(), "shard");
    ui.note(format_args!("Merged {count} in {}", near(&run.dir).display()));
    for run in shards.runs() {
        if let Some((shard, stop)) = run.plan.shard().zip(run.stop.as_ref()) {
            ui.warn(format_args!("shard {shard} stopped early: {stop}"));
        }
    }
    warn_of_missing_files(runlines_report::files::write_files(&run), ui);
    let mut report = Report::of(run)?;
    report.since_last = SinceLast::of(&report);
    Ok(report)
}

impl MergeRequest {
    fn open(&self) -> Result<Vec<StoredRun>, Failure> {
        let mut runs = Vec::new();
        for named in &self.runs {
            let dir = find_run(named)?;
            let inside = Some(runs_in(&dir)).filter(|inside| !inside.is_empty());
            let inside = inside.filter(|_| !dir.join("run.db").exists());
            for dir in inside.unwrap_or_else(|| vec![dir]) {
                runs.push(StoredRun::open(&dir)?);
            }
        }
        Ok(runs)
    }
}
