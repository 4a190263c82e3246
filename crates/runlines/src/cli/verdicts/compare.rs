use std::io::{self, Write};
use std::path::PathBuf;

use runlines_app::Failure;
use runlines_app::results::{compare, compare_many};
use runlines_report::{Gate, VariantTable};

use crate::cli::shared::{Done, Format, share, step_summary, write_to};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The earlier run's folder or name, or a baseline file
    baseline: PathBuf,
    /// The new run [default: latest]. With several, all are set in one table
    candidate: Vec<PathBuf>,
    /// Give the table, and name the cheapest run within this much of the best [default: 0.05]
    #[arg(long, value_name = "SHARE", value_parser = share, requires = "candidate")]
    margin: Option<f64>,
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
        let format = self.format.or(file.and_then(Format::of_file)).unwrap_or_default();
        file.map_or(Ok(()), runlines_suite::check_output)?;
        if self.candidate.len() > 1 || self.margin.is_some() {
            return self.write_table(format);
        }
        let write: fn(&Gate, &mut dyn Write) -> io::Result<()> = match format {
            Format::Console => Gate::write_console,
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
        let gate = compare(&self.baseline, self.candidate.first().map(PathBuf::as_path))?;
        self.write(format, |out| write(&gate, out))?;
        Ok(gate.exit())
    }

    fn write_table(&self, format: Format) -> Done {
        let write = match format {
            Format::Console => VariantTable::write_console,
            Format::Json => VariantTable::write_json,
            Format::Markdown => VariantTable::write_markdown,
            _ => {
                return Err(Failure::new(
                    "a table of runs is written as console, json or markdown",
                ));
            }
        };
        let runs = [std::slice::from_ref(&self.baseline), &self.candidate].concat();
        let table = compare_many(&runs, self.margin)?;
        self.write(format, |out| write(&table, out))?;
        Ok(table.exit())
    }

    /// Colours go only to a terminal.
    fn write(
        &self,
        format: Format,
        write: impl Fn(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        write_to(self.output.as_deref(), |out| match (format, &self.output) {
            (Format::Console, None) => write(&mut anstream::stdout()),
            (Format::Console, Some(_)) => {
                let mut styled = Vec::new();
                write(&mut styled)?;
                out.write_all(&anstream::adapter::strip_bytes(&styled).into_vec())
            }
            _ => write(out),
        })
    }
}

fn write_for_github(gate: &Gate, out: &mut dyn Write) -> io::Result<()> {
    gate.write_annotation(out)?;
    step_summary()?.map_or(Ok(()), |mut summary| gate.write_markdown(&mut summary))
}
