use std::path::PathBuf;

use runlines_app::Concluded;
use runlines_app::audits::{SuiteAuditRequest, suite_audit};
use runlines_core::text::{counted, excerpt, printable};
use runlines_lab::audit::{Strength, SuiteAudit};
use runlines_report::console::{BOLD, RED, YELLOW};

use crate::cli::shared::{Done, Layout, Pace, Terminal, print_data};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The suite [default: runlines.yaml, or AgentCI's file]
    file: Option<PathBuf>,
    /// The same as FILE
    #[arg(short, long, value_name = "FILE", conflicts_with = "file")]
    config: Option<PathBuf>,
    #[arg(short, long, value_enum, ignore_case = true, default_value = "console")]
    format: Layout,
    /// Do not ask before spending
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    pace: Pace,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let file = self.file.or(self.config);
        let request = SuiteAuditRequest { file, yes: self.yes, pace: self.pace.into() };
        let Concluded { result, exit } = suite_audit(request, &Terminal::default()).await?;
        self.format.show(&result, describe)?;
        exit
    }
}

fn describe(audit: &SuiteAudit) {
    for case in &audit.cases {
        let passed = format!("passed by: {}", case.passed_by.join(", "));
        let (style, label, note) = match case.status {
            Strength::Sound => continue,
            Strength::Weak => (YELLOW, "WEAK", passed),
            Strength::Vacuous => (RED, "VACUOUS", passed),
            Strength::Unknown => (
                YELLOW,
                "UNKNOWN",
                case.errors.first().map_or("not run".into(), |e| excerpt(e, 200)),
            ),
        };
        let (id, note) = (printable(&case.case.0), printable(&note));
        print_data(format_args!("{style}{label:<8}{style:#} {id}  {note}"));
    }
    let count = |status| audit.cases.iter().filter(|case| case.status == status).count();
    let [sound, weak, vacuous, unknown] =
        [Strength::Sound, Strength::Weak, Strength::Vacuous, Strength::Unknown].map(count);
    let cases = counted(audit.cases.len(), "case");
    print_data(format_args!(
        "{BOLD}{cases}: {sound} sound, {weak} weak, {vacuous} vacuous, {unknown} unknown{BOLD:#}"
    ));
    if vacuous > 0 {
        print_data("Give each vacuous case a check on what the agent must say or do.");
    }
}
