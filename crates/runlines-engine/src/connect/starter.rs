//! A first suite for an agent of which only the address or the function's name is known.

use std::path::Path;

use runlines_agent::python::RunnerWorker;
use runlines_core::env::Env;
use runlines_core::suite::{RunnerTarget, Suite};
use serde_json::{Value, json};

use super::greeting::{GREETING, Greeting, greet};
use crate::event::Event;
use crate::target::{Detected, detect};

const CASES: &str = r#"
queries:
  # Replace this with a question that your users ask, and what the answer must contain.
  - query: What can you help me with?
    correctness:
      regex_match: '\w'
"#;

pub struct Connection {
    /// The text of a suite that runs.
    pub text: String,
    pub suite: Suite,
    pub greeting: Greeting,
}

/// `agent` is an address or `module:function`. `file` is where the suite is to be, as an absolute
/// path. The agent gets one greeting, and nothing is written.
pub async fn connect(agent: &str, file: &Path, env: &Env) -> Result<Connection, String> {
    let Detected { target, reply } = match agent.split_once(':') {
        Some(("http" | "https", _)) => {
            // An address with a credential in it is refused before anything is sent.
            suite_for(&json!({"http": {"url": agent}}), file)?;
            detect(agent, GREETING, env).await?
        }
        Some(("ws" | "wss", _)) => {
            return Err("a WebSocket has no standard format, so it cannot be worked out\nWrite \
                `target.http` yourself, with `url`, `body`, `reply` and `end_of_turn`."
                .into());
        }
        Some((_, name)) if name.starts_with(|c: char| c.is_alphabetic() || c == '_') => {
            let is_talk = takes_conversation(agent, file.parent().unwrap_or(file), env).await?;
            let key = if is_talk { "conversation_runner" } else { "runner" };
            Detected { target: json!({key: agent}), reply: None }
        }
        _ => {
            return Err("it is neither an address nor a function\nGive one such as \
                http://localhost:8000/agent or my_agent:answer."
                .into());
        }
    };
    let (text, suite) = suite_for(&target, file)?;
    let greeting = match reply {
        Some(Event::TargetSaid { message, trace, .. }) => Greeting::of(&message, trace),
        _ => greet(&suite, env).await,
    };
    let secrets = crate::secrets_of(&suite, env);
    let mut greeting =
        greeting.map_err(|why| format!("the greeting failed: {}", secrets.hide(&why)))?;
    greeting.words = secrets.hide(&greeting.words).into_owned();
    Ok(Connection { text, suite, greeting })
}

fn suite_for(target: &Value, file: &Path) -> Result<(String, Suite), String> {
    let remark = match target {
        _ if target["runner"].is_string() => {
            "# The function gets only the last message. For cases of many turns, give a\n\
             # `conversation_runner`, or add `stateful: true` if it remembers the conversation.\n"
        }
        _ if target["http"]["body"]["question"] == target["http"]["body"]["prompt"]
            && target["http"]["body"]["prompt"].is_string() =>
        {
            "# The server does not describe its request. Keep only the keys of `body` that it reads.\n"
        }
        _ => "",
    };
    let text = format!("{remark}{}{CASES}", runlines_suite::to_yaml(&json!({"target": target})));
    let loaded = runlines_suite::load_text(&text, file).map_err(|error| error.to_string())?;
    Ok((text, loaded.suite))
}

/// Whether a Python function takes a list of messages, going by its first parameter.
pub async fn takes_conversation(function: &str, dir: &Path, env: &Env) -> Result<bool, String> {
    const NAMES: [&str; 7] =
        ["messages", "msgs", "history", "chat_history", "conversation", "turns", "transcript"];
    let target = RunnerTarget { runner: Some(function.into()), ..RunnerTarget::default() };
    let described = async {
        let mut worker = RunnerWorker::start(&target, dir, env).await?;
        let parameter = worker.first_parameter(function).await;
        worker.close().await;
        parameter
    };
    let parameter = described
        .await
        .map_err(|error| env.secrets(Vec::new()).hide(&error.to_string()).into_owned())?;
    let parameter = parameter.to_lowercase();
    let (name, annotation) = parameter.split_once(':').unwrap_or((&parameter, ""));
    let is_list = ["list", "sequence", "iterable"].iter().any(|kind| annotation.contains(kind));
    Ok(is_list || annotation.trim_matches([' ', '\'']) != "str" && NAMES.contains(&name))
}
