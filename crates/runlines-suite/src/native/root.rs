//! The top level of the file.

use runlines_core::suite::{OtlpSettings, RunSettings, Suite, TesterEvolution, bounded};
use schemars::JsonSchema;
use serde::Deserialize;

use super::layout::RootSections;
use super::target::RunnerKeys;
use super::{judges, queries, rules, scenarios, target, variants};
use crate::error::Result;
use crate::files::resolve_here;
use crate::load::Loader;
use crate::yaml::{Node, keys_of};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct RootKeys {
    /// The format's version: 1.
    version: Option<f64>,
    /// The suite's name in reports. The file's name by default.
    name: Option<String>,
    /// AgentCI's name for `name`.
    agent: Option<String>,
    /// Where baselines are kept. `golden` by default.
    baseline_dir: Option<String>,
    /// The least share of each case's trials that must pass. One broken prohibition still fails.
    #[serde(deserialize_with = "bounded::share")]
    min_pass_rate: Option<f64>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct RunKeys {
    /// Trials of every case. 1 by default.
    #[serde(deserialize_with = "bounded::count")]
    count: Option<u32>,
    /// Trials at once. 4 by default, or 1 where trials could share state.
    #[serde(deserialize_with = "bounded::count")]
    parallelism: Option<u32>,
    /// Where run folders go. `runs` by default.
    output_dir: Option<String>,
    /// How long one turn may take. 90 by default.
    #[serde(deserialize_with = "bounded::seconds")]
    per_turn_timeout_seconds: Option<f64>,
    /// How often a failed call is tried again. 2 by default.
    max_retries_per_turn: Option<u32>,
    /// The run stops at this many US dollars.
    #[serde(deserialize_with = "bounded::not_negative")]
    max_cost: Option<f64>,
    /// The run stops at this many model calls.
    max_calls: Option<u64>,
    /// A warning fails its trial.
    fail_on_warn: bool,
    /// A case that both passes and fails fails the run.
    fail_on_flaky: bool,
    /// The least share of each case's trials that must pass. One broken prohibition still fails.
    #[serde(deserialize_with = "bounded::share")]
    min_pass_rate: Option<f64>,
    /// How much pass rate a cheaper variant may lose and still be chosen. 0.05 by default.
    #[serde(deserialize_with = "bounded::share")]
    margin: Option<f64>,
    /// Regular expressions for text that may differ between a request and its recording.
    replay_ignore: Vec<runlines_core::checks::Pattern>,
    /// Take the target's OpenTelemetry spans as its trace.
    otlp: bool,
    /// The loopback port for spans: any for a runner or a command, otherwise 4318.
    otlp_port: Option<u16>,
    /// The longest wait for a turn's spans. 6 by default.
    #[serde(deserialize_with = "bounded::seconds")]
    otlp_wait_seconds: Option<f64>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ImproveKeys {
    /// Where suggestions go. `improvements` by default.
    output_dir: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct EvolutionKeys {
    /// The coding agent that `harnessctl` starts.
    agent: String,
    /// Where its prompt and result go. `tester-evolution` by default.
    output_dir: Option<String>,
    /// The name of its job.
    name: Option<String>,
    /// The most that it may spend, in US dollars.
    #[serde(deserialize_with = "bounded::positive")]
    budget: Option<f64>,
    /// Ask it to stream its output.
    stream: bool,
    /// Added to its prompt.
    extra_instructions: String,
}

pub(crate) fn suite(loader: &mut Loader<'_>, root: &Node) -> Result<Suite> {
    check_version(root)?;
    root.only(&[keys_of::<RootSections>(), keys_of::<RootKeys>(), keys_of::<RunnerKeys>()])?;
    let keys: RootKeys = root.part()?;
    let blank = loader.blank_suite();
    let baseline_dir = keys.baseline_dir.as_deref().unwrap_or("golden");
    let improve: ImproveKeys = root.read_key("improve")?;
    let own = target::node_of(root);
    let leaves_model_to_variants =
        root.has("variants") && target::is_model(&own)? && !own.has("model");
    let target = (!leaves_model_to_variants).then(|| target::read(loader, &own)).transpose()?;
    let variants = variants::read_all(loader, root, &own)?;
    let target = target.or(variants.first().map(|first| first.target.clone())).unwrap_or_default();
    let mut suite = Suite {
        // AgentCI starts this one path at the working folder.
        baseline_dir: if keys.agent.is_some() {
            resolve_here(baseline_dir)
        } else {
            loader.path(baseline_dir)
        },
        name: keys.name.or(keys.agent).unwrap_or(blank.name),
        target,
        variants,
        run: settings(loader, root, keys.min_pass_rate)?,
        improve_dir: improve.output_dir.map_or(blank.improve_dir, |dir| loader.path(dir)),
        tester_evolution: evolution(loader, root)?,
        ..blank
    };
    judges::read(loader, root, &mut suite)?;
    refuse_redact_patterns(root)?;
    suite.policy = rules::policy(loader, root)?;
    rules::read_all(loader, root)?;
    let defaults = queries::defaults(loader, root)?;
    scenarios::read_all(loader, root, &defaults)?;
    queries::read_all(loader, root, &defaults)?;
    if loader.options.defaults_as_case {
        queries::read_defaults(loader, defaults)?;
    }
    Ok(suite)
}

/// Comes first, since a newer file is likely to have unknown keys too.
fn check_version(root: &Node) -> Result<()> {
    match root.part::<RootKeys>()?.version {
        Some(version) if version >= 2.0 => {
            let message =
                format!("this file has version {version}, and this runlines reads version 1");
            Err(root.at_key("version").problem(message).hint("upgrade runlines"))
        }
        _ => Ok(()),
    }
}

/// A run would store the very text that they are there to keep out of files.
fn refuse_redact_patterns(root: &Node) -> Result<()> {
    let Some(staging) = root.get("staging").filter(|staging| staging.has("redact_patterns")) else {
        return Ok(());
    };
    if staging.read_key::<Vec<String>>("redact_patterns")?.is_empty() {
        return Ok(());
    }
    let problem =
        "runlines cannot apply `redact_patterns`, and would store the text that they match";
    let hint = "put each secret in a variable such as SHOP_TOKEN, which is always hidden, and remove this key";
    Err(staging.at_key("redact_patterns").problem(problem).hint(hint))
}

fn settings(loader: &Loader<'_>, root: &Node, min_pass_rate: Option<f64>) -> Result<RunSettings> {
    let (keys, usual) = (root.read_key::<RunKeys>("run")?, RunSettings::default());
    Ok(RunSettings {
        count: keys.count.unwrap_or(usual.count),
        parallelism: keys.parallelism.map_or(usual.parallelism, |trials| trials as usize),
        output_dir: loader.path(keys.output_dir.map_or(usual.output_dir, Into::into)),
        per_turn_timeout_seconds: keys
            .per_turn_timeout_seconds
            .unwrap_or(usual.per_turn_timeout_seconds),
        max_retries_per_turn: keys.max_retries_per_turn.unwrap_or(usual.max_retries_per_turn),
        max_cost_usd: keys.max_cost,
        max_calls: keys.max_calls,
        fail_on_warn: keys.fail_on_warn,
        fail_on_flaky: keys.fail_on_flaky,
        min_pass_rate: keys.min_pass_rate.or(min_pass_rate),
        margin: keys.margin,
        replay_ignore: keys.replay_ignore,
        otlp: (keys.otlp || keys.otlp_port.is_some()).then(|| OtlpSettings {
            port: keys.otlp_port,
            // An SDK sends a batch every five seconds unless it is told otherwise.
            wait_seconds: keys.otlp_wait_seconds.unwrap_or(6.0),
        }),
        ..RunSettings::default()
    })
}

fn evolution(loader: &Loader<'_>, root: &Node) -> Result<Option<TesterEvolution>> {
    let Some(node) = root.get("tester-evolution").or(root.get("tester_evolution")) else {
        return Ok(None);
    };
    let keys: EvolutionKeys = node.read()?;
    node.required("agent")?;
    Ok(Some(TesterEvolution {
        agent: keys.agent,
        output_dir: loader.path(keys.output_dir.as_deref().unwrap_or("tester-evolution")),
        name: keys.name,
        budget_usd: keys.budget,
        stream: keys.stream,
        extra_instructions: keys.extra_instructions,
    }))
}
