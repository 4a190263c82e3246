use std::path::PathBuf;

use runlines_analysis::ExperimentFolder;
use runlines_core::text::counted;
use runlines_core::verdict::Exit;
use runlines_engine::event::Party;
use runlines_engine::trial::most_calls;
use runlines_lab::Experiment;
use runlines_lab::audit::{Strength, SuiteAudit, USELESS_AGENTS};

use crate::experiment::{exit_if_stopped, run_experiment, state_cost};
use crate::lookup::suite_at;
use crate::play::prepare;
use crate::{Concluded, Failure, Frontend, Pace};

pub struct SuiteAuditRequest {
    /// The suite. By default, runlines.yaml, or AgentCI's file
    pub file: Option<PathBuf>,
    /// Do not ask before spending
    pub yes: bool,
    pub pace: Pace,
}

/// Names the cases that a silent, a refusing and an echoing agent pass.
pub async fn suite_audit(
    request: SuiteAuditRequest,
    ui: &dyn Frontend,
) -> Result<Concluded<SuiteAudit>, Failure> {
    let mut suite = suite_at(request.file.as_deref(), ui)?;
    request.pace.apply(&mut suite.run);
    let suite = SuiteAudit::prepared(suite);
    let calls = suite.cases.iter().flat_map(|case| most_calls(&suite, case));
    let calls: u64 = calls.filter(|(party, _)| *party != Party::Target).map(|(_, most)| most).sum();
    let what = format!("{} against three useless agents", counted(suite.cases.len(), "case"));
    state_cost(&what, calls * USELESS_AGENTS.len() as u64, &suite, request.yes, ui)?;

    let env = runlines_suite::environment(&suite.dir)?;
    let folder = ExperimentFolder::below(&suite.run.output_dir, "suite-audit");
    let lab = Experiment::open(&folder, prepare(suite).await?)?;
    let audit = run_experiment(&lab, SuiteAudit::run(&lab, &env), ui).await?;
    folder.store(&audit)?;

    let is_open = audit.cases.iter().any(|case| case.status == Strength::Unknown);
    let exit = match exit_if_stopped(&lab) {
        Some(Exit::Interrupted) => Exit::Interrupted,
        _ if !audit.vacuous.is_empty() => Exit::AgentFailed,
        _ if is_open => Exit::Incomplete,
        _ => Exit::Passed,
    };
    Ok(Concluded { result: audit, exit: Ok(exit) })
}
