//! The supporting roles as the file gives them. One with no model keeps an empty name until
//! `assign_roles` decides.

use runlines_core::suite::Suite;
use schemars::JsonSchema;
use serde::Deserialize;

use super::agent::{self, ModelKeys};
use super::layout::JudgeSections;
use crate::compat::{in_agentci_terms, renamed};
use crate::error::Result;
use crate::load::Loader;
use crate::yaml::{Node, keys_of};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ObserverKeys {
    /// False turns the observer off.
    check_after_each_target_turn: Option<bool>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct EnsembleKeys {
    /// The models vote only when this is true.
    pub enabled: bool,
    /// The voters.
    models: Vec<String>,
    /// Has no effect.
    strategy: Option<String>,
}

pub(super) fn read(loader: &mut Loader<'_>, root: &Node, suite: &mut Suite) -> Result<()> {
    let model_keys = keys_of::<ModelKeys>();
    let mut role = |key, allowed: &[&[&str]]| {
        root.get(key).map(|node| agent::read(loader, node, allowed)).transpose()
    };
    let (tester, persona) =
        (role("tester", &agent::keys())?, role("persona_config", &[model_keys])?);
    let (grader, judge) = (
        role("grader", &[model_keys])?,
        role("judge_config", &[model_keys, keys_of::<JudgeSections>()])?,
    );
    suite.observer = role("observer", &[model_keys, keys_of::<ObserverKeys>()])?;
    for (ours, theirs) in [("tester", "persona_config"), ("grader", "judge_config")] {
        if root.has(ours)
            && root.get(theirs).is_some_and(|node| model_keys.iter().any(|key| node.has(key)))
        {
            return Err(root
                .at_key(theirs)
                .problem(format!("`{theirs}` and `{ours}` both set up the {ours}"))
                .hint("keep one"));
        }
    }
    suite.tester = tester.or(persona.map(in_agentci_terms));
    suite.grader = grader.or(judge.map(in_agentci_terms));
    if let Some((config, grader)) = root.get("judge_config").zip(suite.grader.as_ref()) {
        loader.warn_unused(config, "threshold");
        let keys = ensemble(root)?;
        if keys.strategy.is_some_and(|strategy| strategy != "majority_vote") {
            loader.warn_unused(config.get("ensemble").unwrap_or(config), "strategy");
        }
        if keys.enabled && keys.models.is_empty() && !root.has("agent") {
            return Err(config.at_key("ensemble").problem("the ensemble has no `models`"));
        }
        let voters = keys.models.iter().filter(|_| keys.enabled);
        suite.ensemble = voters.map(|name| renamed(&grader.model, name)).collect();
    }
    Ok(())
}

pub(super) fn ensemble(root: &Node) -> Result<EnsembleKeys> {
    root.get("judge_config")
        .map_or_else(|| Ok(EnsembleKeys::default()), |node| node.read_key("ensemble"))
}

pub(super) fn observer_is_off(root: &Node) -> Result<bool> {
    let keys = root.get("observer").map(Node::part::<ObserverKeys>).transpose()?;
    Ok(keys.is_some_and(|keys| keys.check_after_each_target_turn == Some(false)))
}
