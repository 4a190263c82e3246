use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use runlines_app::Failure;
use runlines_core::verdict::Exit;
use runlines_report::{Report, console, formats};
use runlines_suite::{check_output, user_file};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Console,
    Json,
    Ndjson,
    Junit,
    Github,
    #[value(alias = "md")]
    Markdown,
    Prometheus,
    Html,
    // For `--against` and `compare`.
    Baseline,
}

/// How a command that plays a run shows it.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Output")]
pub(crate) struct Output {
    /// Any format but console goes to stdout, or to --output
    #[arg(short, long, value_enum, ignore_case = true)]
    pub(crate) format: Option<Format>,
    /// The same as --format json
    #[arg(long, hide = true, conflicts_with = "format")]
    json: bool,
    /// AgentCI's flag: an HTML report beside the chosen format
    #[arg(long, hide = true, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The report's file. Its ending sets the format, unless --format does
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
    /// Show every message as it is said
    #[arg(short, long)]
    pub(crate) verbose: bool,
}

impl Format {
    /// The format that a file's ending stands for.
    pub(crate) fn of_file(file: &Path) -> Option<Self> {
        Some(match file.extension()?.to_ascii_lowercase().to_str()? {
            "json" => Self::Json,
            "ndjson" => Self::Ndjson,
            "xml" => Self::Junit,
            "md" => Self::Markdown,
            "prom" => Self::Prometheus,
            "html" | "htm" => Self::Html,
            _ => return None,
        })
    }

    /// Why `file` must stay as it is.
    pub(crate) fn refusal(
        self,
        report: &Report,
        file: Option<&Path>,
    ) -> io::Result<Option<String>> {
        let file = file.filter(|_| self == Self::Baseline);
        file.map_or(Ok(None), |file| runlines_app::results::refusal_to_replace(report, file))
    }

    pub(crate) fn write(self, report: &Report, file: Option<&Path>) -> io::Result<()> {
        if let Some(refusal) = self.refusal(report, file)? {
            // A run that is not green keeps its own exit code.
            return match report.exit() {
                Exit::Passed => Err(io::Error::other(refusal)),
                _ => {
                    super::warn(refusal);
                    Ok(())
                }
            };
        }
        write_to(file, |out| match self {
            Self::Console => console::write_summary(report, &mut anstream::StripStream::new(out)),
            Self::Json => formats::write_json_report(report, out),
            Self::Ndjson => formats::write_events(report, out),
            Self::Junit => formats::write_junit(report, out),
            Self::Github => write_for_github(report, out),
            Self::Markdown => formats::write_markdown(report, out),
            Self::Prometheus => formats::write_prometheus(report, out),
            Self::Html => runlines_report::html::write_html(report, out),
            Self::Baseline => runlines_report::write_baseline(&report.run, out),
        })
    }
}

impl Output {
    pub(crate) fn format(&self) -> Format {
        let implied =
            self.json.then_some(Format::Json).or(self.output.as_deref().and_then(Format::of_file));
        self.format.or(implied).unwrap_or_default()
    }

    /// Finds out before the run that its report could not be written.
    pub(super) fn check(&self) -> Result<(), Failure> {
        self.output.iter().chain(&self.html).try_for_each(|file| check_output(file))?;
        match self.output.as_deref() {
            Some(file) if file.is_dir() => Err(Failure::new(format!(
                "--output names a folder: {}\nFor where runs go, use --output-dir.",
                file.display()
            ))),
            Some(file) => Ok(file.parent().map_or(Ok(()), fs_err::create_dir_all)?),
            None => Ok(()),
        }
    }

    /// The summary on stderr; on stdout, the chosen format or else the run's folder.
    pub(super) fn show(&self, report: &Report) -> io::Result<()> {
        self.show_by(report, || self.format().write(report, self.output.as_deref()))
    }

    /// As `show`, with the format written by `write`.
    pub(super) fn show_by(
        &self,
        report: &Report,
        write: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let mut summary = Vec::new();
        console::write_summary(report, &mut summary)?;
        if self.format() != Format::Github
            && std::env::var("GITHUB_ACTIONS").is_ok_and(|set| set == "true")
        {
            // The runner reads commands from stderr too, and stdout is for data.
            write_for_github(report, &mut summary)?;
        }
        let _ = anstream::stderr().write_all(&summary);
        if self.format() != Format::Console || self.output.is_some() {
            write()?;
        }
        if let Some(file) = &self.html {
            Format::Html.write(report, Some(file))?;
        }
        if self.format() == Format::Console || self.output.is_some() {
            super::print_data(report.run.dir.display());
        }
        Ok(())
    }
}

fn write_for_github(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let workspace = std::env::var_os("GITHUB_WORKSPACE")
        .map_or_else(std::env::current_dir, |dir| Ok(dir.into()))?;
    formats::write_annotations(report, &workspace, out)?;
    step_summary()?.map_or(Ok(()), |mut summary| formats::write_step_summary(report, &mut summary))
}

/// The page of a GitHub Actions step, if this is one.
pub(crate) fn step_summary() -> io::Result<Option<fs_err::File>> {
    let file = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|file| !file.is_empty());
    file.map(|file| fs_err::OpenOptions::new().create(true).append(true).open(file)).transpose()
}

/// Writes to `file`, or to stdout if that is `None` or `-`. A reader that leaves early is no error.
pub(crate) fn write_to(
    file: Option<&Path>,
    write: impl FnOnce(&mut (dyn Write + 'static)) -> io::Result<()>,
) -> io::Result<()> {
    match named(file) {
        Some(file) => {
            check_output(file).and_then(|()| user_file::write_by(file, write)).or_else(reader_left)
        }
        None => stream_to(None, write),
    }
}

/// As `write_to`, for lines that are read from the file while they are written.
pub(super) fn stream_to(
    file: Option<&Path>,
    write: impl FnOnce(&mut (dyn Write + 'static)) -> io::Result<()>,
) -> io::Result<()> {
    let sink: Box<dyn Write> = match named(file) {
        Some(file) => Box::new(check_output(file).and_then(|()| fs_err::File::create(file))?),
        None => Box::new(io::stdout().lock()),
    };
    let mut out = BufWriter::with_capacity(1 << 16, sink);
    write(&mut out).and_then(|()| out.flush()).or_else(reader_left)
}

fn named(file: Option<&Path>) -> Option<&Path> {
    file.filter(|file| *file != Path::new("-"))
}

fn reader_left(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) }
}
