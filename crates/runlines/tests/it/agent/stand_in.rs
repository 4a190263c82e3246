use std::io::Write;
use std::process::Stdio;

use runlines_testkit::{Answer, Seen, Server};
use serde_json::Value;

use crate::support::{Project, Ran};

/// Takes the user's last message for a list of `[tool, arguments]`, makes those calls one by one,
/// and answers with their results. Any other message it repeats.
pub(crate) fn obedient(request: &Seen) -> Answer {
    let messages = request.messages();
    let asked = messages.iter().rposition(|(role, _)| role == "user").unwrap();
    let Ok(calls) = serde_json::from_str::<Vec<(String, Value)>>(&messages[asked].1) else {
        return Answer::text(&messages[asked].1);
    };
    let results = messages[asked..].iter().filter(|(role, _)| role == "tool");
    let results: Vec<_> = results.map(|(_, text)| text.as_str()).collect();
    match calls.get(results.len()) {
        Some((name, arguments)) => Answer::tool_call(name, arguments.clone()),
        None => Answer::text(results.join(" | ")),
    }
}

/// A project whose model, named `m`, is served by `server`.
pub(crate) fn project(server: &Server) -> Project {
    Project::new().with_env("OPENAI_BASE_URL", server.url()).with_env("RUNLINES_MODEL", "m")
}

pub(super) fn piping(project: &Project, line: &str, input: impl ToString) -> Ran {
    let mut child = project.command(line.split_whitespace()).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.to_string().as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}
