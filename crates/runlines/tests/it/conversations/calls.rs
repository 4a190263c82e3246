use runlines_testkit::Answer;
use serde_json::json;

use crate::support::Project;
use crate::support::models::{calls_to, talks, talks_in_order, usual};

fn priced(suite: &str) -> String {
    suite.replace("base_url:", "price: {input: 1000, output: 2000}, base_url:")
}

#[test]
fn every_conversation_finishes_when_a_fifth_of_requests_fail() {
    let (project, server) = Project::served(&talks(20), |seen| {
        match fastrand::Rng::with_seed(seen.index as u64).u8(..10) {
            0 => Answer::error(503, "busy").header("retry-after-ms", "1"),
            1 => Answer::dropped(),
            _ => usual(seen),
        }
    });
    project
        .run("run -w 20 --max-retries-per-turn 8")
        .exits(0)
        .tells("20 passed")
        .tells("Retrying a call");
    assert!(server.requests().len() > 200);
    assert_eq!(project.messages().len(), 120);
}

#[test]
fn no_retries_means_none() {
    let (project, server) = Project::served(&talks(1), |_| Answer::error(503, "busy"));
    project.run("run --max-retries-per-turn 0").exits(3).tells("target error");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_hung_call_times_out() {
    let (project, _server) = Project::served(&talks(1), |_| Answer::hang());
    project
        .run("run --max-retries-per-turn 0 --per-turn-timeout-seconds 0.2")
        .exits(3)
        .tells("target error");
}

#[test]
fn a_refused_key_stops_the_run_with_one_message_and_reaches_no_file() {
    const KEY: &str = "sk-planted-0123456789";
    let suite = talks_in_order(30).replace("system_prompt:", "api_key_env: SHOP, system_prompt:");
    let (project, server) = Project::served(&suite, |seen| match seen.index {
        0 => Answer::text(format!("My key is {KEY}")),
        1 | 2 => usual(seen),
        _ => Answer::error(401, format!("Incorrect API key: {KEY}")),
    });
    let project = project.with_file(".env", format!("SHOP={KEY}"));
    let ran = project.run("run -v").exits(3).tells("The run stopped early");
    assert_eq!(server.requests().len(), 4);
    assert_eq!(server.requests()[0].headers["authorization"], format!("Bearer {KEY}"));
    assert!(!ran.stderr.contains(KEY));
    let found = std::process::Command::new("grep").args(["-r", KEY]).arg(ran.run_dir()).status();
    assert_eq!(found.unwrap().code(), Some(1));

    let again = project.run("resume -w 8").exits(3);
    assert_eq!(again.stderr.matches("Incorrect API key").count(), 1, "{}", again.stderr);
}

#[test]
fn spend_is_summed_by_role_and_an_unknown_price_is_not_zero() {
    let suite =
        talks(2).replace("system_prompt:", "price: {input: 1000, output: 2000}, system_prompt:");
    let (project, _server) = Project::served(&suite, usual);
    let ran = project.run("run --format json").exits(0).tells("cost $0.1200 + unknown");
    let spend = &ran.json()["spend"];
    assert!((spend["target"]["cost_usd"].as_f64().unwrap() - 0.12).abs() < 1e-9);
    assert_eq!(
        spend["tester"],
        json!({"calls": 4, "input_tokens": 40, "output_tokens": 20, "cost_usd": null})
    );
    assert_eq!((&spend["total"]["calls"], &spend["total"]["cost_usd"]), (&json!(18), &json!(null)));
}

#[test]
fn a_call_budget_holds_across_resumes_and_nothing_is_paid_twice() {
    let (project, server) = Project::served(&talks(4), usual);
    let report = project
        .run("run -w 3 --max-calls 11 --format json")
        .exits(3)
        .tells("budget of 11 calls")
        .json();
    assert_eq!(server.requests().len(), 11);
    assert_eq!(report["results"][3]["trials"][0]["error_source"], "budget");
    project.run("resume").exits(3);
    assert_eq!(server.requests().len(), 11);
    project.run("resume --max-calls 36").exits(0);
    assert_eq!((server.requests().len(), calls_to(&server, "grader").len()), (36, 4));
}

#[test]
fn a_cost_budget_holds_and_needs_a_price() {
    let (project, server) = Project::served(&talks(4), usual);
    project.run("run --max-cost 0.05").exits(2).tells("price");
    project.write("runlines.yaml", priced(&talks_in_order(4)));
    project.run("run --max-cost 0.05").exits(3).tells("budget of $0.05");
    assert_eq!(server.requests().len(), 3);
    project.run("run --fail-on-cost 0.1").exits(1).tells("--fail-on-cost");
}

#[test]
fn replay_serves_every_role_and_shows_how_a_request_differs() {
    let (project, server) = Project::served(&talks(2), usual);
    let recorded = project.run("run").exits(0).run_dir();
    let messages = project.messages();
    drop(server);
    let replay = format!("run --replay {} --format json", recorded.display());
    assert_eq!(project.run(&replay).exits(0).json()["spend"]["total"]["calls"], 0);
    assert_eq!(project.messages(), messages);

    project.write("runlines.yaml", talks(2).replace("Sell bikes.", "Sell cars."));
    project.run(&replay).exits(3).tells("- System: Sell bikes.").tells("+ System: Sell cars.");
}
