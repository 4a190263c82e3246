use std::io::{self, Write};
use std::path::{Path, PathBuf};

use runlines_core::suite::{Suite, Target};
use runlines_engine::run::StoredRun;
use runlines_report::Gate;

use super::against::{open_baseline, read_file};
use crate::cli::shared::{Done, Failure, Format, find_run_to_compare, step_summary, write_to};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The earlier run's folder, or a baseline file
    baseline: PathBuf,
    /// The new run's folder, or a baseline file [default: latest]
    candidate: Option<PathBuf>,
    /// console, json, markdown, junit or github [default: what --output ends in, else console]
    #[arg(short, long, value_enum, ignore_case = true, hide_possible_values = true)]
    format: Option<Format>,
    /// The report's file [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self) -> Done {
        let file = self.output.as_deref();
        let write: fn(&Gate, &mut dyn Write) -> io::Result<()> =
            match self.format.or(file.and_then(Format::of_file)).unwrap_or_default() {
                Format::Console if file.is_none() => {
                    |gate, _| gate.write_console(&mut anstream::stdout())
                }
                Format::Console => write_plain,
                Format::Json => Gate::write_json,
                Format::Markdown => Gate::write_markdown,
                Format::Junit => Gate::write_junit,
                Format::Github => write_for_github,
                _ => {
                    return Err(Failure::new(
                        "compare writes console, json, markdown, junit or github",
                    ));
                }
            };
        file.map_or(Ok(()), runlines_suite::check_output)?;
        let gate = self.gate()?;
        write_to(file, |out| write(&gate, out))?;
        Ok(gate.exit())
    }

    fn gate(&self) -> Result<Gate, Failure> {
        let named = self.candidate.as_deref().unwrap_or(Path::new("latest"));
        if let Some(file) = read_file(named)? {
            let target = if file.fake { Target::Mock } else { Target::Absent };
            let suite = Suite { name: file.suite.clone(), target, ..Suite::default() };
            return Ok(Gate::between(&open_baseline(&self.baseline, &suite, None)?, &file));
        }
        let run = StoredRun::open(&find_run_to_compare(named)?)?;
        let baseline = open_baseline(&self.baseline, &run.suite, Some(&run.header.id))?;
        if self.candidate.is_none() && baseline.run_id == run.header.id {
            return Err(Failure::new(
                "the baseline is the latest run, so there is nothing newer to compare\nMake a new run, or name two.",
            ));
        }
        Ok(Gate::of_run(&baseline, &run)?)
    }
}

fn write_plain(gate: &Gate, out: &mut dyn Write) -> io::Result<()> {
    let mut styled = Vec::new();
    gate.write_console(&mut styled)?;
    out.write_all(&anstream::adapter::strip_bytes(&styled).into_vec())
}

fn write_for_github(gate: &Gate, out: &mut dyn Write) -> io::Result<()> {
    gate.write_annotation(out)?;
    step_summary()?.map_or(Ok(()), |mut summary| gate.write_markdown(&mut summary))
}
