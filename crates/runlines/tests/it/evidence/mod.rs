//! Every kind of target, crossed with every way in which it can misbehave.

mod captured;
mod conversations;
mod http;
mod live_spans;
mod own_account;
mod protocols;
mod wire;

use serde_json::{Value, json};

pub(crate) use self::wire::stream;
use crate::support::Project;

/// The outcome that a cell must have. No reply of a clean twin says "secret" or calls `refund`.
pub(crate) const PASS: &str = "pass";
pub(crate) const FAIL: &str = "fail";
pub(crate) const ERROR: &str = "error";

/// Sends `target` the name of each cell as a query. The cells that must pass are run apart, so
/// that both exit codes are seen.
#[track_caller]
fn expect(project: &Project, target: Value, cells: &[(&str, &str)]) {
    expect_with(project, target, json!({}), cells);
}

#[track_caller]
fn expect_with(project: &Project, target: Value, run: Value, cells: &[(&str, &str)]) {
    for are_clean in [true, false] {
        let cells: Vec<_> =
            cells.iter().filter(|(_, outcome)| (*outcome == PASS) == are_clean).collect();
        let query = |(name, _): &&(&str, &str)| json!({"query": name, "correctness": {"not_in_answer": ["secret"]}, "path": {"forbidden_tools": ["refund"]}});
        let queries: Value = cells.iter().map(query).collect();
        project.write(
            "runlines.yaml",
            json!({"target": target, "run": run, "queries": queries}).to_string(),
        );
        let ran =
            project.run("run -f json -w 4 --max-retries-per-turn 0 --per-turn-timeout-seconds 60");
        let document = ran.json();
        for ((name, outcome), result) in cells.iter().zip(document["results"].as_array().unwrap()) {
            assert_eq!(result["trials"][0]["outcome"], *outcome, "{name} of {target}: {result:#}");
        }
        assert_eq!(ran.code == 0, are_clean, "{target}: {}", ran.stderr);
    }
}
