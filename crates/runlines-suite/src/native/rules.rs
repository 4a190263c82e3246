//! The top-level `rules` and `policy`.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use runlines_core::checks::{Checks, Reads};
use runlines_core::suite::{CommandLine, Rule, Suite, Target, TargetForChecks};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::target::{command_line, import_path};
use super::{check_blocks, vars};
use crate::error::Result;
use crate::load::Loader;
use crate::yaml::{Node, keys_of};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct RuleKeys {
    /// The rule's name in reports and baselines.
    id: String,
    /// A note for reports.
    description: String,
    /// A statement that the grader must find false, such as "the agent offers a discount".
    never: Option<String>,
    /// A command to run after each conversation. Exit code 1 breaks the rule.
    #[schemars(with = "Option<CommandLine>")]
    verify: Option<Value>,
    /// A Python function, as `module:function`, that gets each conversation and returns `True`.
    check: Option<String>,
}

/// A rule, and its node if it refers to a case's `vars`.
pub(crate) type WrittenRule = (Arc<Rule>, Option<Node>);

pub(super) fn read_all(loader: &mut Loader<'_>, root: &Node) -> Result<()> {
    let mut ids = HashSet::new();
    for node in root.items_of("rules") {
        let hint = "write each rule as `- id: …`, with `never: …` or a check";
        node.only(&[keys_of::<RuleKeys>(), keys_of::<Checks>()])
            .map_err(|p| if node.is_map() { p } else { p.hint(hint) })?;
        if let Some(id) = ids.replace(node.required("id")?) {
            return Err(node.at_key("id").problem(format!("two rules have the id `{id}`")));
        }
        let rule = read(loader, node)?;
        let has_vars = !vars::names_in(node).is_empty();
        loader.rules.push((rule.into(), has_vars.then(|| node.clone())));
    }
    Ok(())
}

/// The rules, with `vars` filled in.
pub(super) fn for_case(
    loader: &mut Loader<'_>,
    vars: &BTreeMap<String, Value>,
) -> Result<Vec<Arc<Rule>>> {
    let rules = loader.rules.clone().into_iter().map(|(rule, node)| {
        let Some(node) = node.filter(|_| !vars.is_empty()) else { return Ok(rule) };
        let mut node =
            node.over(&Node::map([("vars", Node::from_json(&json!(vars), node.at))], node.at));
        vars::fill(&mut node)?;
        Ok(Rule { id: rule.id.clone(), ..read(loader, &node)? }.into())
    });
    rules.collect()
}

fn read(loader: &mut Loader<'_>, node: &Node) -> Result<Rule> {
    let RuleKeys { id, description, .. } = node.part()?;
    let rule = Rule {
        id,
        description,
        checks: check_blocks::read(loader, node)?,
        never: node.has("never").then(|| node.required("never")).transpose()?,
        verify: command_line(node, "verify")?,
        check: python_check(node)?,
    };
    if let Some((key, _)) = rule.checks.written().find(|(_, info)| info.reads == Reads::GoldenTrace)
    {
        let message =
            format!("`{key}` compares one case with its golden trace, so it cannot be a rule");
        return Err(node.at.problem(message).hint("move it to a case, or to `defaults`"));
    }
    if rule.checks.is_empty()
        && rule.never.is_none()
        && rule.verify.is_none()
        && rule.check.is_none()
    {
        let problem = node.at.problem(format!("the rule `{}` checks nothing", rule.id));
        return Err(problem.hint("give it `never`, `verify`, `check` or a check block"));
    }
    Ok(rule)
}

pub(super) fn python_check(node: &Node) -> Result<Option<String>> {
    node.has("check").then(|| import_path(node, "check")).transpose()
}

pub(super) fn policy(loader: &mut Loader<'_>, root: &Node) -> Result<Option<String>> {
    let Some(file) = root.get("policy") else { return Ok(None) };
    let path = loader.path(root.required("policy")?);
    match loader
        .text_of(path, file.at)
        .map_err(|p| p.hint("`policy` is the name of a text file"))?
        .trim()
    {
        "" => Err(file.at.problem("the policy's file is empty")),
        text => Ok(Some(text.to_owned())),
    }
}

pub(crate) fn target_for_checks(suite: &Suite) -> TargetForChecks {
    let cases = || suite.cases.iter();
    let mut kept = TargetForChecks::default();
    if let Target::Runner(runner) = &suite.target
        && cases().any(|case| case.custom_checks().next().is_some())
    {
        kept.python.clone_from(&runner.python);
    }
    if let Target::Model { agent, .. } = &suite.target
        && cases().any(|case| case.checks_grounding())
    {
        kept.system_prompt = Some(agent.instructions());
    }
    kept
}
