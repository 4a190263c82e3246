//! Who the simulated users are, and which of them play a scenario.

use std::collections::HashSet;

use runlines_core::suite::{Behaviour, Persona};
use schemars::JsonSchema;
use serde::Deserialize;

use super::layout::PersonaSections;
use super::vars;
use crate::error::{Result, choice_hint};
use crate::yaml::{Kind, Node, keys_of};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct PersonaKeys {
    /// The first half of its cases' ids.
    id: String,
    /// Who the user is, in a few words.
    name: Option<String>,
    /// The user's situation.
    description: String,
    /// How the user behaves.
    custom_instructions: String,
    /// The language that the user writes in, such as German.
    language: String,
    /// Ready-made ways to behave, beside `custom_instructions`.
    behaviours: Vec<Behaviour>,
    /// The same as `behaviours`.
    behaviors: Vec<Behaviour>,
}

/// With the scenario's `vars` filled in, and its node.
pub(super) fn filled_persona(persona: &Node, scenario: &Node) -> Result<(Persona, Node)> {
    let mut node = persona.clone();
    node.remove("scenarios");
    if let Some(vars) = scenario.get("vars") {
        node = node.over(&Node::map([("vars", vars.clone())], vars.at));
        vars::fill(&mut node)?;
    }
    let PersonaKeys { id, name, description, custom_instructions, language, behaviours, behaviors } =
        node.part()?;
    let persona = Persona {
        name: name.unwrap_or_else(|| id.clone()),
        id,
        description,
        instructions: custom_instructions,
        language,
        behaviours: [behaviours, behaviors].concat(),
    };
    Ok((persona, node))
}

/// Refuses unknown keys, an id that is used twice, and a persona that plays nothing.
pub(super) fn check_all(root: &Node) -> Result<()> {
    let (mut ids, mut named) = (HashSet::new(), HashSet::new());
    for persona in root.items_of("personas") {
        persona.only(&[keys_of::<PersonaKeys>(), keys_of::<PersonaSections>()])?;
        if let Some(id) = ids.replace(persona.required("id")?) {
            return Err(persona.at_key("id").problem(format!("two personas have the id `{id}`")));
        }
    }
    for scenario in root.items_of("scenarios") {
        for persona in players_of(scenario, root)? {
            named.insert(persona.required("id")?);
        }
    }
    for persona in root.items_of("personas") {
        if persona.items_of("scenarios").is_empty() && !named.contains(&persona.required("id")?) {
            let problem = persona.at.problem("this persona has no `scenarios`");
            return Err(problem.hint("give it some, or name it under a scenario's `personas`"));
        }
    }
    Ok(())
}

/// The personas that a top-level scenario names, in the order of the file. `all` names every one.
pub(super) fn players_of<'a>(scenario: &Node, root: &'a Node) -> Result<Vec<&'a Node>> {
    let named: Vec<String> = scenario.read_key("personas")?;
    let id_of = |persona: &'a Node| persona.get("id").and_then(Node::text).unwrap_or_default();
    let ids = Vec::from_iter(root.items_of("personas").iter().map(id_of));
    let is_all = named == ["all"] && !ids.is_empty() && !ids.contains(&"all");
    if let Some(unknown) = named.iter().find(|name| !is_all && !ids.contains(&name.as_str())) {
        let problem =
            scenario.at_key("personas").problem(format!("there is no persona `{unknown}`"));
        let hint = if ids.is_empty() {
            "add `personas` at the top level".into()
        } else {
            choice_hint(unknown, &ids)
        };
        return Err(problem.hint(hint));
    }
    let plays = |persona: &&'a Node| is_all || named.iter().any(|name| name == id_of(persona));
    Ok(root.items_of("personas").iter().filter(plays).collect())
}

/// What the user of `scenario` knows, as sentences. `None` if neither it nor its persona says.
pub(super) fn facts_of(scenario: &Node, persona: Option<&Node>) -> Option<Vec<String>> {
    let written = persona.into_iter().chain([scenario]).filter_map(|node| node.get("knows"));
    written.map(facts).reduce(|all, more| [all, more].concat())
}

fn facts(node: &Node) -> Vec<String> {
    let named = node.entries().iter().filter_map(|(name, value)| {
        let values = Some(facts(value)).filter(|values| !values.is_empty())?;
        Some(format!("{}: {}", name.name().replace('_', " "), values.join(", ")))
    });
    match &node.kind {
        Kind::Null => Vec::new(),
        Kind::Scalar { text, .. } => vec![text.to_string()],
        Kind::List(items) => items.iter().flat_map(facts).collect(),
        Kind::Map(_) => named.collect(),
    }
}
