use std::sync::Arc;

use runlines_agent::tools::MockTools;
use runlines_agent::{DEFAULT_MAX_STEPS, ToolProvider};
use runlines_core::suite::AgentSpec;
use runlines_llm::Client;

use super::KeyHasher;
use crate::event::{CallKey, Party};

/// A model in one of the roles, ready to be called.
pub(crate) struct Player {
    pub(crate) party: Party,
    pub(crate) model: String,
    pub(crate) instructions: String,
    pub(crate) voice: Voice,
    pub(crate) providers: Vec<Arc<dyn ToolProvider>>,
    pub(crate) max_steps: u32,
    /// Whether a reply from an earlier attempt may stand in for a call. It may not if the other
    /// side remembers the conversation.
    pub(crate) recalls: bool,
    /// Stands for the settings that shape its replies.
    pub(crate) settings: CallKey,
}

pub(crate) enum Voice {
    Live(Client),
    Fake,
    /// Only what another run recorded.
    Replayed,
}

impl Player {
    pub(crate) fn new(party: Party, spec: &AgentSpec, voice: Voice) -> Self {
        let mut providers: Vec<Arc<dyn ToolProvider>> = Vec::new();
        if !spec.mock_tools.is_empty() {
            providers.push(Arc::new(MockTools(spec.mock_tools.clone())));
        }
        let model = &spec.model;
        Self {
            party,
            model: model.model.clone(),
            instructions: spec.instructions(),
            voice,
            providers,
            max_steps: most_steps(spec),
            recalls: true,
            settings: KeyHasher::of(&(party, &model.model, &model.sampling, &model.extra_body)),
        }
    }
}

/// The most model calls in one turn.
pub(crate) fn most_steps(spec: &AgentSpec) -> u32 {
    if spec.tools.is_empty() && spec.mcp_servers.is_empty() && spec.mock_tools.is_empty() {
        return 1;
    }
    spec.max_steps.unwrap_or(DEFAULT_MAX_STEPS)
}
