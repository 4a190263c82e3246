//! The agent under test.

use std::collections::BTreeMap;

use runlines_core::suite::{CommandLine, CommandTarget, HttpTarget, RunnerTarget, Target};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::agent;
use super::credentials::{refuse_in_command, refuse_literals};
use crate::error::Result;
use crate::load::Loader;
use crate::yaml::{Node, keys_of};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct RunnerKeys {
    /// A Python function, as `module:function`, that takes the user's message.
    runner: Option<String>,
    /// A Python function that takes the conversation as a list of `{role, content}`.
    conversation_runner: Option<String>,
    /// Another name for `runner`.
    adapter: Option<String>,
    /// Another name for `conversation_runner`.
    conversation_adapter: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct TargetKeys {
    /// Follows from which of `model`, `runner`, `command` and `http` is given.
    #[serde(rename = "type")]
    kind: Option<Kind>,
    /// A program that speaks JSON lines on stdio.
    #[schemars(with = "Option<CommandLine>")]
    command: Option<Value>,
    /// Any HTTP API.
    http: Option<HttpKeys>,
    /// The agent remembers a conversation itself.
    stateful: Option<bool>,
    /// The interpreter for a runner.
    python: Option<String>,
    /// Variables for a runner or a command. Values may hold `${NAME}`.
    env: BTreeMap<String, String>,
    /// Record a runner's or a command's model calls. True by default.
    capture: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    OpenaiCompatible,
    Runner,
    Command,
    Http,
}

#[derive(Deserialize, JsonSchema)]
struct HttpKeys {
    /// It, the headers and the body may hold `{{ message }}`, `{{ messages }}`,
    /// `{{ session_id }}` and `{{ vars.NAME }}`.
    url: String,
    /// POST by default.
    method: Option<String>,
    /// Values may hold `${NAME}`.
    headers: Option<BTreeMap<String, String>>,
    /// The JSON to send.
    body: Option<Value>,
    /// A dotted path to the answer in the JSON reply, or in each SSE event.
    reply: Option<String>,
    /// A dotted path to the session id in the reply, or `header:NAME`.
    session_id: Option<String>,
    /// A dotted path to the list of tool calls in the reply.
    tool_calls: Option<String>,
}

pub(super) fn read(loader: &mut Loader<'_>, root: &Node) -> Result<Target> {
    let runner_keys = keys_of::<RunnerKeys>();
    let outer = Node::map(
        runner_keys.iter().filter_map(|key| Some((*key, root.get(key)?.clone()))),
        root.at,
    );
    let node = root.get("target").map_or(outer.clone(), |target| target.over(&outer));
    let [model_keys, tool_keys, sections] = agent::keys();
    let allowed = [keys_of::<TargetKeys>(), runner_keys, model_keys, tool_keys, sections];
    let mut agent = Box::new(agent::read(loader, &node, &allowed)?);
    let keys: TargetKeys = node.part()?;
    let (capture, stateful) = (keys.capture.unwrap_or(true), keys.stateful.unwrap_or(false));
    let kind = kind(&node, keys.kind)?;
    refuse_idle_keys(&node, kind)?;
    Ok(match (kind, keys.http.zip(node.get("http"))) {
        (Kind::Http, Some((http, at))) => Target::Http(http_target(http, at, keys.stateful)?),
        (Kind::Command, _) => {
            let command = command_line(&node, "command")?
                .ok_or_else(|| node.at.problem("`command` is missing"))?;
            Target::Command(CommandTarget { command, env: keys.env, capture })
        }
        (Kind::Runner, _) => {
            let python = keys.python.map(|name| interpreter(loader, name));
            Target::Runner(RunnerTarget {
                python,
                env: keys.env,
                stateful,
                capture,
                ..runners(&node)?
            })
        }
        _ if node.entries().is_empty() => Target::Absent,
        _ => {
            if loader.options.target_model.is_none() {
                node.required("model").map_err(|p| {
                    p.hint("a target is a `model`, a `runner`, a `command` or `http`")
                })?;
            }
            agent.model.verbatim = node.has("base_url") || node.has("base_url_env");
            Target::Model { agent, stateful }
        }
    })
}

fn kind(node: &Node, written: Option<Kind>) -> Result<Kind> {
    let runners = keys_of::<RunnerKeys>().iter().map(|key| (*key, Kind::Runner));
    let others =
        [("command", Kind::Command), ("http", Kind::Http), ("model", Kind::OpenaiCompatible)];
    let mut given = runners.chain(others).filter(|(key, _)| node.has(key));
    let (first, kind) = given.next().unwrap_or(("model", Kind::OpenaiCompatible));
    if let Some((second, _)) = given.find(|(_, other)| *other != kind) {
        return Err(node
            .at_key(second)
            .problem(format!("the target has both `{first}` and `{second}`"))
            .hint("keep one"));
    }
    if written.is_some_and(|written| written != kind) {
        let problem = node.at_key("type").problem("`type` does not fit the target's other keys");
        return Err(problem
            .hint("give one of `model`, `runner`, `command` and `http`; `type` follows from it"));
    }
    Ok(kind)
}

/// A key that this kind of target would ignore is a mistake.
fn refuse_idle_keys(node: &Node, kind: Kind) -> Result<()> {
    let (name, usable) = match kind {
        Kind::OpenaiCompatible => ("model", agent::keys().concat()),
        Kind::Runner => {
            ("runner", [keys_of::<RunnerKeys>(), &["python", "env", "capture"]].concat())
        }
        Kind::Command => ("command", vec!["command", "env", "capture"]),
        Kind::Http => ("http", vec!["http"]),
    };
    let is_idle =
        |key: &str| !usable.contains(&key) && !["type", "stateful", "middleware"].contains(&key);
    match node.entries().iter().find(|(key, value)| !value.is_null() && is_idle(key.name())) {
        Some((key, _)) => {
            Err(key.at.problem(format!("`{}` does not apply to a `{name}` target", key.name())))
        }
        None => Ok(()),
    }
}

fn runners(node: &Node) -> Result<RunnerTarget> {
    let keys: RunnerKeys = node.part()?;
    for key in keys_of::<RunnerKeys>().iter().filter(|key| node.has(key)) {
        import_path(node, key)?;
    }
    Ok(RunnerTarget {
        runner: keys.runner.or(keys.adapter),
        conversation_runner: keys.conversation_runner.or(keys.conversation_adapter),
        ..RunnerTarget::default()
    })
}

pub(crate) fn import_path(node: &Node, key: &str) -> Result<String> {
    let path = node.required(key)?;
    match path.rsplit_once(':') {
        Some((module, function)) if !module.is_empty() && !function.is_empty() => Ok(path),
        _ => Err(node
            .at_key(key)
            .problem(format!("`{key}` is not `module:function`"))
            .hint("for example, `myagent.run:answer`")),
    }
}

/// A bare name is looked up on the PATH.
fn interpreter(loader: &Loader<'_>, name: String) -> String {
    let is_path = name.contains(['/', '\\']) && !name.contains("${");
    if is_path { loader.path(name).to_string_lossy().into_owned() } else { name }
}

/// Read by hand, so that an argument such as `8080` is text.
pub(super) fn command_line(node: &Node, key: &str) -> Result<Option<CommandLine>> {
    let Some(value) = node.get(key) else { return Ok(None) };
    refuse_in_command(key, value)?;
    match value.read::<Vec<String>>()? {
        words if words.first().is_none_or(|first| first.trim().is_empty()) => {
            Err(value.at.problem(format!("`{key}` is empty")))
        }
        words if value.text().is_some() => Ok(Some(CommandLine::Shell(words.concat()))),
        words => Ok(Some(CommandLine::Program(words))),
    }
}

fn http_target(keys: HttpKeys, node: &Node, stateful: Option<bool>) -> Result<HttpTarget> {
    refuse_literals(node)?;
    if !["http://", "https://", "${"].iter().any(|start| keys.url.starts_with(start)) {
        return Err(node
            .at_key("url")
            .problem("`url` must start with http://, https:// or ${NAME}"));
    }
    let method = keys.method.map_or("POST".into(), |method| method.to_uppercase());
    if !["GET", "POST", "PUT", "PATCH"].contains(&method.as_str()) {
        return Err(node.at_key("method").problem("`method` must be GET, POST, PUT or PATCH"));
    }
    let sends_session = super::vars::names_in(node).iter().any(|name| name == "session_id");
    Ok(HttpTarget {
        stateful: stateful.unwrap_or(sends_session || keys.session_id.is_some()),
        url: keys.url,
        method,
        headers: keys.headers.unwrap_or_default(),
        body: keys.body,
        reply: keys.reply,
        session_id: keys.session_id,
        tool_calls: keys.tool_calls,
    })
}
