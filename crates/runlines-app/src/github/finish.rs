use std::path::Path;

use runlines_analysis::ExperimentFolder;
use runlines_core::verdict::Exit;
use runlines_report::comment::BaselineLookup;
use runlines_report::html::{Search, write_html};
use runlines_report::words::near;
use runlines_report::{Report, write_baseline};
use runlines_suite::user_file::write_by;

use super::Outputs;
use super::job::Job;
use crate::results::is_incomplete;
use crate::{Concluded, Failure, Frontend};

/// Gives the job's exit code from `codes`, those of the run and the search, and writes what is
/// to be uploaded.
pub fn finish(dir: &Path, codes: &[u8], ui: &dyn Frontend) -> Result<Concluded<Outputs>, Failure> {
    let mut job = Job::load(dir)?;
    let exit = exit_of(codes, &job.baseline);
    let mut outputs = vec![("exit-code", (exit as u8).to_string())];
    if matches!(job.baseline, BaselineLookup::Failed { .. }) {
        job.baseline.describe().iter().for_each(|sentence| ui.warn(sentence));
    }
    if let Some(report) = job.report()? {
        write_reports(&job, &report)?;
        outputs.push(("run-dir", report.run.dir.display().to_string()));
        match why_no_baseline(&report) {
            _ if !job.keeps_baseline => {}
            Some(why) => ui.warn(format_args!("this run is not kept as the baseline, since {why}")),
            None => {
                let file = dir.join("baseline.json");
                write_by(&file, |out| write_baseline(&report.run, out))?;
                outputs.push(("baseline-artifact", job.baseline_artifact()));
                outputs.push(("baseline-file", file.display().to_string()));
            }
        }
    }
    job.exit_code = Some(exit as u8);
    job.store()?;
    Ok(Concluded { result: outputs, exit: Ok(exit) })
}

/// A run that passes by itself may still be worse than the baseline that could not be fetched.
fn exit_of(codes: &[u8], baseline: &BaselineLookup) -> Exit {
    let mut gravest_first = [Exit::AgentFailed, Exit::BadUsage, Exit::Interrupted].into_iter();
    let is_open =
        codes.iter().any(|code| *code != 0) || matches!(baseline, BaselineLookup::Failed { .. });
    let otherwise = if is_open { Exit::Incomplete } else { Exit::Passed };
    gravest_first.find(|exit| codes.contains(&(*exit as u8))).unwrap_or(otherwise)
}

/// Into the run's folder, which becomes the artifact.
fn write_reports(job: &Job, report: &Report) -> Result<(), Failure> {
    let dir = &report.run.dir;
    write_by(&dir.join("report.html"), |out| write_html(report, out))?;
    if let Some((folder, mut found)) = job.search()? {
        let name = folder.path().file_name().unwrap_or_default().to_string_lossy();
        // For whoever unpacks the artifact in a checkout of their own.
        (found.file, found.flags) = (found.file.map(|file| near(&file).to_owned()), None);
        let unpacked = ExperimentFolder::below(Path::new(&job.artifact), &name).path().to_owned();
        let copy = ExperimentFolder::below(dir, &name);
        fs_err::create_dir_all(copy.path())?;
        copy.store(&found)?;
        let stored_at = Some(jiff::Timestamp::now());
        let search = Search { found, folder: unpacked, is_live: false, stored_at };
        write_by(&dir.join("explore.html"), |out| search.write_html(out))?;
    }
    Ok(())
}

fn why_no_baseline(report: &Report) -> Option<&'static str> {
    if is_incomplete(report) {
        Some("it is incomplete")
    } else {
        report.run.is_fake().then_some("a mock or a fake model played in it")
    }
}
