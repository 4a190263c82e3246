use std::time::Duration;

use runlines_testkit::{Answer, Server};

use crate::support::models::{calls_to, observation, rulings, talks, talks_in_order, usual};
use crate::support::waiting::{interrupt, until};
use crate::support::{Project, Ran};

#[test]
fn resume_needs_no_suite_and_retries_errors_but_never_failures() {
    let (project, server) = Project::served(&talks_in_order(2), |seen| match seen.index {
        8 => rulings(seen, "no", ""),
        17 => Answer::error(400, "not now"),
        _ => usual(seen),
    });
    project.run("run").exits(1).tells("1 failed, 1 incomplete");
    assert_eq!(project.run("status").stdout, "completed: 1\nfailed: 1\n");
    std::fs::remove_file(project.path("runlines.yaml")).unwrap();
    let dir = project.run("resume latest").exits(1).tells("1 passed, 1 failed").run_dir();
    assert_eq!(server.requests().len(), 19);
    assert_eq!(
        project.read_json(dir.join("conversations/000002/state.json"))["status"],
        "completed"
    );
    project.run("resume").exits(1);
    assert_eq!(server.requests().len(), 19);
}

#[test]
fn a_resume_keeps_pending_feedback_and_a_decision_to_halt() {
    let (project, server) = Project::served(&talks(1), |seen| match seen.index {
        4 => observation("halt_success", ""),
        _ => usual(seen),
    });
    project.run("run --max-calls 2").exits(3);
    project.run("resume --max-calls 5").exits(3);
    assert!(server.requests()[2].last_text().contains("Ask about the price."));
    project.run("resume --max-calls 99").exits(0);
    assert_eq!((server.requests().len(), calls_to(&server, "agent").len()), (6, 2));
}

#[test]
fn resume_takes_a_changed_endpoint_and_refuses_a_changed_case() {
    let (project, _down) = Project::served(&talks(2), |_| Answer::error(400, "moved"));
    project.run("run").exits(3);
    let resume = |from: &str, to: &str| {
        project.write("other.yaml", talks(2).replace(from, to));
        project.run("resume latest --config other.yaml")
    };
    resume("Secret goal 2.", "Another.").exits(2).tells("`goal` of the case p/s2 has changed");
    resume("id: s1", "id: s9").exits(2).tells("the case p/s1 is gone");
    resume("Sell bikes.", "Sell cars.").exits(2).tells("the target's prompt");
    let moved = Server::start(usual);
    resume("${URL}", &moved.url()).exits(0);
    assert_eq!(moved.requests().len(), 18);
}

#[test]
fn a_live_run_shows_in_status_and_admits_no_second_writer() {
    let (project, server) = Project::served(&talks_in_order(3), |seen| {
        if seen.index == 10 { Answer::hang() } else { usual(seen) }
    });
    let mut child = project.command(["run"]).spawn().unwrap();
    until(|| server.requests().len() == 11);
    let state = project.last_run().unwrap().join("conversations/000002/state.json");
    until(|| std::fs::read_to_string(&state).is_ok_and(|state| state.contains("running")));
    assert_eq!(project.run("status").exits(0).stdout, "completed: 1\nrunning: 1\npending: 1\n");
    project.run("resume").exits(2).tells("another process");

    child.kill().unwrap();
    child.wait().unwrap();
    project.run("status").says("interrupted: 1");
    project.run("resume").exits(0);
    assert_eq!(server.requests().len(), 28);
}

#[test]
fn one_interrupt_keeps_the_call_in_flight() {
    let (project, server) = Project::served(&talks_in_order(2), |seen| {
        usual(seen).after(Duration::from_secs((seen.index == 3).into()) * 2)
    });
    let child = project.command(["run"]).spawn().unwrap();
    until(|| server.requests().len() == 4);
    interrupt(&child);
    Ran::from(child.wait_with_output().unwrap()).exits(130).tells("runlines resume");
    assert_eq!((server.requests().len(), project.messages().len()), (4, 4));
    project.run("resume").exits(0);
    assert_eq!(server.requests().len(), 18);
}

#[test]
fn a_second_interrupt_stops_at_once() {
    let (project, server) =
        Project::served(
            &talks(1),
            |seen| if seen.index == 1 { Answer::hang() } else { usual(seen) },
        );
    let log = std::fs::File::create(project.path("log")).unwrap();
    let mut child = project.command(["run"]).stderr(log).spawn().unwrap();
    until(|| server.requests().len() == 2);
    interrupt(&child);
    until(|| project.read("log").contains("Ctrl-C again"));
    interrupt(&child);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    project.run("resume").exits(0);
}

#[test]
fn a_stateful_target_starts_over_and_the_tester_is_not_paid_again() {
    let suite = talks(1).replace("system_prompt:", "stateful: true, system_prompt:");
    let (project, server) = Project::served(&suite, usual);
    project.run("run --max-calls 5").exits(3);
    project.run("resume --max-calls 99").exits(0);
    let calls = ["agent", "tester", "observer"].map(|model| calls_to(&server, model).len());
    assert_eq!((calls, project.messages().len()), ([5, 2, 3], 6));
}

#[test]
fn a_journal_of_format_2_opens_whole() {
    let project = Project::new().with_file("runs/old/run.lock", "");
    let journal = rusqlite::Connection::open(project.path("runs/old/run.db")).unwrap();
    journal.execute_batch(include_str!("../../fixtures/journal-v2.sql")).unwrap();
    let report = project.run("report runs/old --format json").exits(0).json();
    assert_eq!(
        report["summary"]["trials"],
        serde_json::json!({"total": 3, "pass": 1, "fail": 1, "error": 1})
    );
    assert_eq!(project.messages()[3], "2 target: The key is [secret:SHOP_KEY:0ecc], and");
}

#[test]
fn a_journal_of_format_1_opens_whole_and_a_newer_one_is_refused() {
    let project = Project::new().with_file("runs/old/run.lock", "");
    let journal = rusqlite::Connection::open(project.path("runs/old/run.db")).unwrap();
    journal.execute_batch(include_str!("../../fixtures/journal-v1.sql")).unwrap();
    let report = project.run("report runs/old --format json").exits(0).json();
    assert_eq!(
        report["summary"]["trials"],
        serde_json::json!({"total": 3, "pass": 1, "fail": 1, "error": 1})
    );
    assert_eq!(project.messages()[..2], ["1 tester: When?", "1 target: It has shipped."]);

    journal.pragma_update(None, "user_version", 3).unwrap();
    project.run("status runs/old").exits(2).tells("upgrade runlines");
    project.run("resume runs/old").exits(2).tells("upgrade runlines");
}

#[test]
fn resuming_a_large_run_writes_the_folders_that_it_lacks() {
    let suite = "
target: {model: 'fake:agent'}
scenarios: [{id: s, turns: [Hi, Bye], correctness: {not_in_answer: [secret]}}]";
    let project = Project::with_suite(suite);
    let dir = project.run("run -n 200").exits(0).run_dir();
    let (folder, marker) = (dir.join("conversations/000007"), dir.join(".files-complete"));
    std::fs::remove_dir_all(&folder).unwrap();
    project.run("resume").exits(0);
    assert!(folder.join("grade.json").is_file());
    // As after a kill.
    std::fs::remove_file(&marker).unwrap();
    std::fs::remove_file(folder.join("state.json")).unwrap();
    project.run("resume").exits(0);
    assert!(folder.join("state.json").is_file() && marker.is_file());
}
