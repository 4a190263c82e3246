//! A trial's own files and memory, so that no trial sees what another did.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use runlines_agent::workflow::Plans;
use runlines_agent::{Caller, Fatal, Tool, ToolError, ToolProvider};
use runlines_core::{Message, locked};
use runlines_tools::StoreError;
use runlines_tools::chats::{ChatStore, DEFAULT_NAMESPACE, MemorySearch};
use serde_json::Value;

use super::{Equipment, Place, Toolkit};
use crate::{AgentFolder, HarnessError};

const WRITERS: [&str; 5] =
    ["fs_write", "fs_delete", "python_exec", "shell_exec", "ingest_directory"];
const DELEGATES: [&str; 2] = ["spawn_subagents", "workflow_execute"];
const READERS: [&str; 2] = ["fs_read", "fs_list"];

pub struct TrialPlace {
    /// Where the trial's files are kept. If it exists, the trial goes on with what is there.
    pub folder: PathBuf,
    /// A workspace that someone else made for this trial.
    pub workspace: Option<PathBuf>,
    pub memory: Arc<TrialMemory>,
}

impl Toolkit {
    /// Whether a call of `tool` may leave something in the trial's folder.
    pub fn writes_files(&self, tool: &str) -> bool {
        let may_write = WRITERS.contains(&tool) || DELEGATES.contains(&tool);
        may_write && self.has(tool) && WRITERS.iter().any(|writer| self.has(writer))
    }

    /// Whether each trial has a server of its own, whose state ends with it.
    pub fn has_own_servers(&self) -> bool {
        !self.per_trial.is_empty()
    }

    /// Whether `tool` runs in a Python process that ends with the trial.
    pub fn is_python_tool(&self, tool: &str) -> bool {
        self.python_tool_names.iter().any(|name| name == tool)
    }

    pub async fn equip_trial(&self, trial: TrialPlace) -> Result<Equipment, HarnessError> {
        let own = AgentFolder(trial.folder);
        let workspace = trial.workspace.unwrap_or_else(|| own.workspace());
        let stored = self.nearest(AgentFolder::knowledge_file);
        let ingests = self.has("ingest_directory");
        if WRITERS.iter().chain(&READERS).any(|tool| self.has(tool)) && !own.0.exists() {
            let mut copies = vec![(self.nearest(AgentFolder::workspace), workspace.clone())];
            for suffix in ["db", "db-wal"].into_iter().filter(|_| ingests) {
                copies.push((
                    stored.with_extension(suffix),
                    own.knowledge_file().with_extension(suffix),
                ));
            }
            let made = own.0.clone();
            let copying = tokio::task::spawn_blocking(move || {
                fs_err::create_dir_all(made)?;
                copies.iter().try_for_each(|(from, to)| copy_tree(from, to))
            });
            copying
                .await
                .unwrap_or_else(|error| Err(error.into()))
                .map_err(HarnessError::Workspace)?;
        }
        self.equip(Place {
            workspace,
            knowledge_file: if ingests { own.knowledge_file() } else { stored },
            memory: trial.memory,
            plans: Arc::new(Plans::new("plan", Vec::new())),
            approver: None,
        })
        .await
    }

    fn has(&self, tool: &str) -> bool {
        self.builtins.iter().any(|name| name == tool)
    }

    /// Beside the suite, else in the working folder.
    fn nearest(&self, path_in: fn(&AgentFolder) -> PathBuf) -> PathBuf {
        let (beside, here) = (path_in(&self.folder), path_in(&AgentFolder(".".into())));
        if !beside.exists() && here.exists() { here } else { beside }
    }
}

/// Copies folders and plain files, never over what is there. Links inside are left out.
fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        fs_err::create_dir_all(to)?;
        for entry in fs_err::read_dir(from)? {
            let entry = entry?;
            if !entry.file_type()?.is_symlink() {
                copy_tree(&entry.path(), &to.join(entry.file_name()))?;
            }
        }
    } else if from.is_file() && !to.exists() {
        fs_err::create_dir_all(to.parent().unwrap_or(to))?;
        fs_err::copy(from, to)?;
    }
    Ok(())
}

/// `memory_search` over a trial's conversation, which is indexed only when it is searched.
#[derive(Default)]
pub struct TrialMemory(Mutex<Vec<Message>>);

impl TrialMemory {
    pub fn set(&self, conversation: &[Message]) {
        conversation.clone_into(&mut locked(&self.0));
    }

    fn index(&self) -> Result<MemorySearch, StoreError> {
        let store = ChatStore::in_memory()?;
        let chat = store.create(DEFAULT_NAMESPACE)?;
        locked(&self.0).iter().try_for_each(|message| store.append(&chat.id, message))?;
        Ok(MemorySearch::new(store, chat.id))
    }
}

#[async_trait]
impl ToolProvider for TrialMemory {
    async fn tools(&self) -> Result<Vec<Tool>, Fatal> {
        static TOOLS: tokio::sync::OnceCell<Vec<Tool>> = tokio::sync::OnceCell::const_new();
        TOOLS.get_or_try_init(|| async { Self::default().index()?.tools().await }).await.cloned()
    }

    async fn call(
        &self,
        name: &str,
        arguments: Value,
        caller: &Caller<'_>,
    ) -> Result<String, ToolError> {
        let search = self.index().map_err(|error| ToolError(error.to_string()))?;
        search.call(name, arguments, caller).await
    }
}
