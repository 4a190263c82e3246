use runlines_core::env::Env;
use runlines_core::suite::AgentSpec;
use runlines_harness::{AgentFolder, DUMMY, Harness, Listener, ModelChoice, Settings};

use crate::{Failure, Frontend};

pub struct AgentRequest {
    pub model: ModelChoice,
    pub agent: AgentSpec,
    /// Python files or `module:object`
    pub plugins: Vec<String>,
    /// Whether someone will answer requests for approval
    pub asks: bool,
    /// Summarise old messages in requests with more tokens than this; 0 never does
    pub compact_above: usize,
}

/// The working folder and its variables, `.env` included.
pub fn working_folder() -> Result<(AgentFolder, Env), Failure> {
    let dir = std::env::current_dir()?;
    let env = runlines_suite::environment(&dir)?;
    Ok((AgentFolder(dir), env))
}

/// The agent of the working folder, with its tools and plugins started.
pub async fn open_agent(
    request: AgentRequest,
    listener: Listener,
    ui: &dyn Frontend,
) -> Result<Harness, Failure> {
    let AgentRequest { model, agent, plugins, asks, compact_above } = request;
    let (folder, env) = working_folder()?;
    let chose_dummy = model.model.as_deref() == Some(DUMMY) || model.provider.is_some();
    let settings = Settings { folder, model, agent, asks, compact_above };
    let harness = Harness::open(settings, &env, listener).await?;
    for source in plugins {
        harness.plugins().load(runlines_plugins::Source::Python(source)).await?;
    }
    harness.warnings().iter().for_each(|warning| ui.warn(warning));
    harness
        .plugins()
        .list()
        .iter()
        .flat_map(|plugin| &plugin.warnings)
        .for_each(|warning| ui.warn(warning));
    if harness.model() == DUMMY && !chose_dummy {
        ui.note("The dummy model only repeats what it is told. Choose a real one with --model.");
    }
    Ok(harness)
}
