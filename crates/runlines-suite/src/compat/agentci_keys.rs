//! AgentCI's habits in a file of the native format.

use runlines_core::suite::{AgentSpec, DefaultModels, ModelSpec, Suite};

use crate::error::Result;
use crate::load::Loader;
use crate::yaml::Node;

/// Without `.yaml`, in the order in which they are looked for.
pub(crate) const SUITE_NAMES: [&str; 4] = ["agentci_spec", "ciagent_spec", "agentci", "ciagent"];

/// AgentCI's `calibrate` writes `max_tool_calls` under `cost`.
pub(crate) fn drop_misplaced_limit(loader: &mut Loader<'_>, node: &mut Node) {
    if node.get("cost").is_some_and(|cost| cost.has("max_tool_calls"))
        && let Some(limit) = node.get_mut("cost").and_then(|cost| cost.remove("max_tool_calls"))
    {
        loader.warn(
            limit
                .at
                .problem("`max_tool_calls` has no effect under `cost`")
                .hint("move it under `path`"),
        );
    }
}

pub(crate) fn in_agentci_terms(mut agent: AgentSpec) -> AgentSpec {
    agent.model = renamed(&agent.model, &agent.model.model);
    agent
}

/// The same settings for another model. As in AgentCI, a bare `claude…` is Anthropic's.
pub(crate) fn renamed(settings: &ModelSpec, name: &str) -> ModelSpec {
    let has_address = settings.base_url.is_some() || settings.base_url_env.is_some();
    let provider = if name.starts_with("claude") && !has_address { "anthropic:" } else { "" };
    ModelSpec { model: format!("{provider}{name}"), ..settings.clone() }
}

/// An AgentCI spec needs to name no model: the key that is set decides.
pub(crate) fn assign_default_models(
    loader: &Loader<'_>,
    suite: &mut Suite,
    (simulated, judged): (bool, bool),
    has_ensemble: bool,
) -> Result<()> {
    let env = loader.environment()?;
    let DefaultModels { large, small, .. } =
        DefaultModels::with_key(&env).unwrap_or(DefaultModels::ANTHROPIC);
    for (role, needed, name) in
        [(&mut suite.tester, simulated, small), (&mut suite.grader, judged, large)]
    {
        if needed && role.as_ref().is_none_or(|agent| agent.model.model.is_empty()) {
            let mut agent = role.take().unwrap_or_default();
            agent.model.model = name.into();
            *role = Some(in_agentci_terms(agent));
        }
    }
    let wants_voters =
        has_ensemble && suite.ensemble.is_empty() && loader.options.grader_model.is_none();
    if let Some(grader) = suite.grader.as_ref().filter(|_| wants_voters) {
        let openai = DefaultModels::OPENAI;
        let small = if env.get(openai.key_variable).is_some() { openai.small } else { small };
        suite.ensemble = [large, small, small].map(|name| renamed(&grader.model, name)).into();
    }
    Ok(())
}
