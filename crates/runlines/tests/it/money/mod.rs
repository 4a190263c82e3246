//! Budgets, what is counted as spent, and what is never paid for.

mod billing;
mod caching;
mod estimates;
mod limits;
mod replay;
mod resuming;

use runlines_testkit::Server;

use crate::support::Project;

/// The test server's usual reply, of ten input tokens, costs $0.10.
const DIME_MODEL: &str = "{model: agent, base_url: '${URL}', price: {input: 10000, output: 0}}";
const CLIENT: &str = "
import json, os, sys, urllib.request
def post(path, variable='OPENAI_BASE_URL', **body):
    request = urllib.request.Request(os.environ[variable] + path, json.dumps(body).encode())
    return json.load(urllib.request.urlopen(request))
def ask(text, model='gpt-4o', variable='OPENAI_BASE_URL'):
    reply = post('/chat/completions', variable, model=model, messages=[{'role': 'user', 'content': text}])
    return reply['choices'][0]['message']['content']
";

/// `count` cases that pass when the answer is `ok`.
fn queries(target: &str, count: usize) -> String {
    let case = |n| format!("  - {{id: q{n}, query: Q{n}, correctness: {{exact_match: ok}}}}\n");
    format!("name: s\ntarget: {target}\nqueries:\n{}", (0..count).map(case).collect::<String>())
}

/// With a Python function `answer` in `code` as the agent.
fn with_runner(server: &Server, code: &str, count: usize) -> Project {
    Project::with_suite(&queries("{runner: 'agent:answer'}", count))
        .with_file("agent.py", format!("{CLIENT}{code}"))
        .with_env("OPENAI_BASE_URL", server.url())
        .with_env("URL", server.url())
}

/// The calls and the dollars of a JSON report, to a millionth.
fn spend(report: &serde_json::Value) -> (usize, Option<f64>) {
    let total = &report["spend"]["total"];
    let rounded = total["cost_usd"].as_f64().map(|usd| (usd * 1e6).round() / 1e6);
    (total["calls"].as_u64().unwrap() as usize, rounded)
}
