use std::path::{Path, PathBuf};

use clap::ValueEnum;
use runlines_app::open_run;
use runlines_core::verdict::Exit;
use runlines_report::formats::{ExportFormat, write_export};

use crate::cli::shared::{Done, print_data, write_to};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's folder, or `latest`
    #[arg(default_value = "latest")]
    run: PathBuf,
    /// [default: the ending of --out, else jsonl]
    #[arg(short, long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// The file to write, or `-` for stdout [default: conversations.FORMAT]
    #[arg(short, long, alias = "output", value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Jsonl,
    Json,
    Csv,
    #[value(alias = "markdown")]
    Md,
}

impl Args {
    pub(crate) fn run(self) -> Done {
        let run = open_run(&self.run)?;
        let of_file = || Format::from_str(self.out.as_ref()?.extension()?.to_str()?, true).ok();
        let (format, ending) = match self.format.or_else(of_file).unwrap_or(Format::Jsonl) {
            Format::Jsonl => (ExportFormat::Jsonl, "jsonl"),
            Format::Json => (ExportFormat::Json, "json"),
            Format::Csv => (ExportFormat::Csv, "csv"),
            Format::Md => (ExportFormat::Markdown, "md"),
        };
        let file = self.out.unwrap_or_else(|| Path::new("conversations").with_extension(ending));
        write_to(Some(&file), |out| write_export(&run, format, out))?;
        if file != Path::new("-") {
            print_data(file.display());
        }
        Ok(Exit::Passed)
    }
}
