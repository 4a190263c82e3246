use runlines_testkit::Answer;
use serde_json::Value;

use super::{DIME_MODEL, queries};
use crate::support::Project;

fn cents(project: &Project, flags: &str) -> (Value, [f64; 2]) {
    let cost = project.run(&format!("run --dry-run --format json {flags}")).json()["cost"].take();
    let range = ["least_usd", "most_usd"].map(|key| (cost[key].as_f64().unwrap() * 100.0).round());
    (cost, range)
}

#[test]
fn a_dry_run_prices_usual_calls_until_a_run_shows_the_real_ones() {
    let (project, server) = Project::served(&queries(DIME_MODEL, 2), |_| Answer::text("ok"));
    let (cost, range) = cents(&project, "");
    assert_eq!((&cost["from_run"], range), (&Value::Null, [200.0, 6000.0]));
    project.run("run --dry-run").says("$2.00 to $60.00, from the models' prices");

    project.run("run").exits(0);
    project.run("run --mock").exits(0);
    assert_eq!(cents(&project, "-n 3").1, [60.0, 60.0]);
    project.run("run --dry-run").says("Estimated cost: $0.2000, from the usage of run 2");
    project.run("run --dry-run --mock").says("It costs nothing.");

    // A new case costs what the others did, and a new price applies to the same tokens.
    project.write("runlines.yaml", queries(&DIME_MODEL.replace("10000", "20000"), 3));
    assert_eq!(cents(&project, "").1, [60.0, 60.0]);
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_conversation_that_ended_early_may_cost_up_to_its_turn_limit() {
    let suite = format!(
        "target: {DIME_MODEL}\ntester: {{model: tester, base_url: '${{URL}}'}}\n\
         scenarios: [{{id: s, persona: Pat, goal: Ask., max_turns: 5, correctness: {{exact_match: ok}}}}]"
    );
    let (project, _server) = Project::served(&suite, |seen| {
        Answer::text(if seen.model == "tester" { "Why? [END]" } else { "ok" })
    });
    project.run("run").exits(0);
    let (cost, range) = cents(&project, "");
    assert_eq!((range, &cost["unpriced"][0]), ([10.0, 50.0], &"tester".into()));
    project.run("run --dry-run").says("leaves out the roles with no price: tester");
}

#[test]
fn a_cost_that_nothing_shows_is_not_called_zero() {
    let project = Project::with_suite(&queries("{command: ./agent}", 1));
    project.run("run --dry-run").exits(0).says("Its cost is unknown");
}
