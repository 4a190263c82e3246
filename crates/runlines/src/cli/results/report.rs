use std::path::PathBuf;

use runlines_lab::labels::{Correction, Labels};
use runlines_report::{Exit, Report, SinceLast};

use crate::cli::shared::{Done, Format, open_run};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's folder, or `latest`
    #[arg(default_value = "latest")]
    run: PathBuf,
    /// [default: what the ending of --output stands for, else markdown]
    #[arg(short, long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// The report's file [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Your own verdicts, to correct the pass rate [default: those in the run's folder]
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self) -> Done {
        let mut report = Report::of(open_run(&self.run)?)?;
        report.since_last = SinceLast::of(&report);
        if let Some(file) = &self.labels {
            report.correction = Some(Correction::of(&report.run, &Labels::read(file)?)?);
        }
        let format = self.format.or(self.output.as_deref().and_then(Format::of_file));
        format.unwrap_or(Format::Markdown).write(&report, self.output.as_deref())?;
        Ok(Exit::Holds)
    }
}
