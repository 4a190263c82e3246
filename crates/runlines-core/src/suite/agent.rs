use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::ModelSpec;
use crate::ToolSpec;

/// A model with a prompt and tools: any role that runlines plays itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentSpec {
    pub model: ModelSpec,
    pub system_prompt: String,
    /// Where `system_prompt` was read from, if not from the suite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_file: Option<PathBuf>,
    pub skills: Vec<Skill>,
    /// Built-in tools by name, and Python tools by file or import path.
    pub tools: Vec<String>,
    pub mcp_servers: Vec<McpServer>,
    pub mock_tools: Vec<MockTool>,
    /// The risky tools that may run without being asked.
    pub approve: Vec<String>,
    /// The most model calls in one turn.
    pub max_steps: Option<u32>,
}

impl AgentSpec {
    pub fn of(model: ModelSpec) -> Self {
        Self { model, ..Self::default() }
    }

    /// The system prompt followed by the skills.
    pub fn instructions(&self) -> String {
        let skills = self.skills.iter().map(|skill| skill.text.trim());
        let sections = [self.system_prompt.trim()].into_iter().chain(skills);
        sections.filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skill {
    /// The `SKILL.md` that `text` was read from.
    pub file: PathBuf,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct McpServer {
    pub name: String,
    pub transport: McpTransport,
    /// Each trial gets a connection of its own.
    #[serde(default)]
    pub per_trial: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum McpTransport {
    Stdio {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
        cwd: Option<PathBuf>,
    },
    StreamableHttp {
        url: String,
        headers: BTreeMap<String, String>,
    },
    Sse {
        url: String,
        headers: BTreeMap<String, String>,
    },
}

/// A tool that answers from a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MockTool {
    pub spec: ToolSpec,
    /// The first whose `when` matches answers.
    pub replies: Vec<MockReply>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MockReply {
    /// Arguments that must be equal. Empty matches every call.
    pub when: Map<String, Value>,
    pub reply: Value,
    pub is_error: bool,
}
