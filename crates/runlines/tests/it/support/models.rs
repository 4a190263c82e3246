//! Models whose every reply follows from its request, so that runs can be compared.

use runlines_testkit::{Answer, Seen, Server};
use serde_json::{Value, json};

use super::Project;

/// Every role on the server at `${URL}`, under its own name.
pub(crate) const ROLES: &str = "
name: talks
target: {model: agent, base_url: '${URL}', system_prompt: Sell bikes.}
tester: {model: tester, base_url: '${URL}'}
observer: {model: observer, base_url: '${URL}'}
grader: {model: grader, base_url: '${URL}'}
";

/// A suite of `count` scenarios, of nine calls each when nobody stops them.
pub(crate) fn talks(count: usize) -> String {
    let scenario = |n| {
        format!(
            "      - {{id: s{n}, goal: Secret goal {n}., opening_message: Opener {n}., max_turns: 6, \
             grades: {{pass: [Hidden criterion.]}}}}\n"
        )
    };
    let scenarios: String = (1..=count).map(scenario).collect();
    format!("{ROLES}personas:\n  - id: p\n    name: Pat\n    scenarios:\n{scenarios}")
}

/// The same, for a test that counts on the order of requests.
pub(crate) fn talks_in_order(count: usize) -> String {
    talks(count) + "run: {parallelism: 1}\n"
}

/// What each role says when a test has no reason to change it.
pub(crate) fn usual(seen: &Seen) -> Answer {
    let depth = seen.messages().len();
    match seen.model.as_str() {
        "agent" => Answer::text(format!("Reply {depth} to {}", seen.messages()[1].1)),
        "tester" => Answer::text(format!("Question {depth}")),
        "observer" => observation("continue", "Ask about the price."),
        _ => rulings(seen, "yes", "Reply"),
    }
}

pub(crate) fn observation(decision: &str, feedback: &str) -> Answer {
    Answer::json(json!({"tester_in_role": true, "decision": decision, "feedback": feedback}))
}

/// The same ruling on every criterion.
pub(crate) fn rulings(seen: &Seen, ruling: &str, quote: &str) -> Answer {
    let keys = seen.schema().unwrap()["required"].as_array().unwrap().iter();
    let ruled = json!({"quote": quote, "reason": "Because.", "ruling": ruling});
    Answer::json(keys.map(|key| (key.as_str().unwrap(), ruled.clone())).collect::<Value>())
}

impl Project {
    /// With `suite`, and a server at `${URL}` that follows `script`.
    pub(crate) fn served(
        suite: &str,
        script: impl Fn(&Seen) -> Answer + Send + Sync + 'static,
    ) -> (Self, Server) {
        let server = Server::start(script);
        (Self::with_suite(suite).with_env("URL", server.url()), server)
    }

    /// Every message of the latest run as `trial agent: text`.
    pub(crate) fn messages(&self) -> Vec<String> {
        let rows = self.run("export --format json --out -").exits(0).json();
        let line = |row: &Value| {
            let [id, agent, content] =
                ["conversation_id", "agent", "content"].map(|key| row[key].as_str().unwrap());
            format!("{} {agent}: {content}", id.trim_start_matches('0'))
        };
        rows.as_array().unwrap().iter().map(line).collect()
    }
}

pub(crate) fn calls_to(server: &Server, model: &str) -> Vec<Seen> {
    server.requests().into_iter().filter(|seen| seen.model == model).collect()
}
