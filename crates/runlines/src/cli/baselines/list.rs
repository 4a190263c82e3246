use std::path::PathBuf;

use runlines_app::golden::list;
use runlines_core::text::{excerpt, printable};
use runlines_core::verdict::Exit;

use super::choice::OwnerFlags;
use crate::cli::shared::{Done, print_data, print_note};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    owner: OwnerFlags,
    /// The suite [default: runlines.yaml, or AgentCI's file]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self) -> Done {
        let (agent, golden_store) = list(&self.owner.with_suite(self.config))?;
        let Some(width) = golden_store.baselines().iter().map(|b| b.version.chars().count()).max()
        else {
            print_note(printable(&format!(
                "{agent} has no golden traces. `runlines record` makes them."
            )));
            return Ok(Exit::Passed);
        };
        let width = width.clamp("VERSION".len(), 120);
        let row = |version: &str, date: &str, checks: &str, name: &str| {
            print_data(printable(&format!("{version:<width$}  {date:<16}  {checks:<9}  {name}")));
        };
        row("VERSION", "RECORDED (UTC)", "CHECKS", "CASE");
        for baseline in golden_store.baselines() {
            let date = baseline.captured_at.map(|at| at.strftime("%F %R").to_string());
            let checks = match baseline.passed {
                Some(true) => "passed",
                Some(false) => "failed",
                None => "unchecked",
            };
            row(
                &baseline.version,
                &date.unwrap_or_default(),
                checks,
                &excerpt(baseline.name(), 80),
            );
        }
        Ok(Exit::Passed)
    }
}
