use std::path::PathBuf;

use runlines_core::text::{counted, excerpt, printable};
use runlines_engine::PreparedSuite;
use runlines_engine::event::Party;
use runlines_engine::trial::most_calls;
use runlines_lab::audit::{Strength, SuiteAudit, USELESS_AGENTS};
use runlines_lab::{Experiment, ExperimentFolder};
use runlines_report::Exit;
use runlines_report::console::{BOLD, RED, YELLOW};
use runlines_suite::LoadOptions;

use crate::cli::shared::{
    Done, Layout, Pace, conduct, exit_if_stopped, load_suite, print_data, state_cost,
};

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
        let mut suite = load_suite(self.file.or(self.config).as_deref(), &LoadOptions::default())?;
        self.pace.apply(&mut suite.run);
        let suite = SuiteAudit::prepared(suite);
        let calls = suite.cases.iter().flat_map(|case| most_calls(&suite, case));
        let calls: u64 =
            calls.filter(|(party, _)| *party != Party::Target).map(|(_, most)| most).sum();
        let what = format!("{} against three useless agents", counted(suite.cases.len(), "case"));
        state_cost(&what, calls * USELESS_AGENTS.len() as u64, &suite, self.yes)?;

        let env = runlines_suite::environment(&suite.dir)?;
        let folder = ExperimentFolder::below(&suite.run.output_dir, "suite-audit");
        let lab =
            Experiment::open(&folder, PreparedSuite::new(suite, env.clone(), None).await?.into())?;
        let audit = conduct(&lab, SuiteAudit::run(&lab, &env)).await?;
        folder.store(&audit)?;
        self.format.show(&audit, describe)?;
        let is_open = audit.cases.iter().any(|case| case.status == Strength::Unknown);
        Ok(match exit_if_stopped(&lab) {
            Some(Exit::Interrupted) => Exit::Interrupted,
            _ if !audit.vacuous.is_empty() => Exit::AgentFailed,
            _ if is_open => Exit::Incomplete,
            _ => Exit::Passed,
        })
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
