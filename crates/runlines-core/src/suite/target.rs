use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::AgentSpec;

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
    Http(HttpTarget),
    /// Answers made up from each case's own expectations.
    Mock,
}

impl Target {
    /// Whether it remembers a conversation itself, and so cannot be continued from a transcript.
    pub fn keeps_state(&self) -> bool {
        match self {
            Self::Model { stateful, .. } => *stateful,
            Self::Runner(runner) => runner.stateful,
            Self::Command(_) => true,
            Self::Http(http) => http.stateful,
            Self::Absent | Self::Mock => false,
        }
    }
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
    /// A legacy suite's `mocks` file (tool, scenario, response), for a function that takes `tools`
    /// or `toolkit`.
    pub mocks: Option<Value>,
}

/// A program started for each trial, that speaks JSON lines on stdio.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandTarget {
    pub command: CommandLine,
    pub env: BTreeMap<String, String>,
    /// Record its model calls through the loopback proxy.
    pub capture: bool,
}

/// A line for the shell, or a program and its arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a command line, or a list of a program and its arguments")]
pub enum CommandLine {
    Shell(String),
    Program(Vec<String>),
}

/// Any HTTP API. The URL, header values and strings in `body` may hold `{{ message }}`,
/// `{{ messages }}`, `{{ session_id }}` and `{{ vars.NAME }}`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HttpTarget {
    pub url: String,
    pub method: String,
    pub headers: BTreeMap<String, String>,
    pub body: Option<Value>,
    /// A dotted path to the answer in the JSON reply, or to its next piece in each SSE event.
    /// `None` takes the whole body, or each event's data, as text.
    pub reply: Option<String>,
    /// A dotted path to the session id that the server gives out, or `header:NAME`.
    pub session_id: Option<String>,
    /// A dotted path to the list of tool calls that the agent made.
    pub tool_calls: Option<String>,
    /// Set by the suite, or implied by the use of a session id.
    pub stateful: bool,
}
