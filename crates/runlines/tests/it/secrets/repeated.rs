//! A planted key turns up in no file, log, report or error, whoever repeats it.

use runlines_testkit::Answer;
use serde_json::json;

use super::{assert_absent, assert_absent_under};
use crate::support::Project;
use crate::support::models::{talks, usual};

const KEY: &str = "sk-planted-0123456789abcdefghijklmnopqrstuvwxyz";
/// An excerpt may cut a key in two, and its start is secret as well.
const ENDS: [&str; 2] = ["planted-0123", "opqrstuvwxyz"];

const AGENT: &str = "
import os, sys
def answer(query):
    key = os.environ['SHOP_KEY']
    print(key); print(key, file=sys.stderr)
    if query == 'raise':
        raise ValueError((key + ' ') * 200)
    if query == 'crash':
        print((key + ' ') * 2000, file=sys.stderr, flush=True)
        os._exit(1)
    return (key + ' ') * 50
";

/// Runs each command, then every report of the run, and looks at all that was written.
fn assert_kept(project: Project, commands: &[&str]) {
    let project = project.with_env("SHOP_KEY", KEY).with_env("OPENAI_API_KEY", KEY);
    let reports = ["console", "json", "junit", "github", "markdown", "prometheus"]
        .map(|format| format!("report latest --format {format}"));
    let views = ["resume -v", "status", "export --format csv --out -"];
    let mut all = String::new();
    for line in commands.iter().copied().chain(reports.iter().map(String::as_str)).chain(views) {
        let ran = project.run(line);
        assert_ne!(ran.code, 2, "{line}: {ran:#?}");
        assert_absent(&ENDS, &(ran.stdout.clone() + &ran.stderr), line);
        all += &(ran.stdout + &ran.stderr);
    }
    assert!(all.contains("[secret"), "nobody repeated the key:\n{all}");
    assert_absent_under(&ENDS, &project.path(""));
}

/// Wherever a message is cut, one of these has the key across the cut.
fn repeated(shift: usize) -> String {
    "x".repeat(shift * 7 % KEY.len()) + &format!("{KEY} ").repeat(100)
}

#[test]
fn a_model_that_repeats_the_key_in_replies_and_errors() {
    let (project, _server) = Project::served(&talks(24), |seen| {
        let text = repeated(seen.index);
        match (seen.model.as_str(), seen.index % 6) {
            ("agent", 0) => Answer::error(400, text),
            ("agent", 1) => Answer::raw(200, "text/html", text),
            ("agent", 2) => Answer::tool_call(KEY, json!({KEY: text})),
            ("agent" | "tester", _) | (_, 3) => Answer::text(text),
            _ => usual(seen),
        }
    });
    assert_kept(project, &["run -v --max-retries-per-turn 0", "doctor --live"]);
}

#[test]
fn a_runner_that_prints_returns_and_raises_the_key() {
    let suite = "
runner: agent:answer
defaults: {correctness: {expected_in_answer: [nothing]}}
queries: [{query: say}, {query: raise}, {query: crash}]
";
    let project = Project::with_suite(suite).with_file("agent.py", AGENT);
    assert_kept(project, &["run -v", "record --force-save"]);
}

#[test]
fn a_server_that_repeats_the_key_in_its_url() {
    let suite = "
target: {http: {url: '${URL}/chat?key=${SHOP_KEY}', body: '{{ message }}', reply: text}}
queries: [{query: Hi, correctness: {expected_in_answer: [nothing]}}]
";
    let (project, _server) = Project::served(suite, |seen| match seen.index % 4 {
        0 => Answer::error(400, repeated(seen.index)),
        1 => Answer::dropped(),
        2 => Answer::raw(200, "text/html", repeated(seen.index)),
        _ => Answer::json(json!({"text": repeated(seen.index)})),
    });
    assert_kept(project, &["run -v -n 24 --max-retries-per-turn 0"]);
}

#[test]
fn a_command_that_prints_the_key() {
    let suite = "
target: {model: 'fake:agent'}
queries:
  - {query: One, verify: 'yes $SHOP_KEY | head -n 300 | tr -d \"\\n\"; exit 1'}
  - {query: Two, setup: 'yes $SHOP_KEY | head -n 300 >&2; exit 1', verify: 'true'}
";
    assert_kept(Project::with_suite(suite), &["run -v"]);
}
