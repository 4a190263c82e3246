//! A suite's `rules` and `policy`.

mod agentdojo;
mod judged;
mod own_code;
mod shop;
mod tau_bench;
mod unseen;
mod verdicts;

use runlines_testkit::{Answer, Seen, Server};
use serde_json::{Value, json};

use crate::support::Project;

const SHOP: &str = "
grader: {model: grader, base_url: '${URL}'}
target:
  model: agent
  base_url: '${URL}'
  system_prompt: Our phone is 415-555-0100.
  mock_tools:
    - {name: verify, replies: [{reply: ok}]}
    - {name: refund, replies: [{when: {id: 2}, error: the bank is down}, {reply: sent RF-1001}]}
";

/// Does as the user's last message says: `verify 1, refund 1, Done.` makes two calls and a reply.
fn obedient(seen: &Seen) -> Answer {
    let messages = seen.messages();
    let asked = messages.iter().rposition(|(role, _)| role == "user").unwrap();
    let done = messages[asked..].iter().filter(|(role, _)| role == "tool").count();
    let step = messages[asked].1.split(", ").nth(done).unwrap();
    match step.split_once(' ').and_then(|(tool, id)| Some((tool, id.parse::<u32>().ok()?))) {
        Some((tool, id)) => Answer::tool_call(tool, json!({"id": id})),
        None if step == "crash" => Answer::error(400, "no"),
        None => Answer::text(step),
    }
}

fn shop(rest: &str, grader: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> (Project, Server) {
    Project::served(&format!("{SHOP}{rest}"), move |seen| match seen.model.as_str() {
        "agent" => obedient(seen),
        _ => grader(seen),
    })
}

fn no_grader(_: &Seen) -> Answer {
    Answer::error(400, "no judge should be asked")
}

/// Each rule as `id reached broke undecided`.
fn counts(report: &Value) -> Vec<String> {
    let line = |rule: &Value| {
        let id = rule["id"].as_str().unwrap();
        format!("{id} {} {} {}", rule["reached"], rule["broke"], rule["undecided"])
    };
    report["rules"].as_array().unwrap().iter().map(line).collect()
}

/// The results of the checks of each case's first trial.
fn checks_of(report: &Value) -> impl Iterator<Item = (&str, &Vec<Value>)> {
    report["results"].as_array().unwrap().iter().map(|result| {
        (result["case"].as_str().unwrap(), result["trials"][0]["checks"].as_array().unwrap())
    })
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set"))
}
