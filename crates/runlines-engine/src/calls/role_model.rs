use std::collections::BTreeSet;

use runlines_agent::{DEFAULT_MAX_STEPS, Fatal};
use runlines_core::checks::ToolNames;
use runlines_core::suite::{AgentSpec, CaseId, Suite};
use runlines_harness::{AgentFolder, Toolkit};
use runlines_llm::Client;

use super::key::KeyHasher;
use super::provider_keys::without_provider_keys;
use crate::PrepareError;
use crate::event::{CallKey, Party};
use crate::prepared::Preparation;

/// A model in one of the roles, ready to be called.
pub(crate) struct RoleModel {
    pub(crate) party: Party,
    pub(crate) model: String,
    pub(crate) instructions: String,
    pub(crate) reply_source: ReplySource,
    pub(crate) has_tools: bool,
    /// `None` if it has no tools, or is a fake model, which would call none.
    pub(crate) toolkit: Option<Toolkit>,
    pub(crate) max_steps: u32,
    /// Whether a reply from an earlier attempt may stand in for a call. It may not if the other
    /// side remembers the conversation.
    pub(crate) recalls: bool,
    /// Stands for the settings that shape its replies.
    pub(crate) settings: CallKey,
}

pub(crate) enum ReplySource {
    Live(Client),
    Fake,
    /// Only what another run recorded.
    Replayed,
}

impl RoleModel {
    pub(crate) fn new(party: Party, spec: &AgentSpec, reply_source: ReplySource) -> Self {
        let model = &spec.model;
        Self {
            party,
            model: model.model.clone(),
            instructions: spec.instructions(),
            reply_source,
            has_tools: has_tools(spec),
            toolkit: None,
            max_steps: most_steps(spec),
            recalls: true,
            settings: KeyHasher::of(&(party, &model.model, &model.sampling, &model.extra_body)),
        }
    }

    /// Starts its plugins and shared MCP servers.
    pub(crate) async fn with_tools(
        mut self,
        preparation: &Preparation<'_>,
        spec: &AgentSpec,
    ) -> Result<Self, PrepareError> {
        if self.has_tools && !matches!(self.reply_source, ReplySource::Fake) {
            let env = match preparation.replays {
                true => without_provider_keys(preparation.env, preparation.suite),
                false => preparation.env.clone(),
            };
            let started =
                Toolkit::start_for_trials(spec, AgentFolder(preparation.suite.dir.clone()), &env)
                    .await;
            let toolkit = started.map_err(|error| PrepareError::new(self.party, error))?;
            if self.party == Party::Target {
                let checked = check_tool_names(preparation.suite, &toolkit).await;
                checked.map_err(|error| PrepareError::new(self.party, error))?;
            }
            self.toolkit = Some(toolkit);
        }
        if self.party == Party::Target && !matches!(self.reply_source, ReplySource::Fake) {
            let checked = check_changed_tools(preparation.suite, self.toolkit.as_ref()).await;
            checked.map_err(|error| PrepareError::new(self.party, error))?;
        }
        Ok(self)
    }
}

/// Refuses a prohibition that could never fire, since it nearly names one of the tools.
async fn check_tool_names(suite: &Suite, toolkit: &Toolkit) -> Result<(), Fatal> {
    let written = suite.cases.iter().flat_map(|case| case.prohibited_tools());
    let written: BTreeSet<_> = written.map(|(_, name)| name).collect();
    if written.is_empty() {
        return Ok(());
    }
    let mut names = toolkit.shared_tool_names().await?;
    let shared = ToolNames::offered(names.iter().map(String::as_str));
    if !written.iter().all(|name| shared.has(name)) {
        names.extend(toolkit.per_trial_tool_names().await?);
    }
    let tools = ToolNames::offered(names.iter().map(String::as_str));
    suite.misnamed_tool(&tools).map_or(Ok(()), |(_, why)| Err(why.into()))
}

/// Refuses a case whose `faults` or `mock_tools` name a tool that the target does not have.
async fn check_changed_tools(suite: &Suite, toolkit: Option<&Toolkit>) -> Result<(), Fatal> {
    let mut all = Vec::new();
    for case in &suite.cases {
        let mocked = case.mock_tools.iter().map(|mock| &mock.spec.name);
        let changed = case.faults.iter().map(|fault| &fault.tool).chain(mocked);
        all.extend(changed.map(|tool| (&case.id, tool)));
    }
    let Some(toolkit) = toolkit.filter(|_| !all.is_empty()) else {
        return refuse_unknown(&all, &[]);
    };
    let mut names = toolkit.shared_tool_names().await?;
    if all.iter().any(|(_, tool)| !names.contains(tool)) {
        names.extend(toolkit.per_trial_tool_names().await?);
    }
    refuse_unknown(&all, &names)
}

fn refuse_unknown(changed: &[(&CaseId, &String)], names: &[String]) -> Result<(), Fatal> {
    let Some((case, tool)) = changed.iter().find(|(_, tool)| !names.contains(tool)) else {
        return Ok(());
    };
    let known = if names.is_empty() { "none".into() } else { names.join(", ") };
    Err(format!(
        "there is no tool named `{tool}` for the case `{case}` to change; the tools are: {known}"
    )
    .into())
}

/// The most model calls in one turn.
pub(crate) fn most_steps(spec: &AgentSpec) -> u32 {
    if !has_tools(spec) {
        return 1;
    }
    spec.max_steps.unwrap_or(DEFAULT_MAX_STEPS)
}

fn has_tools(spec: &AgentSpec) -> bool {
    !(spec.tools.is_empty() && spec.mcp_servers.is_empty() && spec.mock_tools.is_empty())
}
