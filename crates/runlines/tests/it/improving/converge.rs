//! `converge` on a run.

use std::sync::Mutex;

use runlines_testkit::Answer;
use serde_json::json;

use super::shop::{RULE, edit, learning, reply, suite};
use crate::support::Project;
use crate::support::models::calls_to;
use crate::support::waiting::until;

#[test]
fn a_fix_is_proven_on_sealed_cases_and_applied_when_asked() {
    let (project, server) = Project::served(&suite(""), learning);
    project.run("run").exits(1);
    let state = project.run("converge --fix").exits(0).json()["convergence"].take();
    let reported = ["status", "first_try_rate", "final_rate", "gain_shown"].map(|key| &state[key]);
    assert_eq!(json!(reported), json!(["converged", 0.0, 1.0, true]));
    assert_eq!(state["comparison"]["cases"], 4);
    assert_eq!(state["comparison"]["changed"][0]["case"], "q5");
    assert!(state["diff"].as_str().unwrap().contains(RULE));
    assert!(
        calls_to(&server, "coach").iter().all(|seen| !seen.body.to_string().contains("Hidden"))
    );
    assert_eq!(project.read("runlines.yaml"), suite(""));

    let calls = server.requests().len();
    project.run("converge --fix --apply").exits(0).tells("The edit is applied.");
    assert_eq!(server.requests().len(), calls);
    project.run("status").says("First try 0%; final 100%");
    project.run("run").exits(0);
    assert_eq!(project.run("status").stdout, "completed: 8\n");
}

#[test]
fn a_fix_that_harms_the_sealed_cases_is_rolled_back() {
    let (project, _server) = Project::served(&suite(""), |seen| match seen.model.as_str() {
        "agent" => reply(seen.system().contains(RULE) != seen.last_text().contains("Hidden")),
        _ => edit("system_prompt", "", RULE),
    });
    project.run("run").exits(1);
    let ran = project.run("converge --fix --apply").exits(0).tells("rolled back");
    let state = &ran.json()["convergence"];
    let reported = ["status", "final_rate", "gain_shown", "diff"].map(|key| &state[key]);
    assert_eq!(json!(reported), json!(["unconfirmed", 0.5, false, null]));
    assert_eq!(project.read("runlines.yaml"), suite(""));
}

#[test]
fn an_edit_that_regresses_in_its_cycle_is_dropped() {
    // The edit passes its 12 training trials, and nothing after them.
    let edited_calls = Mutex::new(0);
    let (project, _server) = Project::served(&suite(""), move |seen| match seen.model.as_str() {
        "agent" if seen.system().contains(RULE) => {
            let mut calls = edited_calls.lock().unwrap();
            *calls += 1;
            reply(*calls <= 12)
        }
        "agent" => reply(seen.last_text().contains("Open") && !seen.last_text().contains('1')),
        _ => edit("system_prompt", "", RULE),
    });
    project.run("run -n 4").exits(1);
    let state = project.run("converge --fix -c 1").exits(0).json()["convergence"].take();
    let cycle = &state["cycles"][0];
    assert_eq!(json!([cycle["regressed"], cycle["rolled_back"]]), json!([12, true]));
    assert_eq!(json!([state["comparison"], state["final_rate"]]), json!([null, 0.375]));
}

#[test]
fn a_killed_convergence_is_stalled_and_resumes_without_paying_twice() {
    let (project, server) = Project::served(&suite(""), |seen| match seen.index {
        20 => Answer::hang(),
        _ => reply(false),
    });
    project.run("run").exits(1);
    let mut child = project.command(["converge", "-w", "1", "-n", "1"]).spawn().unwrap();
    until(|| server.requests().len() > 20);
    project.run("status").exits(0).says("status: running");
    let task = project.read_json(".runlines/conversation_lab_task_state.json");
    let progress = ["completed", "total", "progress_pct", "status"].map(|key| &task[key]);
    assert_eq!(json!(progress), json!([1, 5, 20.0, "running"]));
    child.kill().unwrap();
    child.wait().unwrap();
    project.run("status").exits(0).says("status: stalled");

    let ran = project.run("converge -n 1").exits(0).tells("what reruns won was luck");
    assert_eq!(ran.json()["convergence"]["status"], "plateau");
    // The run, two cycles, the fresh trials, and the call that was cut off.
    assert_eq!(server.requests().len(), 8 + 16 + 8 + 1);
}

#[test]
fn a_stored_convergence_keeps_opening_and_a_newer_one_is_refused() {
    let stored = include_str!("../../fixtures/convergence-1.json");
    let project = Project::new().with_file(".runlines/convergence_state.json", stored);
    project.run("status").exits(0).says("First try 33%; final 100%");
    let newer = stored.replace("\"schema_version\": 1", "\"schema_version\": 2");
    project.write(".runlines/convergence_state.json", newer);
    project.run("status").exits(2).tells("upgrade runlines");
}
