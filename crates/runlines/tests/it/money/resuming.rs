use std::time::Duration;

use runlines_testkit::{Answer, Server};

use super::{DIME_MODEL, queries, with_runner};
use crate::support::Project;
use crate::support::models::{talks, usual};
use crate::support::waiting::until;

/// The server never answers its request with this index.
fn hanging_at(index: usize, answer: fn(&runlines_testkit::Seen) -> Answer) -> Server {
    Server::start(move |seen| match seen.index == index {
        true => Answer::hang(),
        false => answer(seen).after(Duration::from_millis(1)),
    })
}

fn kill_at(project: &Project, line: &str, server: &Server, index: usize) {
    let mut child = project.command(line.split_whitespace()).spawn().unwrap();
    until(|| server.requests().len() > index);
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn commands_that_sample_the_agent_go_on_after_a_kill_and_start_anew_after_their_end() {
    let bootstrap =
        "bootstrap --runner agent:answer --queries asked.txt --output new.yaml --force --yes";
    for line in ["record", "calibrate -n 4 --dry-run", bootstrap] {
        let server = hanging_at(2, |_| Answer::text("ok"));
        let project =
            with_runner(&server, "answer = ask", 4).with_file("asked.txt", "a\nb\nc\nd\n");
        kill_at(&project, &format!("{line} -w 1"), &server, 2);
        project.run(&format!("{line} -w 2")).exits(0).tells("Resuming 4 cases");
        assert_eq!(server.requests().len(), 5, "{line}");
        project.run(line).exits(0).tells("Running 4 cases");
        assert_eq!(server.requests().len(), 9, "{line}");
    }
}

#[test]
fn record_goes_on_after_its_budget_unless_the_suite_has_changed() {
    let (project, server) = Project::served(&queries(DIME_MODEL, 4), |_| Answer::text("ok"));
    project.run("record --max-calls 1").exits(3).tells("same command resumes");
    project.run("record --max-calls 3").exits(3);
    assert_eq!(server.requests().len(), 3);
    project.write("runlines.yaml", queries(&DIME_MODEL.replace("agent", "other"), 4));
    project.run("record").exits(0);
    assert_eq!(server.requests().len(), 7);
}

#[test]
fn regrade_and_fork_go_on_with_resume() {
    for line in ["regrade -w 1", "fork latest 1 --at 3 -n 2 -w 1"] {
        let (project, server) = Project::served(&talks(3), usual);
        let first = project.run("run").exits(0).run_dir();
        let line = line.replace("latest", first.file_name().unwrap().to_str().unwrap());
        project.run(&format!("{line} --max-calls 1")).exits(3).tells("runlines resume");
        project.run("resume --max-calls 99").exits(0);
        let resumed = server.requests().len() - 27;
        project.run(&line).exits(0);
        assert_eq!(server.requests().len(), 27 + 2 * resumed, "{line}");
    }
}

#[test]
fn diff_keeps_the_rulings_that_it_paid_for_until_it_has_all() {
    let rubric = "llm_judge: [{rule: Polite.}]";
    let suite = queries(DIME_MODEL, 2).replace("exact_match: ok", rubric)
        + "grader: {model: grader, base_url: '${URL}'}\nrun: {parallelism: 1}";
    let server = hanging_at(10, |seen| match seen.model.as_str() {
        "agent" => Answer::text("ok"),
        _ => Answer::json(serde_json::json!({"quote": "ok", "reason": "Fine.", "score": 5})),
    });
    let project = Project::with_suite(&suite).with_env("URL", server.url());
    project.run("record --version v1").exits(0);
    project.run("record --version v2").exits(0);
    let line = "diff --baseline v1 --compare v2 --config runlines.yaml";
    kill_at(&project, line, &server, 10);
    project.run(line).exits(0);
    assert_eq!(server.requests().len(), 8 + 4 + 1);
}
