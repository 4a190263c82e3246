//! Other models and prompts for an agent that makes its own calls.

mod improving;
mod running;
mod with_sdks;

use runlines_testkit::{Answer, Seen, Server};
use serde_json::Value;

use crate::support::Project;

/// Fills in its own template, and falls back on a second model, which can also sort the message.
const AGENT: &str = "
import json, os, urllib.request
def ask(model, system, text):
    body = {'model': model, 'messages': [{'role': 'system', 'content': system}, {'role': 'user', 'content': text}]}
    request = urllib.request.Request(os.environ['OPENAI_BASE_URL'] + '/chat/completions', json.dumps(body).encode())
    return json.load(urllib.request.urlopen(request))['choices'][0]['message']['content']
def answer(query):
    if os.environ.get('SORTS'):
        ask('gpt-4o-mini', 'Sort the message.', query)
    prompt = open('prompt.md').read().format(shop='Mill Lane')
    if 'ALTERS_AFTER' in os.environ and int(query.split()[1]) > int(os.environ['ALTERS_AFTER']):
        prompt = prompt.replace('Rent', 'Lend')
    try:
        return ask('gpt-5.4', prompt, query)
    except urllib.error.HTTPError:
        return ask('gpt-4o-mini', prompt, query)
";
const PROMPT: &str = "Rent the bikes of {shop}.\n";

/// `head` has the keys that follow the target's `runner`. The twelve queries want "deposit".
fn project(
    head: &str,
    model: impl Fn(&Seen) -> Answer + Send + Sync + 'static,
) -> (Project, Server) {
    let queries =
        String::from_iter((1..=12).map(|n| format!("  - {{id: q{n}, query: Question {n}}}\n")));
    let suite = format!(
        "target:\n  runner: agent:answer\n{head}
defaults: {{correctness: {{expected_in_answer: [deposit]}}}}
queries:\n{queries}"
    );
    let (project, server) = Project::served(&suite, model);
    let project = project.with_env("OPENAI_BASE_URL", server.url());
    (project.with_file("agent.py", AGENT).with_file("prompt.md", PROMPT), server)
}

/// One key of each variant.
fn column(result: &Value, key: &str) -> Value {
    result["variants"].as_array().unwrap().iter().map(|variant| variant[key].clone()).collect()
}
