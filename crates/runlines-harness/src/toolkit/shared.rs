use std::path::PathBuf;
use std::sync::Arc;

use runlines_agent::delegation::Subagents;
use runlines_agent::guard::{Approver, Guard};
use runlines_agent::tools::{MockTools, Only};
use runlines_agent::workflow::Plans;
use runlines_agent::{Fatal, Hook, ToolProvider};
use runlines_core::env::Env;
use runlines_core::suite::{AgentSpec, McpServer};
use runlines_llm::Client;
use runlines_plugins::{Plugins, Source};
use runlines_tools::{Echo, Exec, Files, Knowledge, Web};

use super::names;
use crate::folder::embedder;
use crate::{AgentFolder, HarnessError};

/// What all the trials or chats of one agent share: its plugins, its MCP connections, and the
/// choice of tools.
pub struct Toolkit {
    pub(crate) folder: AgentFolder,
    pub(crate) plugins: Plugins,
    pub(super) builtins: Vec<String>,
    approved: Vec<String>,
    pub(super) per_trial: Vec<McpServer>,
    /// The Python tools that each trial imports afresh, and the names of what they offer.
    per_trial_python: Vec<String>,
    pub(super) python_tool_names: Vec<String>,
    mocks: Arc<MockTools>,
    web: Arc<Web>,
    embedder: Option<Client>,
    env: Env,
}

/// What one trial or chat has for itself.
pub(crate) struct Place {
    pub(crate) workspace: PathBuf,
    pub(crate) knowledge_file: PathBuf,
    pub(crate) memory: Arc<dyn ToolProvider>,
    pub(crate) plans: Arc<Plans>,
    pub(crate) approver: Option<Arc<dyn Approver>>,
}

/// The tools and hooks of one trial or chat. Dropping it ends the processes that were its own.
#[derive(Default)]
pub struct Equipment {
    pub providers: Vec<Arc<dyn ToolProvider>>,
    pub hooks: Vec<Arc<dyn Hook>>,
    own_plugins: Vec<Plugins>,
}

impl Toolkit {
    /// Imports the Python tools and connects to the shared MCP servers.
    pub async fn start(
        spec: &AgentSpec,
        folder: AgentFolder,
        env: &Env,
    ) -> Result<Self, HarnessError> {
        let (builtins, python) = names::sort_out(&spec.tools)?;
        names::check_approvals(&spec.approve)?;
        let (per_trial, shared): (Vec<_>, Vec<_>) =
            spec.mcp_servers.iter().cloned().partition(|server| server.per_trial);
        let sources =
            python.into_iter().map(Source::Python).chain(shared.into_iter().map(unprefixed));
        Ok(Self {
            embedder: if builtins.is_empty() { None } else { embedder(env)? },
            plugins: load_all(sources, &folder, env).await?,
            folder,
            builtins,
            approved: spec.approve.clone(),
            per_trial,
            per_trial_python: Vec::new(),
            python_tool_names: Vec::new(),
            mocks: Arc::new(MockTools(spec.mock_tools.clone())),
            web: Arc::new(Web::new(env)),
            env: env.clone(),
        })
    }

    /// The same, but each trial gets Python processes of its own, so that no state is shared.
    pub async fn start_for_trials(
        spec: &AgentSpec,
        folder: AgentFolder,
        env: &Env,
    ) -> Result<Self, Fatal> {
        let (builtins, python) = names::sort_out(&spec.tools)?;
        let imported = load_all(python.iter().cloned().map(Source::Python), &folder, env).await?;
        let tools = imported.tools().await;
        imported.close().await;
        Ok(Self {
            per_trial_python: python,
            python_tool_names: tools?.into_iter().map(|tool| tool.spec.name).collect(),
            ..Self::start(&AgentSpec { tools: builtins, ..spec.clone() }, folder, env).await?
        })
    }

    /// The names of the tools that are known without starting a trial's own servers.
    pub async fn shared_tool_names(&self) -> Result<Vec<String>, Fatal> {
        let tools = self.mocks.tools().await?.into_iter().chain(self.plugins.tools().await?);
        Ok(tools
            .map(|tool| tool.spec.name)
            .chain(self.builtins.iter().chain(&self.python_tool_names).cloned())
            .collect())
    }

    /// Starts the servers that each trial has for itself, to ask for their tools.
    pub async fn per_trial_tool_names(&self) -> Result<Vec<String>, Fatal> {
        let servers = self.per_trial.iter().cloned().map(unprefixed);
        let servers = load_all(servers, &self.folder, &self.env).await?;
        let tools = servers.tools().await;
        servers.close().await;
        Ok(tools?.into_iter().map(|tool| tool.spec.name).collect())
    }

    /// Lets the plugins and servers end by themselves.
    pub async fn close(&self) {
        self.plugins.close().await;
    }

    pub(crate) async fn equip(&self, place: Place) -> Result<Equipment, HarnessError> {
        let Place { workspace, knowledge_file, memory, plans, approver } = place;
        let own_servers = self.per_trial.iter().cloned().map(unprefixed);
        let own_servers = load_all(own_servers, &self.folder, &self.env).await?;
        let python = self.per_trial_python.iter().cloned().map(Source::Python);
        let python = load_all(python, &self.folder, &self.env).await?;
        let builtins: [Arc<dyn ToolProvider>; 8] = [
            Arc::new(Echo),
            Arc::new(Files::new(workspace.clone())),
            Arc::new(Exec::new(workspace.clone(), &self.env)),
            self.web.clone(),
            memory,
            Arc::new(
                Knowledge::new(knowledge_file, workspace, self.embedder.clone())
                    .with_secrets(self.env.secrets([])),
            ),
            Arc::new(Subagents),
            plans,
        ];
        // The user's own tools come first, and so replace built-in ones of the same name.
        let mut providers: Vec<Arc<dyn ToolProvider>> = vec![
            self.mocks.clone(),
            Arc::new(python.clone()),
            Arc::new(self.plugins.clone()),
            Arc::new(own_servers.clone()),
        ];
        if !self.builtins.is_empty() {
            providers.extend(Only::named(&builtins, &self.builtins));
        }
        // A plugin's veto comes first, so that nobody is asked about a call that will not run.
        let guard = Guard::new(&self.approved, approver).over(&self.builtins);
        let hooks: Vec<Arc<dyn Hook>> =
            vec![Arc::new(python.clone()), Arc::new(self.plugins.clone()), Arc::new(guard)];
        Ok(Equipment { providers, hooks, own_plugins: vec![python, own_servers] })
    }
}

impl Equipment {
    pub async fn close(&self) {
        for plugins in &self.own_plugins {
            plugins.close().await;
        }
    }
}

/// A suite's checks name tools as their server does.
fn unprefixed(server: McpServer) -> Source {
    Source::Mcp { server, prefix: false }
}

async fn load_all(
    sources: impl Iterator<Item = Source>,
    folder: &AgentFolder,
    env: &Env,
) -> Result<Plugins, HarnessError> {
    let plugins = Plugins::new(folder.0.clone(), env.clone());
    // One by one, so that tools are offered in the same order in every run.
    for source in sources.collect::<Vec<_>>() {
        plugins.load(source).await?;
    }
    Ok(plugins)
}
