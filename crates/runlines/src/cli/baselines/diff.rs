use std::path::PathBuf;

use runlines_app::Concluded;
use runlines_app::golden::{DiffRequest, Difference, diff};
use runlines_core::text::{excerpt, printable};
use runlines_engine::baseline::Change;
use runlines_report::escape::write_json;

use super::choice::OwnerFlags;
use crate::cli::shared::{Done, Terminal, print_data, print_note, write_to};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The version before
    #[arg(short, long, value_name = "VERSION")]
    baseline: String,
    /// The version after
    #[arg(short, long, value_name = "VERSION")]
    compare: String,
    #[command(flatten)]
    owner: OwnerFlags,
    /// Check both sides against this suite [default: trust the verdicts that were recorded]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Only the golden traces with this text in their query or file's name
    #[arg(long, value_name = "TEXT")]
    query: Option<String>,
    #[arg(short, long, value_enum, ignore_case = true, default_value = "console")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Console,
    Github,
    Json,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let Self { baseline, compare, query, .. } = self;
        let request =
            DiffRequest { baseline, compare, query, owner: self.owner.with_suite(self.config) };
        let Concluded { result, exit } = diff(request, &Terminal::default()).await?;
        for difference in &result {
            match self.format {
                Format::Json => write_to(None, |out| write_json(out, difference))?,
                Format::Console => print_data(printable(&lines(difference).join("\n        "))),
                Format::Github => print_data(annotation(difference)),
            }
        }
        if result.iter().any(|difference| difference.changed) {
            print_note(
                "This is one sample a side, so a change may be noise. `runlines compare` tells the two apart, on runs with several trials.",
            );
        }
        exit
    }
}

fn lines(difference: &Difference) -> Vec<String> {
    let label = if difference.changed { "CHANGED" } else { "SAME   " };
    let Difference { from_version, to_version, correctness, .. } = difference;
    let head = [
        format!("{label} {} ({from_version} → {to_version})", excerpt(&difference.query, 80)),
        format!("checks: {} → {}", correctness.before, correctness.after),
    ];
    let line = |Change { metric, before, after, pct_change }: &Change| {
        let share = pct_change.map(|pct| format!(" ({pct:+.1}%)")).unwrap_or_default();
        format!("{metric}: {before} → {after}{share}")
    };
    head.into_iter().chain(difference.changes.all().map(line)).collect()
}

fn annotation(difference: &Difference) -> String {
    let level = if difference.has_regression { "error" } else { "notice" };
    let text = printable(&lines(difference).join(" | ")).replace('%', "%25").replace('\n', "%0A");
    format!("::{level} title=runlines diff::{text}")
}
