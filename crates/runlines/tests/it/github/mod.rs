//! The action, played from `action.yml` against a stand-in for GitHub.

mod baseline;
mod comment;
mod runner;
mod stand_in;
mod steps;

use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use crate::support::Project;

/// A project whose suite has these `keys`, and whose agent is the model that `script` plays.
fn shop(
    mut keys: Value,
    script: impl Fn(&str) -> String + Send + Sync + 'static,
) -> (Project, Server) {
    let model = Server::start(move |seen| Answer::text(script(&seen.last_text())).usage(1000, 100));
    keys["target"] = json!({"model": "gpt-4o", "base_url": model.url()});
    keys["run"] = json!({"parallelism": 1});
    keys.as_object_mut().unwrap().entry("name").or_insert("shop".into());
    (Project::with_suite(&keys.to_string()), model)
}

/// Each passes if the agent says "fine".
fn queries(ids: &[&str]) -> Value {
    let query =
        |id| json!({"id": id, "query": id, "correctness": {"expected_in_answer": ["fine"]}});
    json!({"queries": Vec::from_iter(ids.iter().map(query))})
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
