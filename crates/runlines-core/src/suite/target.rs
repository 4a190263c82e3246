use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::target_facts::{
    BadSetting, ReplaySupport, SecretPlace, Sight, SpanDelivery, Spending, TargetFacts, Visibility,
};
use super::{AgentSpec, HttpTarget, Swap};

/// The agent under test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// The suite names none. It can be validated, mocked or used to judge stored conversations.
    #[default]
    Absent,
    Model {
        agent: Box<AgentSpec>,
        stateful: bool,
    },
    Runner(RunnerTarget),
    Command(CommandTarget),
    Http(Box<HttpTarget>),
    /// Answers made up from each case's own expectations.
    Mock,
}

/// The kinds of target whose settings are one block under `target`. A field's name is its key in
/// a suite, and the doc comments go into the schema and the reference.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TargetBlocks {
    /// Any HTTP API.
    http: Option<HttpTarget>,
}

impl TargetBlocks {
    /// The target of the block that is given. `stateful` is the key beside the block.
    pub fn resolved(self, stateful: Option<bool>) -> Result<Target, BadSetting> {
        let Self { http } = self;
        if let Some(http) = http {
            return http.resolved(stateful).map(|http| Target::Http(http.into()));
        }
        Ok(Target::Absent)
    }
}

impl Target {
    /// This is all that other code may assume of a kind of target that it does not name.
    pub fn facts(&self) -> TargetFacts<'_> {
        let without_agent = |name| TargetFacts {
            name,
            keeps_state: false,
            secret_places: Vec::new(),
            replay: ReplaySupport::Live,
            spending: Spending::ByCall,
            spans: SpanDelivery::Never,
            visibility: Visibility::of_tools(Sight::Seen, Sight::Seen),
            when_ready: None,
        };
        match self {
            Self::Absent => without_agent(""),
            Self::Mock => without_agent("a mock"),
            Self::Model { agent, stateful } => TargetFacts {
                name: &agent.model.model,
                keeps_state: *stateful,
                secret_places: vec![SecretPlace::Agent(agent)],
                replay: ReplaySupport::OwnCalls,
                spending: Spending::ByCall,
                spans: SpanDelivery::UsualPort,
                visibility: model_visibility(agent),
                when_ready: None,
            },
            Self::Runner(runner) => runner.facts(),
            Self::Command(command) => command.facts(),
            Self::Http(http) => http.facts(),
        }
    }

    pub fn keeps_state(&self) -> bool {
        self.facts().keeps_state
    }

    /// False for a function that gets only the last message.
    pub fn hears_earlier_turns(&self) -> bool {
        !matches!(
            self,
            Self::Runner(RunnerTarget { conversation_runner: None, stateful: false, .. })
        )
    }

    /// The prompt, tools and model of a target whose loop runlines runs.
    pub fn agent(&self) -> Option<&AgentSpec> {
        if let Self::Model { agent, .. } = self { Some(agent) } else { None }
    }

    pub fn agent_mut(&mut self) -> Option<&mut AgentSpec> {
        if let Self::Model { agent, .. } = self { Some(agent) } else { None }
    }

    /// Of a target whose model calls pass the capture proxy.
    pub fn swap(&self) -> Option<&Swap> {
        match self {
            Self::Runner(RunnerTarget { swap, capture: true, .. })
            | Self::Command(CommandTarget { swap, capture: true, .. }) => Some(swap),
            _ => None,
        }
    }

    pub fn swap_mut(&mut self) -> Option<&mut Swap> {
        match self {
            Self::Runner(RunnerTarget { swap, capture: true, .. })
            | Self::Command(CommandTarget { swap, capture: true, .. }) => Some(swap),
            _ => None,
        }
    }

    /// The model that runlines calls for it, or swaps in.
    pub fn model_name(&self) -> Option<&str> {
        self.agent().map(|agent| &*agent.model.model).or_else(|| self.swap()?.model.as_deref())
    }

    pub fn set_model(&mut self, name: &str) -> Result<(), &'static str> {
        if let Some(agent) = self.agent_mut() {
            agent.model.model = name.into();
            return Ok(());
        }
        let why =
            "this target's model cannot be changed, since its calls do not pass the capture proxy";
        self.swap_mut().map(|swap| swap.model = Some(name.into())).ok_or(why)
    }

    /// Whether its answers are made up, by `--mock` or a fake model.
    pub fn is_fake(&self) -> bool {
        *self == Self::Mock || self.agent().is_some_and(|agent| agent.model.is_fake())
    }
}

fn model_visibility(agent: &AgentSpec) -> Visibility {
    let has_none =
        agent.tools.is_empty() && agent.mock_tools.is_empty() && agent.mcp_servers.is_empty();
    let unseen = Sight::Unseen("an endpoint that is offered no tools may run its own out of sight");
    let cost = Sight::SeenIf("the endpoint gives token counts and the model has a price");
    Visibility::of_tools(if has_none { unseen } else { Sight::Seen }, cost)
}

/// Of a runner or a command.
fn process_visibility(capture: bool) -> Visibility {
    let condition = match capture {
        true => "its model calls pass the capture proxy, or it reports them itself",
        false => "it reports them itself",
    };
    Visibility::of_tools(Sight::SeenIf(condition), Sight::SeenIf(condition))
}

/// Python functions, each as `module:function`. At least one is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunnerTarget {
    /// Takes the user's last message. Preferred for a case of one line.
    pub runner: Option<String>,
    /// Takes the conversation as a list of `{role, content}`.
    pub conversation_runner: Option<String>,
    /// The interpreter, when it is not the active environment's.
    pub python: Option<String>,
    pub env: BTreeMap<String, String>,
    pub stateful: bool,
    /// Record its model calls through the loopback proxy.
    pub capture: bool,
    #[serde(skip_serializing_if = "crate::is_default")]
    pub swap: Swap,
    /// A legacy suite's `mocks` file (tool, scenario, response), for a function that takes `tools`
    /// or `toolkit`.
    pub mocks: Option<Value>,
}

impl RunnerTarget {
    fn facts(&self) -> TargetFacts<'_> {
        let functions: Vec<_> =
            self.runner.iter().chain(&self.conversation_runner).map(String::as_str).collect();
        TargetFacts {
            name: functions.first().copied().unwrap_or_default(),
            keeps_state: self.stateful,
            secret_places: vec![SecretPlace::Settings(&self.env)],
            replay: if self.capture { ReplaySupport::Captured } else { ReplaySupport::Live },
            spending: Spending::ByTurn,
            spans: SpanDelivery::AnnouncedPort,
            visibility: process_visibility(self.capture),
            when_ready: Some(format!("{} can be imported", functions.join(" and "))),
        }
    }
}

/// A program started for each trial, that speaks JSON lines on stdio.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandTarget {
    pub command: CommandLine,
    pub env: BTreeMap<String, String>,
    /// Record its model calls through the loopback proxy.
    pub capture: bool,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub swap: Swap,
}

impl CommandTarget {
    fn facts(&self) -> TargetFacts<'_> {
        let line = match &self.command {
            CommandLine::Shell(line) => line.clone(),
            CommandLine::Program(words) => words.join(" "),
        };
        TargetFacts {
            name: "a command",
            keeps_state: true,
            secret_places: vec![SecretPlace::Settings(&self.env)],
            replay: if self.capture { ReplaySupport::Captured } else { ReplaySupport::Live },
            spending: Spending::ByTurn,
            spans: SpanDelivery::AnnouncedPort,
            visibility: process_visibility(self.capture),
            when_ready: Some(format!("`{line}` (not started)")),
        }
    }
}

/// A line for the shell, or a program and its arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a command line, or a list of a program and its arguments")]
pub enum CommandLine {
    Shell(String),
    Program(Vec<String>),
}
