use runlines_testkit::{Answer, Server};

use super::{queries, with_runner};

#[test]
fn an_agent_that_went_around_capture_is_refused_unless_the_suite_says_so() {
    let server = Server::start(|_| Answer::text("ok"));
    let project = with_runner(&server, "answer = lambda query: ask(query, variable='URL')", 1);
    project.run("run").exits(0);
    project.run("run --replay latest").exits(2).tells("no model call").tells("capture: false");
    assert_eq!(server.requests().len(), 1);

    project.write("runlines.yaml", queries("{runner: 'agent:answer', capture: false}", 1));
    project.write(
        "agent.py",
        "import os\nanswer = lambda query: os.environ['GROQ_API_KEY'].replace('replay', 'ok')",
    );
    let project = project.with_env("GROQ_API_KEY", "real-0123456789");
    project.run("run --replay latest").exits(0).tells(": none. Roles that ran live: target.");
}

#[test]
fn a_turn_that_needs_no_model_is_replayed_with_the_rest() {
    let server = Server::start(|_| Answer::text("ok"));
    let project =
        with_runner(&server, "answer = lambda query: 'ok' if query == 'Q0' else ask(query)", 2);
    project.run("run").exits(0);
    project.run("run --replay latest").exits(0).tells(": target. Roles that ran live: none.");
    assert_eq!(server.requests().len(), 1);
}
