use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use runlines_analysis::ExperimentFolder;
use runlines_analysis::diagnose::{Cause, Diagnosis, Example};
use runlines_app::Failure;
use runlines_app::fixing::{Diagnosed, diagnose};
use runlines_core::text::{counted, excerpt, printable};
use runlines_core::verdict::Exit;
use runlines_report::console::{BOLD, DIM, RED};
use runlines_report::escape::write_json;
use runlines_report::formats::write_diagnosis;
use runlines_report::words::{near, percent, some_of};

use crate::cli::shared::{Done, Format, Terminal, write_to};

const SHOWN_CAUSES: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's folder, or conversation-lab's JSONL files or their folder [default: latest]
    input: Vec<PathBuf>,
    /// [default: console at a terminal, else json]
    #[arg(short, long, value_enum, ignore_case = true)]
    format: Option<View>,
    /// The file to write. Its ending sets the format, unless --format does [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum View {
    Console,
    Json,
    #[value(alias = "md")]
    Markdown,
}

impl Args {
    pub(crate) fn run(self) -> Done {
        let file = self.output.as_deref();
        let implied = match file.map(Format::of_file) {
            Some(Some(Format::Markdown)) => View::Markdown,
            None if io::stdout().is_terminal() => View::Console,
            _ => View::Json,
        };
        show(&self.input, self.format.unwrap_or(implied), file)
    }
}

/// What `report` does with conversation-lab's files.
pub(crate) fn report_sessions(files: &[PathBuf], format: Format, file: Option<&Path>) -> Done {
    let view = match format {
        Format::Console => View::Console,
        Format::Json => View::Json,
        Format::Markdown => View::Markdown,
        _ => {
            return Err(Failure::new(
                "conversation-lab's sessions can be reported as markdown, json or console",
            ));
        }
    };
    show(files, view, file)
}

fn show(input: &[PathBuf], view: View, file: Option<&Path>) -> Done {
    let with_transcripts = matches!(view, View::Markdown);
    let Diagnosed { diagnosis, run_dir } = diagnose(input, with_transcripts, &Terminal::default())?;
    let run = run_dir.as_deref().map(near);
    let choice = if file.is_none() {
        anstream::AutoStream::choice(&io::stdout())
    } else {
        anstream::ColorChoice::Never
    };
    write_to(file, |out| match view {
        View::Console => describe(&diagnosis, run, &mut anstream::AutoStream::new(out, choice)),
        View::Json => write_json(out, &ExperimentFolder::document(&diagnosis)),
        View::Markdown => write_diagnosis(&diagnosis, out),
    })?;
    Ok(Exit::Passed)
}

fn describe(diagnosis: &Diagnosis, run: Option<&Path>, out: &mut dyn Write) -> io::Result<()> {
    let Diagnosis { summary, causes, .. } = diagnosis;
    for cause in causes.iter().take(SHOWN_CAUSES) {
        describe_cause(cause, run, out)?;
    }
    if causes.len() > SHOWN_CAUSES {
        writeln!(out, "… and {} more; --format md lists all.\n", causes.len() - SHOWN_CAUSES)?;
    }
    let failed: usize = causes.iter().map(|cause| cause.count).sum();
    write!(out, "{}: {failed} went wrong", counted(summary.total, "conversation"))?;
    if failed > 0 {
        write!(out, ", from {}", counted(causes.len(), "cause"))?;
    }
    let unknown = diagnosis.sessions.iter().filter(|one| one.session.satisfied.is_none()).count();
    if unknown < summary.total {
        write!(out, "; {} satisfied", percent(summary.satisfied_rate))?;
    }
    if unknown > 0 {
        write!(out, "; {unknown} without a verdict left out")?;
    }
    writeln!(out)
}

fn describe_cause(cause: &Cause, run: Option<&Path>, out: &mut dyn Write) -> io::Result<()> {
    let Example { session_id, turn, user, agent, .. } = &cause.example;
    let line = |text: &str| printable(&excerpt(text, 200)).into_owned();
    let count = format!("{}×", cause.count);
    writeln!(out, "{RED}{count:<6}{RED:#} {BOLD}{}{BOLD:#}  {}", cause.title, line(&cause.detail))?;
    let mut row =
        |name: &str, text: &str| writeln!(out, "       {DIM}{name:<8}{DIM:#}{}", line(text));
    if !cause.cases.is_empty() {
        row("in", &some_of(&Vec::from_iter(&cause.cases), cause.cases.len()))?;
    }
    row("example", &format!("{session_id}, turn {turn}"))?;
    row("user", user)?;
    row("agent", agent)?;
    row("hint", cause.fix)?;
    if let Some(run) = run.filter(|_| cause.example.can_shrink) {
        row(
            "next",
            &format!("runlines shrink {} {}", run.display(), session_id.trim_start_matches('0')),
        )?;
    }
    writeln!(out)
}
