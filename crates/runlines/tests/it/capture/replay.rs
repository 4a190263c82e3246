//! What may differ between a request and its recording.

use runlines_testkit::{Answer, Server};
use serde_json::json;

use super::{CLIENT, SAYS_OK, project};
use crate::support::Project;

const ASKS_THE_FILE: &str = "answer = lambda query: ask(open('prompt').read())";

#[test]
fn a_date_or_a_cache_key_is_ignored_and_the_summary_says_so() {
    let server = Server::start(|seen| Answer::text(format!("ok {}", seen.index)));
    let agent = "
def once():
    reply = post(open('prompt').read(), prompt_cache_key=os.urandom(8).hex())
    return json.load(reply)['choices'][0]['message']['content']
answer = lambda query: once() + once()";
    let project = project(&server.url(), agent, "correctness: {exact_match: ok 0ok 1}");
    project.write("prompt", "Today is 2026-12-29. Refund within 30 days.");
    let replay = format!("run --replay {}", project.run("run").exits(0).run_dir().display());

    project.write("prompt", "Today is 2027-01-02. Refund within 30 days.");
    project.run(&replay).exits(0).tells("in cache keys (1 trial), dates and times (1 trial).");
    project.write("prompt", "Today is 2027-01-02. Refund within 60 days.");
    project.run(&replay).exits(3).tells("Today is ‹ignored›. Refund within 60 days.");

    project.write("prompt", "Today is 2027-01-02. Refund within 30 days.");
    project.write("agent.py", format!("{CLIENT}{agent} + once()"));
    project.run(&replay).exits(3).tells("no recording");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn the_suite_can_name_more_after_the_recording_was_made() {
    let server = Server::start(|_| Answer::text("ok"));
    let project = project(&server.url(), ASKS_THE_FILE, SAYS_OK);
    project.write("prompt", "Ticket T-1001.");
    let replay = format!("run --replay {}", project.run("run").exits(0).run_dir().display());
    assert!(!project.run(&replay).exits(0).stderr.contains("ignored"));

    project.write("prompt", "Ticket T-77.");
    project.run(&replay).exits(3).tells("T-1001").tells("T-77");
    let suite = project.read("runlines.yaml");
    project.write("runlines.yaml", format!("{suite}\nrun: {{replay_ignore: ['T-\\d+']}}"));
    project.run(&replay).exits(0).tells("matches of `replay_ignore`");
    project.write("runlines.yaml", format!("{suite}\nrun: {{replay_ignore: ['T-(']}}"));
    project.run(&replay).exits(2).tells("not a valid regular expression");
}

#[test]
fn our_own_roles_ignore_the_same_in_every_format() {
    let server = Server::start(|seen| match seen.tool_results().is_empty() {
        true => Answer::tool_call("clock", json!({})),
        false => Answer::text("ok"),
    });
    for api in ["chat", "responses", "messages", "converse"] {
        let suite = |time: &str, cap: u32| {
            let tools = format!("[{{name: clock, replies: [{{reply: '{time}'}}]}}]");
            let model =
                format!("model: m, api: {api}, base_url: '{}', max_tokens: {cap}", server.url());
            format!("target: {{{model}, mock_tools: {tools}}}\nqueries: [{{query: Hi, {SAYS_OK}}}]")
        };
        let project = Project::with_suite(&suite("It is 17:42.", 9));
        let replay = format!("run --replay {}", project.run("run").exits(0).run_dir().display());
        project.write("runlines.yaml", suite("It is 09:05.", 9));
        project.run(&replay).exits(0).tells("dates and times");
        for changed in [suite("It is late.", 9), suite("It is 09:05.", 10)] {
            project.write("runlines.yaml", changed);
            project.run(&replay).exits(3).tells("no recording");
        }
    }
    assert_eq!(server.requests().len(), 8);
}
