//! The tools that a trial has while it runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use runlines_agent::tools::CaseTools;
use runlines_core::Message;
use runlines_core::trace::ToolUse;
use runlines_harness::{Equipment, TrialMemory, TrialPlace};
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::RoleModel;
use crate::event::Party;
use crate::trial::{Halt, Recorder};

/// Each role's tools, made when it first speaks.
#[derive(Default)]
pub(crate) struct RoleTools {
    tester: OnceCell<ToolSet>,
    target: OnceCell<ToolSet>,
}

#[derive(Default)]
pub(crate) struct ToolSet {
    pub(crate) equipment: Equipment,
    pub(crate) memory: Arc<TrialMemory>,
    /// Stands in for the run's folder when the journal has none.
    _temporary: Option<TempDir>,
}

impl RoleTools {
    /// `workspace` counts only the first time.
    pub(crate) async fn of(
        &self,
        role_model: &RoleModel,
        recorder: &Recorder,
        workspace: Option<PathBuf>,
    ) -> Result<&ToolSet, Halt> {
        let tool_set = if role_model.party == Party::Tester { &self.tester } else { &self.target };
        tool_set.get_or_try_init(|| Box::pin(ToolSet::new(role_model, recorder, workspace))).await
    }

    pub(crate) async fn put_away(&self) {
        for tool_set in [&self.tester, &self.target].into_iter().filter_map(OnceCell::get) {
            tool_set.equipment.close().await;
        }
    }
}

impl ToolSet {
    async fn new(
        role_model: &RoleModel,
        recorder: &Recorder,
        workspace: Option<PathBuf>,
    ) -> Result<Self, Halt> {
        let Some(toolkit) = &role_model.toolkit else { return Ok(Self::default()) };
        let (folder, temporary) = match recorder.trial_runner.journal.folder() {
            Some(run) => (folder_in(run, recorder, role_model.party), None),
            None => {
                let temporary = TempDir::with_prefix("runlines-")
                    .map_err(|e| Halt::error(role_model.party, e))?;
                (temporary.path().join("trial"), Some(temporary))
            }
        };
        let memory = Arc::<TrialMemory>::default();
        let equipment =
            toolkit.equip_trial(TrialPlace { folder, workspace, memory: memory.clone() }).await;
        let mut equipment = equipment.map_err(|error| Halt::error(role_model.party, error))?;
        let case = &recorder.trial.case;
        if role_model.party == Party::Target {
            let done = ToolUse::all_in(recorder.record().steps_of(Party::Target));
            let fired = case.faults.iter().filter(|f| done.iter().any(|call| f.shows_in(call)));
            let fired = fired.map(|fault| fault.tool.clone()).collect();
            CaseTools::lay_over(&mut equipment.providers, case, fired);
        }
        Ok(Self { equipment, memory, _temporary: temporary })
    }
}

/// An attempt has a folder of its own, so that a trial which starts over finds nothing left behind.
fn folder_in(run: &Path, recorder: &Recorder, party: Party) -> PathBuf {
    let attempt = recorder.record().attempts;
    run.join("workspaces").join(format!("{}-{party}-{attempt}", recorder.trial.id))
}

/// Whether what the tools did so far is gone, so that the conversation cannot go on from here:
/// it was in a process of the trial's own, or in files that this run's folder does not have.
pub(crate) fn has_lost_tool_state(recorder: &Recorder) -> bool {
    let (trial_runner, record) = (&recorder.trial_runner, recorder.record());
    let lost_by = |role_model: &RoleModel| {
        let Some(toolkit) = &role_model.toolkit else { return false };
        let mut done = record.steps_of(role_model.party).flat_map(Message::tool_results);
        let has_files = trial_runner
            .journal
            .folder()
            .is_some_and(|run| folder_in(run, recorder, role_model.party).exists());
        done.any(|result| {
            toolkit.has_own_servers()
                || toolkit.is_python_tool(&result.name)
                || (!has_files && toolkit.writes_files(&result.name))
        })
    };
    record.ending.is_none() && trial_runner.prepared.speakers().any(lost_by)
}
