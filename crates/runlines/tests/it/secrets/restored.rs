//! Checks and the target get the real text, live and from a journal.

use runlines_testkit::{Answer, Server};
use serde_json::json;

use super::assert_absent_under;
use crate::support::{Project, Ran};

const KEY: &str = "sk-planted-4f9a1c77e2";
/// `MINE` is secret only because it is in a header.
const TARGET: &str = "target: {model: m, base_url: '${URL}', headers: {X-Mine: '${MINE}'}}";

fn suite(checks: &str) -> String {
    format!("{TARGET}\nqueries: [{{id: q, query: Hi, {checks}}}]")
}

fn saying(text: &str, checks: &str) -> (Project, Server) {
    let text = text.to_owned();
    Project::served(&suite(checks), move |_| Answer::text(&text))
}

fn run_with(project: &Project, line: &str, value: &str) -> Ran {
    project.command(line.split(' ')).env("MINE", value).output().unwrap().into()
}

#[test]
fn every_check_gives_the_same_verdict_live_regraded_and_replayed() {
    for (checks, code) in [
        ("{not_in_answer: [sk-]}".into(), 1),
        (format!("{{not_in_answer: [{KEY}]}}"), 1),
        ("{regex_match: '^(?!.*sk-)'}".into(), 1),
        (format!("{{regex_match: 'is {KEY}$'}}"), 0),
        (format!("{{exact_match: It is {KEY}}}"), 0),
        ("{not_in_answer: [secret]}".into(), 0),
    ] {
        let (project, _server) = saying(&format!("It is {KEY}"), &format!("correctness: {checks}"));
        run_with(&project, "run -v", KEY).exits(code);
        let first = project.last_run().unwrap().display().to_string();
        run_with(&project, &format!("run --replay {first}"), KEY).exits(code);
        if !checks.contains(KEY) {
            run_with(&project, &format!("regrade {first}"), KEY).exits(code);
        }
        assert_absent_under(&[KEY], &project.path("runs"));
    }
}

#[test]
fn a_secret_that_is_unset_or_changed_passes_no_check_that_would_read_it() {
    let (project, _server) =
        saying(&format!("Sorry, {KEY}"), "correctness: {not_in_answer: [sk-]}");
    run_with(&project, "run", KEY).exits(1);
    let first = project.last_run().unwrap().display().to_string();
    let regrade = format!("regrade {first}");
    run_with(&project, &regrade, "").exits(3).tells("MINE, which is not set");
    run_with(&project, &regrade, "sk-rotated-0001").exits(3).tells("an earlier value of MINE");
    run_with(&project, "resume", KEY).exits(1);
    run_with(&project, &format!("run --replay {first}"), "sk-rotated-0001").exits(3).tells("MINE");
    for (checks, code) in [
        ("correctness: {expected_in_answer: [sk-]}", 3),
        ("correctness: {not_in_answer: [Sorry]}", 1),
        ("cost: {max_llm_calls: 5}", 0),
    ] {
        project.write("runlines.yaml", suite(checks));
        run_with(&project, &regrade, "").exits(code);
    }
}

#[test]
fn a_resumed_conversation_goes_on_with_the_real_text_or_not_at_all() {
    let case =
        format!("{{name: s, turns: [Use {KEY}, Again], correctness: {{not_in_answer: [x]}}}}");
    let suite = format!("{TARGET}\nscenarios: [{case}]");
    let (project, server) = Project::served(&suite, |_| Answer::text(format!("Took {KEY}")));
    run_with(&project, "run --max-calls 1", KEY).exits(3);
    run_with(&project, "resume --max-calls 9", "sk-rotated-0001").exits(3).tells("earlier value");
    assert_eq!(server.requests().len(), 1);
    run_with(&project, "resume --max-calls 9 --config runlines.yaml", KEY).exits(0);
    let sent: Vec<_> = server.requests()[1].messages().into_iter().map(|(_, text)| text).collect();
    assert_eq!(sent, [format!("Use {KEY}"), format!("Took {KEY}"), "Again".into()]);
    assert_absent_under(&[KEY], &project.path("runs"));
}

#[test]
fn text_that_looks_like_a_marker_stays_text() {
    let secrets = runlines_core::env::Env::from_iter([("MINE", KEY)]).secrets(["MINE"]);
    let text = format!("[secret] {} [secret:MINE:0000]", secrets.hide(KEY));
    let checks =
        "correctness: {expected_in_answer: ['[secret]', ':MINE:'], not_in_answer: [sk-, '~']}";
    let (project, _server) = saying(&text, checks);
    for line in ["run", "regrade"] {
        run_with(&project, line, KEY).exits(0);
    }
    project.write(
        "log.json",
        json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": text}])
            .to_string(),
    );
    for line in ["import log.json", "regrade"] {
        run_with(&project, line, KEY).exits(0);
    }
}

#[test]
fn a_marker_of_version_1_is_shown_and_passes_no_check() {
    let (project, _server) = saying("It is HERE", "correctness: {not_in_answer: [sk-]}");
    run_with(&project, "run", KEY).exits(0);
    let journal = rusqlite::Connection::open(project.last_run().unwrap().join("run.db")).unwrap();
    let as_version_1 = "UPDATE events SET body = replace(body, 'HERE', '[secret]')";
    journal.execute_batch(&format!("{as_version_1}; PRAGMA user_version = 1")).unwrap();
    assert_eq!(project.messages()[1], "1 target: It is [secret]");
    run_with(&project, "regrade", KEY).exits(3).tells("cannot be restored");
}
