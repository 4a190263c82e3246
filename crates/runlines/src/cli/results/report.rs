use std::path::{Path, PathBuf};

use runlines_analysis::ExperimentFolder;
use runlines_analysis::diagnose::Recorded;
use runlines_app::Failure;
use runlines_app::results::{report, search};
use runlines_core::verdict::Exit;
use runlines_report::escape::write_json;
use runlines_report::exploration::{write_console, write_markdown};
use runlines_report::html::{ResultsFile, Search};

use crate::cli::fixing::report_sessions;
use crate::cli::shared::{Done, Format, print_note, write_to};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's folder, `latest`, `explore` or a search's folder, or conversation-lab's JSONL files or their folder
    #[arg(default_value = "latest")]
    run: PathBuf,
    #[arg(hide = true)]
    more_files: Vec<PathBuf>,
    /// [default: what the ending of --output stands for, else markdown]
    #[arg(short, long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// The report's file [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Your own verdicts, to correct the pass rate [default: those in the run's folder]
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Make the HTML report from what `--format json` wrote, in agentci-report.html by default
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["run", "labels"])]
    input: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self) -> Done {
        if let Some(results) = &self.input {
            return self.of_results(results);
        }
        let format = self.format.or(self.output.as_deref().and_then(Format::of_file));
        let (format, file) = (format.unwrap_or(Format::Markdown), self.output.as_deref());
        if let Some(search) = search(&self.run)? {
            return of_search(&search, format, file);
        }
        if !self.more_files.is_empty() || Recorded::is_at(&self.run) {
            return report_sessions(&[vec![self.run], self.more_files].concat(), format, file);
        }
        let report = report(&self.run, self.labels.as_deref())?;
        if let Some(refusal) = format.refusal(&report, file)? {
            return Err(Failure::new(refusal).exiting(Exit::Incomplete));
        }
        format.write(&report, file)?;
        Ok(Exit::Passed)
    }

    fn of_results(&self, results: &Path) -> Done {
        if self.format.is_some_and(|format| format != Format::Html) {
            return Err(Failure::new(
                "--input makes only HTML\nFor another format, name the run's folder.",
            ));
        }
        let name = results.file_stem().unwrap_or_default().to_string_lossy();
        let read =
            ResultsFile::read(&runlines_suite::read_text(results)?, &name).map_err(|why| {
                Failure::new(format!(
                    "cannot use {}: {why}\n--input takes what `runlines run --format json` writes.",
                    results.display()
                ))
            })?;
        let file = self.output.as_deref().unwrap_or(Path::new("agentci-report.html"));
        write_to(Some(file), |out| read.write_html(out))?;
        if self.output.is_none() {
            print_note(format_args!("Wrote {}.", file.display()));
        }
        Ok(Exit::Passed)
    }
}

fn of_search(search: &Search, format: Format, file: Option<&Path>) -> Done {
    let found = &search.found;
    match format {
        Format::Html => write_to(file, |out| search.write_html(out)),
        Format::Markdown => write_to(file, |out| write_markdown(found, out)),
        Format::Json => write_to(file, |out| write_json(out, &ExperimentFolder::document(found))),
        Format::Console => {
            write_to(file, |out| write_console(found, &mut anstream::StripStream::new(out)))
        }
        _ => return Err(Failure::new("a search's report can be html, markdown, json or console")),
    }?;
    Ok(Exit::Passed)
}
