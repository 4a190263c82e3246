//! AgentCI's first format, `tests:`. Every assertion in it is a hard rule.

use std::path::PathBuf;

use runlines_core::checks::{
    AnswerRule, ArgumentRule, Checks, CostRules, PathRules, Rubric, ToolArguments, WhichCall,
};
use runlines_core::suite::{Case, RunnerTarget, Suite, Target, bounded};
use serde::Deserialize;
use serde_json::Value;

use crate::error::Result;
use crate::files::resolve_here;
use crate::load::Loader;
use crate::native::import_path;
use crate::read_yaml;
use crate::yaml::{Node, keys_of};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Budgets {
    #[serde(deserialize_with = "bounded::not_negative")]
    max_cost_usd: Option<f64>,
    #[serde(deserialize_with = "bounded::not_negative")]
    max_duration_ms: Option<f64>,
    max_steps: Option<u64>,
    max_tool_calls: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Assertion {
    ToolCalled,
    ToolNotCalled,
    ToolCallCount,
    ArgEquals,
    ArgContains,
    CostUnder,
    StepsUnder,
    OutputContains,
    OutputNotContains,
    LlmJudge,
    HandoffTarget,
    HandoffTargetsAvailable,
    HandoffCount,
}

pub(crate) fn legacy_suite(loader: &mut Loader<'_>, root: &Node) -> Result<Suite> {
    let prefixed = [("default_max_cost_usd", "max_cost_usd"), ("default_max_steps", "max_steps")];
    root.only(&[
        &["name", "agent", "framework", "mocks", "defaults", "tests", "version"],
        &prefixed.map(|(key, _)| key),
    ])?;
    loader.warn_unused(root, "framework");
    root.read_key::<Budgets>("defaults")?;
    let defaults = Node::map(
        prefixed.iter().filter_map(|(key, name)| Some((*name, root.get(key)?.clone()))),
        root.at,
    );
    let defaults = root.get("defaults").map_or(defaults.clone(), |written| written.over(&defaults));
    for test in root.items_of("tests") {
        let case = case(loader, &test.over(&defaults))?;
        loader.cases.add(case, test.at)?;
    }
    let mut suite = loader.blank_suite();
    suite.name = root.read_key::<Option<String>>("name")?.unwrap_or(suite.name);
    suite.baseline_dir = resolve_here("golden");
    if root.has("agent") {
        let (runner, mocks) = (Some(import_path(root, "agent")?), mocks(loader, root)?);
        suite.target = Target::Runner(RunnerTarget {
            runner,
            mocks,
            capture: true,
            ..RunnerTarget::default()
        });
    }
    Ok(suite)
}

/// AgentCI looked in the working folder, so a file that is only there is found too.
fn locate(loader: &Loader<'_>, written: &str) -> PathBuf {
    let beside = loader.path(written);
    Some(resolve_here(written)).filter(|here| here.exists() && !beside.exists()).unwrap_or(beside)
}

fn mocks(loader: &mut Loader<'_>, root: &Node) -> Result<Option<Value>> {
    let Some(written) = root.read_key::<Option<String>>("mocks")? else { return Ok(None) };
    let (path, at) = (locate(loader, &written), root.at_key("mocks"));
    if !path.exists() {
        loader.warn(at.problem(format!(
            "{} does not exist, so the agent gets an empty set of mock tools",
            path.display()
        )));
        return Ok(Some(Value::Object(Default::default())));
    }
    read_yaml(&path).map(Some).map_err(|error| at.problem(error.to_string()))
}

fn case(loader: &Loader<'_>, test: &Node) -> Result<Case> {
    test.only(&[
        &["name", "description", "input", "tags", "golden_trace", "assertions"],
        keys_of::<Budgets>(),
    ])?;
    let input = match test.get("input") {
        Some(input) if input.text().is_none() => input.read::<Value>()?.to_string(),
        _ => test.read_key("input")?,
    };
    let budgets: Budgets = test.part()?;
    let path =
        PathRules { max_tool_calls: budgets.max_tool_calls, hard: true, ..PathRules::default() };
    let cost = CostRules {
        max_cost_usd: budgets.max_cost_usd,
        max_latency_ms: budgets.max_duration_ms,
        max_llm_calls: budgets.max_steps,
        hard: true,
        ..CostRules::default()
    };
    let mut checks =
        Checks { path: Some(path.into()), cost: Some(cost.into()), ..Checks::default() };
    test.items_of("assertions").iter().try_for_each(|assertion| lower(assertion, &mut checks))?;
    Ok(Case {
        description: test.read_key("description")?,
        tags: test.read_key("tags")?,
        golden_trace: test
            .read_key::<Option<String>>("golden_trace")?
            .map(|file| locate(loader, &file)),
        checks,
        ..Loader::query_case(Some(test.required("name")?), input)
    })
}

fn lower(node: &Node, checks: &mut Checks) -> Result<()> {
    node.only(&[&["type", "tool", "field", "value", "threshold"]])?;
    let (path, cost) = (checks.path.get_or_insert_default(), checks.cost.get_or_insert_default());
    let mut answer = |rule| checks.correctness.get_or_insert_default().answer_rules.push(rule);
    let first_call = |rule| {
        let args = [(node.required("field")?, rule)].into();
        Ok(ToolArguments { tool: node.required("tool")?, args, call: WhichCall::First })
    };
    match node.read_required("type")? {
        Assertion::ToolCalled => {
            path.expected_tools.get_or_insert_default().push(node.required("tool")?)
        }
        Assertion::ToolNotCalled => path.forbidden_tools.push(node.required("tool")?),
        Assertion::ToolCallCount => {
            _ = path.tool_call_counts.insert(node.required("tool")?, node.read_required("value")?)
        }
        Assertion::ArgEquals => path.tool_args.push(first_call(ArgumentRule {
            equals: node.read_required("value")?,
            ..Default::default()
        })?),
        Assertion::ArgContains => path.tool_args.push(first_call(ArgumentRule {
            contains: Some(node.required("value")?),
            ..Default::default()
        })?),
        Assertion::CostUnder => {
            let most: f64 = node.read_required("threshold")?;
            cost.max_cost_usd = Some(cost.max_cost_usd.map_or(most, |other| other.min(most)));
        }
        Assertion::StepsUnder => {
            let most: u64 = node.read_required("threshold")?;
            cost.max_llm_calls = Some(cost.max_llm_calls.map_or(most, |other| other.min(most)));
        }
        Assertion::OutputContains => {
            answer(AnswerRule { contains: vec![node.required("value")?], ..Default::default() })
        }
        Assertion::OutputNotContains => {
            answer(AnswerRule { not_contains: vec![node.required("value")?], ..Default::default() })
        }
        Assertion::LlmJudge => checks
            .correctness
            .get_or_insert_default()
            .llm_judge
            .push(Rubric::new(node.required("value")?)),
        Assertion::HandoffTarget => path.final_handoff = Some(node.required("value")?),
        Assertion::HandoffTargetsAvailable => {
            path.handoff_targets = Some(node.read_required("value")?)
        }
        Assertion::HandoffCount => {
            path.handoff_count = Some(node.read_required(if node.has("threshold") {
                "threshold"
            } else {
                "value"
            })?);
        }
    }
    Ok(())
}
