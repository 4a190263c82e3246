use std::io::{self, Write};
use std::path::PathBuf;

use runlines_app::Failure;
use runlines_app::results::compare;
use runlines_report::Gate;

use crate::cli::shared::{Done, Format, step_summary, write_to};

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
        let gate = compare(&self.baseline, self.candidate.as_deref())?;
        write_to(file, |out| write(&gate, out))?;
        Ok(gate.exit())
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
