//! `converge` on conversation-lab's JSONL.

use std::sync::atomic::{AtomicUsize, Ordering};

use runlines_testkit::{Answer, Seen, Server};
use serde_json::{Value, json};

use crate::support::Project;
use crate::support::models::calls_to;

const CONFIG: &str = "
target: {model: agent, base_url: '${URL}'}
tester: {model: tester, base_url: '${URL}'}
run: {parallelism: 1}
";

/// The first `good` of `total` sessions satisfied their user. Each has one round.
fn sessions(good: usize, total: usize, resolution: &str) -> String {
    let line = |n| {
        let (evaluation, composite, resolution) = if n < good {
            ("satisfactory", 0.9, "resolved")
        } else {
            ("incomplete", 0.5, resolution)
        };
        let session = json!({
            "session_id": format!("s{n}"),
            "persona": "Margaret",
            "seed_question": {"question": format!("Question {n}"), "difficulty": "simple"},
            "turns": [
                {"role": "persona", "content": format!("Question {n}"), "action": "QUERY"},
                {"role": "system", "content": "An answer.", "action": "ANSWER"},
                {"role": "persona", "action": "EVALUATE", "metadata": {"evaluation": evaluation}},
            ],
            "grade": {"composite": composite, "grade": "C", "qra_citations_total": 2},
            "resolution": resolution,
        });
        format!("{session}\n")
    };
    (0..total).map(line).collect()
}

/// The persona rates a talk as `is_good` says, given its transcript.
fn rated(file: &str, is_good: impl Fn(&str) -> bool + Send + Sync + 'static) -> (Project, Server) {
    let server = Server::start(move |seen: &Seen| match (seen.model.as_str(), seen.schema()) {
        ("agent", _) => Answer::text(format!("Reply {}.", seen.messages().len().div_ceil(2))),
        (_, None) => Answer::text("Go on."),
        (_, Some(schema)) => {
            let word = if is_good(&seen.last_text()) { "satisfactory" } else { "incomplete" };
            let keys =
                schema["required"].as_array().unwrap().iter().map(|key| key.as_str().unwrap());
            Answer::json(keys.map(|key| (key, json!({"reason": "", "evaluation": word}))).collect())
        }
    });
    let project = Project::new().with_file("agent.yaml", CONFIG).with_file("s.jsonl", file);
    (project.with_env("URL", server.url()), server)
}

fn converge(project: &Project, flags: &str) -> Value {
    let line = format!("converge s.jsonl --config agent.yaml {flags}");
    project.run(&line).exits(0).json()["convergence"].take()
}

fn column(state: &Value, key: &str) -> Value {
    state["cycles"].as_array().unwrap().iter().map(|cycle| cycle[key].clone()).collect()
}

#[test]
fn without_reruns_no_suite_is_needed() {
    let status = |file: String, flags: &str| {
        let project = Project::new().with_file("s.jsonl", file);
        let output = project.run(&format!("converge s.jsonl {flags}")).exits(0).json();
        let state = &output["convergence"];
        assert_eq!(output["summary"]["satisfied_rate"], state["first_try_rate"]);
        assert_eq!(json!([state["final_rate"], state["total_llm_calls"]]), json!([null, 0]));
        let task = project.read_json(".runlines/conversation_lab_task_state.json");
        assert_eq!(json!([task["progress_pct"], task["status"]]), json!([100.0, "completed"]));
        assert_eq!(
            project.read_json(".runlines/convergence_state.json")["cycles"],
            state["cycles"]
        );
        project.run("status").exits(0).says("status: complete");
        json!([state["status"], task["completed"], task["total"]])
    };
    assert_eq!(status(sessions(4, 5, "partial"), ""), json!(["converged", 1, 5]));
    assert_eq!(status(sessions(3, 5, "partial"), "-t 0.6"), json!(["converged", 1, 5]));
    assert_eq!(status(sessions(3, 5, "no_coverage"), ""), json!(["no_candidates", 1, 5]));
    assert_eq!(status(sessions(3, 5, "partial"), "--dry-run"), json!(["plateau", 3, 5]));
    let exhausted = json!(["max_cycles_exhausted", 2, 2]);
    assert_eq!(status(sessions(3, 5, "partial"), "--dry-run -c 2"), exhausted);

    let project = Project::new().with_file("s.jsonl", sessions(3, 5, "partial"));
    project.run("converge s.jsonl").exits(2).tells("--config");
    project.run("converge s.jsonl --apply").exits(2).tells("are for --fix");
    project.run("status").exits(0).tells("no run or convergence");
}

#[test]
fn more_turns_with_the_same_persona_are_a_gain_when_fresh_trials_agree() {
    let (project, server) = rated(&sessions(1, 3, "partial"), |talk| talk.contains("Reply 2"));
    let line = "converge s.jsonl --config agent.yaml -c 1 -r 2 -n 3 --json-stream";
    let stream = project.run(line).exits(0).tells("First try 33%; final 100%").stdout;
    let events: Vec<Value> = stream.lines().map(|line| line.parse().unwrap()).collect();
    let names: Vec<_> = events.iter().map(|event| &event["event"]).collect();
    assert_eq!(json!(names), json!(["cycle_start", "cycle_end", "result"]));
    let record = json!({
        "event": "cycle_end", "cycle": 1, "satisfied_rate": 0.333, "avg_composite": 0.633,
        "sessions_rerun": 2, "improved": 2, "regressed": 0, "errors": 0, "rolled_back": false,
    });
    assert_eq!(events[1], record);

    // The result of the last cycle is tested against the target too.
    let state = &events[2]["convergence"];
    assert_eq!(json!([state["status"], state["gain_shown"]]), json!(["converged", true]));
    assert_eq!(state["comparison"]["baseline_rate"], 0.0);
    assert_eq!(state["total_llm_calls"], server.requests().len());
    assert_eq!(events[2]["summary"]["total"], 9);
    assert!(calls_to(&server, "tester").iter().all(|seen| seen.system().contains("Margaret")));
    assert_eq!(project.read("s.jsonl"), sessions(1, 3, "partial"));

    let archive = format!("runs/experiments/converge/{}", state["run_id"].as_str().unwrap());
    for (file, total) in [("cycle-1", 2), ("kept", 3), ("fresh", 9)] {
        let read = project.run(&format!("diagnose {archive}/{file}.jsonl -f json")).exits(0).json();
        assert_eq!(
            json!([read["summary"]["total"], read["summary"]["satisfied_rate"]]),
            json!([total, 1.0])
        );
    }
}

#[test]
fn a_rise_of_five_points_is_no_plateau_and_two_flat_cycles_are() {
    // Only the first rerun of all goes well.
    let ratings = AtomicUsize::new(0);
    let is_good = move |_: &str| ratings.fetch_add(1, Ordering::Relaxed) == 0;
    let (project, _server) = rated(&sessions(14, 20, "partial"), is_good);
    let state = converge(&project, "-r 1 -n 1");
    assert_eq!(state["status"], "plateau");
    assert_eq!(column(&state, "satisfied_rate"), json!([0.7, 0.75, 0.75, 0.75]));
    assert_eq!(column(&state, "improved"), json!([1, 0, 0, 0]));
    // A rerun that is worse leaves the composite as it was.
    assert_eq!(column(&state, "regressed"), json!([5, 5, 5, 0]));
    assert_eq!(column(&state, "avg_composite"), json!([0.78, 0.805, 0.805, 0.805]));
}

#[test]
fn a_target_reached_by_luck_is_not_convergence() {
    let ratings = AtomicUsize::new(0);
    let is_good = move |_: &str| ratings.fetch_add(1, Ordering::Relaxed).is_multiple_of(2);
    let (project, _server) = rated(&sessions(2, 4, "partial"), is_good);
    let state = converge(&project, "-r 2 -n 4");
    assert_eq!(column(&state, "satisfied_rate"), json!([0.5, 0.75, 1.0]));
    let reported = ["status", "first_try_rate", "final_rate", "gain_shown"].map(|key| &state[key]);
    assert_eq!(json!(reported), json!(["unconfirmed", 0.5, 0.5, false]));
}

#[test]
fn more_turns_that_do_harm_are_rolled_back() {
    let (project, _server) = rated(&sessions(1, 3, "partial"), |talk| !talk.contains("Reply 2"));
    let state = converge(&project, "-c 1 -r 2 -n 3");
    let reported = [&state["status"], &state["comparison"]["verdict"], &state["final_rate"]];
    assert_eq!(json!(reported), json!(["max_cycles_exhausted", "worse", 1.0]));
    assert!(state["conclusion"].as_str().unwrap().contains("rolled back"));
}

#[test]
fn the_budget_stops_it_and_the_same_command_goes_on() {
    let (project, server) = rated(&sessions(1, 3, "partial"), |talk| talk.contains("Reply 2"));
    let stopped = converge(&project, "-r 2 -n 3 --max-calls 10");
    let reported =
        ["status", "final_rate", "gain_shown", "total_llm_calls"].map(|key| &stopped[key]);
    assert_eq!(json!(reported), json!(["budget_exhausted", null, false, 10]));
    let done = converge(&project, "-r 2 -n 3");
    assert_eq!(json!([done["status"], done["started"]]), json!(["converged", stopped["started"]]));
    // 2 reruns and 9 fresh trials of 4 calls, and 9 of 2 calls with the old limit.
    assert_eq!(json!([done["total_llm_calls"], server.requests().len()]), json!([62, 62]));

    // A finished convergence says nothing about the agent as it is now.
    assert_ne!(converge(&project, "-r 2 -n 3")["started"], done["started"]);
    assert_eq!(server.requests().len(), 124);
}

#[test]
fn reruns_that_fail_are_no_plateau() {
    let (project, _server) = Project::served(CONFIG, |_| Answer::error(400, "down for repairs"));
    project.write("s.jsonl", sessions(1, 3, "partial"));
    let ran = project.run("converge s.jsonl").exits(3).tells("down for repairs");
    assert_eq!(ran.json()["convergence"]["status"], "rerun_failed");
    project.run("status").says("status: stalled");
}
