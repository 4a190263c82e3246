//! The agent under test.

use std::collections::BTreeMap;

use runlines_core::suite::{
    CommandLine, CommandTarget, PromptFile, RunnerTarget, Swap, Target, TargetBlocks,
};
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
    kind: Option<WrittenType>,
    /// A program that speaks JSON lines on stdio.
    #[schemars(with = "Option<CommandLine>")]
    command: Option<Value>,
    /// The agent remembers a conversation itself.
    stateful: Option<bool>,
    /// The interpreter for a runner.
    python: Option<String>,
    /// Variables for a runner or a command. Values may contain `${NAME}`.
    env: BTreeMap<String, String>,
    /// Record a runner's or a command's model calls. True by default.
    capture: Option<bool>,
    /// The file that contains the agent's prompt. For a runner or a command, the one that it reads.
    prompt_file: Option<String>,
    /// Of the models that a runner or a command calls, the one that a variant or `--model` replaces.
    replace_model: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum WrittenType {
    OpenaiCompatible,
    Runner,
    Command,
    Http,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Model,
    Runner,
    Command,
    /// A key of `TargetBlocks`.
    Block(&'static str),
}

impl From<WrittenType> for Kind {
    fn from(written: WrittenType) -> Self {
        match written {
            WrittenType::OpenaiCompatible => Self::Model,
            WrittenType::Runner => Self::Runner,
            WrittenType::Command => Self::Command,
            WrittenType::Http => Self::Block("http"),
        }
    }
}

/// The keys of `target`, with those of a runner that stand at the top level.
pub(super) fn node_of(root: &Node) -> Node {
    let runner_keys = keys_of::<RunnerKeys>();
    let outer = Node::map(
        runner_keys.iter().filter_map(|key| Some((*key, root.get(key)?.clone()))),
        root.at,
    );
    root.get("target").map_or(outer.clone(), |target| target.over(&outer))
}

/// Whether it is a `model` target, or would be one with that key.
pub(super) fn is_model(node: &Node) -> Result<bool> {
    Ok(kind(node, None)? == Kind::Model)
}

pub(super) fn read(loader: &mut Loader<'_>, node: &Node) -> Result<Target> {
    let runner_keys = keys_of::<RunnerKeys>();
    let [model_keys, tool_keys, sections] = agent::keys();
    let block_keys = keys_of::<TargetBlocks>();
    let allowed =
        [keys_of::<TargetKeys>(), block_keys, runner_keys, model_keys, tool_keys, sections];
    let mut agent = Box::new(agent::read(loader, node, &allowed)?);
    let keys: TargetKeys = node.part()?;
    let (capture, stateful) = (keys.capture.unwrap_or(true), keys.stateful.unwrap_or(false));
    let kind = kind(node, keys.kind.map(Kind::from))?;
    refuse_idle_keys(node, kind)?;
    let own_prompt = prompt_file(loader, node)?;
    let swap = Swap { own_prompt, replace_model: keys.replace_model, ..Swap::default() };
    Ok(match kind {
        Kind::Block(key) => block_target(node, node.get(key).unwrap_or(node), keys.stateful)?,
        Kind::Command => {
            let command = command_line(node, "command")?
                .ok_or_else(|| node.at.problem("`command` is missing"))?;
            Target::Command(CommandTarget { command, env: keys.env, capture, swap })
        }
        Kind::Runner => {
            let python = keys.python.map(|name| interpreter(loader, name));
            Target::Runner(RunnerTarget {
                python,
                env: keys.env,
                stateful,
                capture,
                swap,
                ..runners(node)?
            })
        }
        Kind::Model if node.entries().is_empty() => Target::Absent,
        Kind::Model => {
            if loader.options.target_model.is_none() {
                node.required("model").map_err(|p| {
                    p.hint("a target is a `model`, a `runner`, a `command` or `http`")
                })?;
            }
            agent.model.verbatim = node.has("base_url") || node.has("base_url_env");
            if let Some(PromptFile { file, text }) = swap.own_prompt {
                if node.has("system_prompt") {
                    let problem = "give either `prompt_file` or `system_prompt`";
                    return Err(node.at_key("prompt_file").problem(problem));
                }
                (agent.prompt_file, agent.system_prompt) = (Some(file), text);
            }
            Target::Model { agent, stateful }
        }
    })
}

pub(super) fn prompt_file(loader: &mut Loader<'_>, node: &Node) -> Result<Option<PromptFile>> {
    let Some(value) = node.get("prompt_file") else { return Ok(None) };
    let file = loader.path(node.required("prompt_file")?);
    let text = loader.text_of(file.clone(), value.at)?.to_owned();
    if text.trim().is_empty() {
        return Err(value.at.problem("the prompt's file is empty"));
    }
    Ok(Some(PromptFile { file, text }))
}

fn kind(node: &Node, written: Option<Kind>) -> Result<Kind> {
    let runners = keys_of::<RunnerKeys>().iter().map(|key| (*key, Kind::Runner));
    let blocks = keys_of::<TargetBlocks>().iter().map(|key| (*key, Kind::Block(key)));
    let others =
        [("command", Kind::Command)].into_iter().chain(blocks).chain([("model", Kind::Model)]);
    let mut given = runners.chain(others).filter(|(key, _)| node.has(key));
    let (first, kind) = given.next().unwrap_or(("model", Kind::Model));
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
    let of_process = &["env", "capture", "prompt_file", "replace_model"][..];
    let (name, usable) = match kind {
        Kind::Model => ("model", [&agent::keys().concat()[..], &["prompt_file"]].concat()),
        Kind::Runner => ("runner", [keys_of::<RunnerKeys>(), &["python"], of_process].concat()),
        Kind::Command => ("command", [&["command"], of_process].concat()),
        Kind::Block(key) => (key, vec![key]),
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

fn block_target(node: &Node, block: &Node, stateful: Option<bool>) -> Result<Target> {
    let blocks: TargetBlocks = node.part()?;
    refuse_literals(block)?;
    blocks.resolved(stateful).map_err(|bad| block.at_key(bad.key).problem(bad.message))
}
