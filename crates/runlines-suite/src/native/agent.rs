//! The keys of a role that runlines plays itself: a model, a prompt and tools.

use std::collections::{BTreeMap, HashSet};

use runlines_core::ToolSpec;
use runlines_core::suite::{
    AgentSpec, Api, McpServer, McpTransport, MockReply, MockTool, ModelSpec, Price, Sampling,
    Skill, bounded,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::credentials::refuse_literals;
use super::layout::AgentSections;
use crate::error::Result;
use crate::load::Loader;
use crate::yaml::{Node, keys_of};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ModelKeys {
    /// `provider:model`, a bare model name, or `fake:LABEL`.
    model: String,
    /// The role's instructions.
    system_prompt: String,
    /// The wire format, when it is not the provider's usual one.
    api: Option<Api>,
    /// The endpoint. It may contain `${NAME}`.
    base_url: Option<String>,
    /// The variable that contains the endpoint.
    base_url_env: Option<String>,
    /// The variable that contains the API key.
    api_key_env: Option<String>,
    /// Sent with every call. Values may contain `${NAME}`.
    headers: BTreeMap<String, String>,
    /// Ask for streamed replies.
    stream: bool,
    /// From 0 to 2.
    #[serde(deserialize_with = "bounded::temperature")]
    temperature: Option<f64>,
    /// From 0 to 1.
    #[serde(deserialize_with = "bounded::share")]
    top_p: Option<f64>,
    /// The longest reply.
    #[serde(deserialize_with = "bounded::positive")]
    max_tokens: Option<u32>,
    /// The sampling seed.
    seed: Option<i64>,
    /// Texts that end a reply.
    stop: Vec<String>,
    /// From -2 to 2.
    #[serde(deserialize_with = "bounded::penalty")]
    frequency_penalty: Option<f64>,
    /// From -2 to 2.
    #[serde(deserialize_with = "bounded::penalty")]
    presence_penalty: Option<f64>,
    /// Such as `low`, `medium` or `high`.
    reasoning_effort: Option<String>,
    /// Laid over every request body.
    extra_body: Map<String, Value>,
    /// US dollars per million tokens, in place of the built-in price.
    price: Option<Price>,
    /// The fastest pace of calls.
    #[serde(deserialize_with = "bounded::count")]
    requests_per_minute: Option<u32>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ToolKeys {
    /// Folders with a SKILL.md, which is added to the prompt.
    skills: Vec<String>,
    /// Built-in tools by name, and Python tools by file or import path.
    tools: Vec<String>,
    /// Tools that answer from a table.
    mock_tools: Vec<MockToolKeys>,
    /// The risky tools that may run without being asked.
    approve: Vec<String>,
    /// The most model calls in one turn.
    #[serde(deserialize_with = "bounded::count")]
    max_steps: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct MockToolKeys {
    pub(super) name: String,
    /// What the model is told about it.
    pub(super) description: Option<String>,
    /// A JSON Schema of its arguments.
    pub(super) parameters: Option<Map<String, Value>>,
    /// Its answer when none of `replies` applies.
    pub(super) reply: Option<Value>,
    /// The first whose `when` matches answers.
    pub(super) replies: Option<Vec<MockReplyKeys>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct MockReplyKeys {
    /// Arguments that must be equal.
    when: Map<String, Value>,
    /// The tool's result.
    reply: Option<Value>,
    /// The tool's error, in place of a result.
    error: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct McpKeys {
    /// The server's name in tool names and messages.
    name: String,
    /// `stdio` with a `command`, `streamable_http` with a `url`.
    transport: Option<Transport>,
    /// The program to start.
    command: String,
    /// Its arguments.
    args: Vec<String>,
    /// Its variables. Values may contain `${NAME}`.
    env: BTreeMap<String, String>,
    /// Its working folder.
    cwd: Option<String>,
    /// The server's address.
    url: String,
    /// Values may contain `${NAME}`.
    headers: BTreeMap<String, String>,
    /// Each trial gets a connection of its own.
    per_trial: bool,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Transport {
    Stdio,
    Sse,
    #[serde(alias = "streamable-http", alias = "http")]
    StreamableHttp,
}

/// Every key of a role with tools.
pub(super) fn keys() -> [&'static [&'static str]; 3] {
    [keys_of::<ModelKeys>(), keys_of::<ToolKeys>(), keys_of::<AgentSections>()]
}

/// Reads a role that may have the `allowed` keys. Its model's name is empty if none is given.
pub(super) fn read(loader: &mut Loader<'_>, node: &Node, allowed: &[&[&str]]) -> Result<AgentSpec> {
    if !node.items_of("middleware").is_empty() {
        let problem = node
            .at_key("middleware")
            .problem("`middleware` is LangChain's, and runlines cannot run it");
        return Err(problem.hint("use `max_steps`, `approve` or `mock_tools`; to keep the middleware, test your LangChain agent itself through `runner`"));
    }
    let mut node = node.clone();
    node.remove("middleware");
    node.only(allowed)?;
    refuse_literals(&node)?;
    let (model, tools) = (node.part::<ModelKeys>()?, node.part::<ToolKeys>()?);
    let prices = model
        .price
        .iter()
        .flat_map(|p| [Some(p.input), Some(p.output), p.cache_read, p.cache_write]);
    if prices.flatten().any(|price| price < 0.0) {
        return Err(node.at_key("price").problem("a price cannot be below 0"));
    }
    refuse_repeated_names(node.items_of("mock_tools"))?;
    refuse_repeated_names(node.items_of("mcp_servers"))?;
    let skills = tools.skills.iter().zip(node.items_of("skills"));
    let mock_tools = tools.mock_tools.into_iter().zip(node.items_of("mock_tools"));
    Ok(AgentSpec {
        skills: skills.map(|(folder, at)| skill(loader, folder, at)).collect::<Result<_>>()?,
        mcp_servers: node
            .items_of("mcp_servers")
            .iter()
            .map(|s| mcp_server(loader, s))
            .collect::<Result<_>>()?,
        mock_tools: mock_tools.map(|(keys, node)| mock_tool(keys, node)).collect::<Result<_>>()?,
        tools: tools.tools,
        approve: tools.approve,
        max_steps: tools.max_steps,
        ..model.into_agent()
    })
}

impl ModelKeys {
    fn into_agent(self) -> AgentSpec {
        let Self { temperature, top_p, max_tokens, seed, stop, reasoning_effort, .. } = self;
        let Self { frequency_penalty, presence_penalty, .. } = self;
        let model = ModelSpec {
            api: self.api,
            base_url: self.base_url,
            base_url_env: self.base_url_env,
            api_key_env: self.api_key_env,
            headers: self.headers,
            stream: self.stream,
            sampling: Sampling {
                temperature,
                top_p,
                max_tokens,
                seed,
                stop,
                frequency_penalty,
                presence_penalty,
                reasoning_effort,
            },
            extra_body: self.extra_body,
            price: self.price,
            requests_per_minute: self.requests_per_minute,
            ..ModelSpec::named(self.model.trim())
        };
        AgentSpec { system_prompt: self.system_prompt, ..AgentSpec::of(model) }
    }
}

pub(super) fn refuse_repeated_names(entries: &[Node]) -> Result<()> {
    let mut seen = HashSet::new();
    for entry in entries {
        let name = entry.required("name")?;
        if let Some(name) = seen.replace(name) {
            return Err(entry.at_key("name").problem(format!("the name `{name}` is used twice")));
        }
    }
    Ok(())
}

fn skill(loader: &mut Loader<'_>, written: &str, node: &Node) -> Result<Skill> {
    let path = loader.path(written);
    let file = if path.is_file() { path } else { path.join("SKILL.md") };
    let hint = "a skill is a folder with a SKILL.md, named from the suite's folder";
    let text = loader.text_of(file.clone(), node.at).map_err(|problem| problem.hint(hint))?;
    Ok(Skill { text: text.to_owned(), file })
}

fn mcp_server(loader: &Loader<'_>, node: &Node) -> Result<McpServer> {
    refuse_literals(node)?;
    let McpKeys { name, transport, command, args, env, cwd, url, headers, per_trial } =
        node.part()?;
    let usual = if node.has("url") { Transport::StreamableHttp } else { Transport::Stdio };
    let (needed, transport) = match transport.unwrap_or(usual) {
        Transport::Stdio => (
            "command",
            McpTransport::Stdio { command, args, env, cwd: cwd.map(|cwd| loader.path(cwd)) },
        ),
        Transport::Sse => ("url", McpTransport::Sse { url, headers }),
        Transport::StreamableHttp => ("url", McpTransport::StreamableHttp { url, headers }),
    };
    node.required(needed)?;
    Ok(McpServer { name, transport, per_trial })
}

pub(super) fn mock_tool(keys: MockToolKeys, node: &Node) -> Result<MockTool> {
    let listed = keys.replies.into_iter().flatten().zip(node.items_of("replies"));
    let listed = listed.map(|(keys, node)| match (keys.reply, keys.error) {
        (Some(reply), None) => Ok(MockReply { when: keys.when, reply, is_error: false }),
        (None, Some(error)) => {
            Ok(MockReply { when: keys.when, reply: error.into(), is_error: true })
        }
        _ => Err(node.at.problem("give either `reply` or `error`")),
    });
    let fallback = keys.reply.map(|reply| Ok(MockReply { reply, ..MockReply::default() }));
    let replies: Vec<_> = listed.chain(fallback).collect::<Result<_>>()?;
    if replies.is_empty() {
        return Err(node.at.problem("a mock tool needs `reply` or `replies`"));
    }
    let parameters =
        keys.parameters.map_or_else(|| json!({"type": "object", "properties": {}}), Value::Object);
    let description = keys.description.unwrap_or_default();
    Ok(MockTool { spec: ToolSpec { name: keys.name, description, parameters }, replies })
}
