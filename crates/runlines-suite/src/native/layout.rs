//! Which groups of keys make up each section of the file. The loader takes the names of the
//! sections from here and reads their nodes itself; the schema takes all of it.
#![expect(dead_code, reason = "the fields are there for their names, types and descriptions")]

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use runlines_core::checks::Checks;
use runlines_core::suite::TargetBlocks;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::agent::{McpKeys, ModelKeys, ToolKeys};
use super::judges::{EnsembleKeys, ObserverKeys};
use super::personas::PersonaKeys;
use super::queries::{CaseKeys, QueryKeys};
use super::root::{EvolutionKeys, ImproveKeys, RootKeys, RunKeys};
use super::rules::RuleKeys;
use super::scenarios::{ScenarioKeys, ScriptedTurn};
use super::target::{RunnerKeys, TargetKeys};

pub(crate) type SuiteFile = And<RootKeys, And<RunnerKeys, RootSections>>;
type Agent = And<ModelKeys, And<ToolKeys, AgentSections>>;
type AnyTarget = And<TargetKeys, And<TargetBlocks, And<RunnerKeys, Agent>>>;
type AnyCase = And<CaseKeys, And<Checks, CaseSections>>;
type Scenario = And<ScenarioKeys, And<ScenarioSections, AnyCase>>;

#[derive(JsonSchema)]
pub(crate) struct And<A, B> {
    #[serde(flatten)]
    first: A,
    #[serde(flatten)]
    second: B,
}

/// An optional key that contains a `T`.
struct Section<T>(PhantomData<T>);

impl<T> Default for Section<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<'de, T> Deserialize<'de> for Section<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self::default())
    }
}

impl<T: JsonSchema> JsonSchema for Section<T> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<T>().into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct RootSections {
    /// The agent under test.
    target: Section<AnyTarget>,
    /// Named versions of the target, each with keys of `target`, for `run --variants`.
    variants: Section<Variants>,
    /// The model that plays the user.
    tester: Section<Agent>,
    /// The model that stops a conversation.
    observer: Section<And<ModelKeys, ObserverKeys>>,
    /// The model that rules on criteria and scores rubrics.
    grader: Section<ModelKeys>,
    /// Simulated users, each with its scenarios. `max_turns` counts messages here.
    personas: Section<Vec<And<PersonaKeys, PersonaSections>>>,
    /// Cases of one message each, or a CSV or JSONL file of them.
    queries: Section<Queries>,
    /// Conversations that several personas play, or none. `max_turns` counts exchanges here.
    scenarios: Section<Vec<Scenario>>,
    /// What every query and scenario inherits.
    defaults: Section<AnyCase>,
    /// A text file that every judge reads. The target never gets it.
    policy: Section<String>,
    /// Prohibitions that are checked in every conversation.
    rules: Section<Vec<And<RuleKeys, Checks>>>,
    /// Repeats, pace, budgets and the gate.
    run: Section<RunKeys>,
    /// AgentCI's name for `grader`, and the place for an ensemble.
    judge_config: Section<And<ModelKeys, JudgeSections>>,
    /// AgentCI's name for `tester`.
    persona_config: Section<ModelKeys>,
    /// Settings of `runlines improve`.
    improve: Section<ImproveKeys>,
    /// Settings of `--evolve-tester-agent`.
    #[serde(rename = "tester-evolution")]
    tester_evolution_hyphenated: Section<EvolutionKeys>,
    /// The same as `tester-evolution`.
    tester_evolution: Section<EvolutionKeys>,
    /// Accepted from AgentCI. Every trial is kept anyway.
    staging: Section<Value>,
}

#[derive(JsonSchema)]
struct Variants {
    /// Each is crossed with each of `prompts`.
    models: Option<Vec<String>>,
    /// Files that contain a prompt.
    prompts: Option<Vec<String>>,
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum Facts {
    Named(BTreeMap<String, Value>),
    Listed(Vec<Value>),
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum Queries {
    File(String),
    List(Vec<And<QueryKeys, AnyCase>>),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct AgentSections {
    /// MCP servers whose tools the model may call.
    mcp_servers: Section<Vec<McpKeys>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct JudgeSections {
    /// Several models that vote on each rubric.
    ensemble: Section<EnsembleKeys>,
    /// Has no effect.
    structured_output: Section<Value>,
    /// Has no effect: each rubric has its own.
    threshold: Section<Value>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct PersonaSections {
    /// Private facts that it has in every scenario.
    knows: Section<Facts>,
    /// What this persona sets out to do.
    scenarios: Section<Vec<Scenario>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct CaseSections {
    /// Values for `{{ name }}` in this case's texts and checks.
    vars: Section<BTreeMap<String, Value>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ScenarioSections {
    /// The user's messages, word for word.
    turns: Section<Vec<ScriptedTurn>>,
    /// The personas that each play it, by id, or `all`. For a scenario at the top level.
    personas: Section<Vec<String>>,
    /// Private facts, which the user gives when asked. It may then make up no id, email or number.
    knows: Section<Facts>,
    /// Checks on each reply.
    per_turn: Section<Checks>,
    /// Checks on the whole conversation.
    outcome: Section<Checks>,
}
