use std::path::PathBuf;

use runlines_core::suite::Suite;
use runlines_core::text::counted;
use runlines_engine::run::{Shards, StoredRun, runs_in};
use runlines_report::words::near;
use runlines_report::{Report, SinceLast};

use crate::cli::shared::{Done, Failure, Output, find_run, print_note, remember_run, warn};
use crate::cli::verdicts::baseline_for;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shards' folders, or folders that hold them
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// Where the new run's folder is made
    #[arg(long, value_name = "DIR", default_value = "runs")]
    output_dir: PathBuf,
    /// Fail only on a regression from this run or baseline file, and not on noise
    #[arg(long, value_name = "RUN")]
    against: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(crate) fn run(self) -> Done {
        self.output.check()?;
        let shards = Shards::of(self.open()?)?;
        let mut suite: Suite = shards.suite();
        suite.run.output_dir = std::path::absolute(&self.output_dir)?;
        let against = self.against.as_deref().map(|named| baseline_for(named, &suite));
        let run = shards.merge(suite, against.transpose()?)?.close()?;
        remember_run(&run.dir);
        let count = counted(shards.runs().count(), "shard");
        print_note(format_args!("Merged {count} in {}", near(&run.dir).display()));
        for run in shards.runs() {
            if let Some((shard, stop)) = run.plan.shard().zip(run.stop.as_ref()) {
                warn(format_args!("shard {shard} stopped early: {stop}"));
            }
        }
        if let Err(error) = runlines_report::files::write_files(&run) {
            warn(format_args!(
                "some conversation files were not written; `runlines resume` writes them: {error}"
            ));
        }
        let mut report = Report::of(run)?;
        report.since_last = SinceLast::of(&report);
        self.output.show(&report)?;
        Ok(report.exit())
    }

    fn open(&self) -> Result<Vec<StoredRun>, Failure> {
        let mut runs = Vec::new();
        for named in &self.runs {
            let dir = find_run(named)?;
            let held = Some(runs_in(&dir)).filter(|held| !held.is_empty());
            let held = held.filter(|_| !dir.join("run.db").exists());
            for dir in held.unwrap_or_else(|| vec![dir]) {
                runs.push(StoredRun::open(&dir)?);
            }
        }
        Ok(runs)
    }
}
