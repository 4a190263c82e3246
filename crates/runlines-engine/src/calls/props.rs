//! The tools that a trial holds while it runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use runlines_core::Message;
use runlines_harness::{Equipment, TrialMemory, TrialPlace};
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::Player;
use crate::event::Party;
use crate::trial::{Halt, Recorder};

/// Each role's tools, made when it first speaks.
#[derive(Default)]
pub(crate) struct Props {
    tester: OnceCell<Kit>,
    target: OnceCell<Kit>,
}

#[derive(Default)]
pub(crate) struct Kit {
    pub(crate) equipment: Equipment,
    pub(crate) memory: Arc<TrialMemory>,
    /// Stands in for the run's folder when the journal has none.
    _temporary: Option<TempDir>,
}

impl Props {
    /// `workspace` counts only the first time.
    pub(crate) async fn of(
        &self,
        player: &Player,
        recorder: &Recorder,
        workspace: Option<PathBuf>,
    ) -> Result<&Kit, Halt> {
        let kit = if player.party == Party::Tester { &self.tester } else { &self.target };
        kit.get_or_try_init(|| Box::pin(Kit::new(player, recorder, workspace))).await
    }

    pub(crate) async fn put_away(&self) {
        for kit in [&self.tester, &self.target].into_iter().filter_map(OnceCell::get) {
            kit.equipment.close().await;
        }
    }
}

impl Kit {
    async fn new(
        player: &Player,
        recorder: &Recorder,
        workspace: Option<PathBuf>,
    ) -> Result<Self, Halt> {
        let Some(toolkit) = &player.toolkit else { return Ok(Self::default()) };
        let (folder, temporary) = match recorder.stage.journal.folder() {
            Some(run) => (folder_in(run, recorder, player.party), None),
            None => {
                let temporary =
                    TempDir::with_prefix("runlines-").map_err(|e| Halt::error(player.party, e))?;
                (temporary.path().join("trial"), Some(temporary))
            }
        };
        let memory = Arc::<TrialMemory>::default();
        let equipment =
            toolkit.equip_trial(TrialPlace { folder, workspace, memory: memory.clone() }).await;
        let equipment = equipment.map_err(|error| Halt::error(player.party, error))?;
        Ok(Self { equipment, memory, _temporary: temporary })
    }
}

/// An attempt has a folder of its own, so that a trial which starts over finds nothing left behind.
fn folder_in(run: &Path, recorder: &Recorder, party: Party) -> PathBuf {
    let attempt = recorder.record().attempts;
    run.join("workspaces").join(format!("{}-{party}-{attempt}", recorder.trial.id))
}

/// Whether what the tools did so far is gone, so that the conversation cannot go on from here:
/// it was in a server of the trial's own, or in files that this run's folder does not have.
pub(crate) fn has_lost_tool_state(recorder: &Recorder) -> bool {
    let (stage, record) = (&recorder.stage, recorder.record());
    let lost_by = |player: &Player| {
        let Some(toolkit) = &player.toolkit else { return false };
        let mut done = record.steps_of(player.party).flat_map(Message::tool_results);
        let has_files = stage
            .journal
            .folder()
            .is_some_and(|run| folder_in(run, recorder, player.party).exists());
        done.any(|result| {
            toolkit.has_own_servers() || (!has_files && toolkit.writes_files(&result.name))
        })
    };
    record.ending.is_none() && stage.cast.speakers().any(lost_by)
}
