use runlines_testkit::{Answer, Server};
use serde_json::json;

use super::stand_in::{obedient, piping, project};

#[test]
fn chats_are_kept_apart_listed_searched_resumed_and_deleted() {
    let server = Server::start(obedient);
    let project = project(&server);
    let ran = piping(
        &project,
        "chat --system-prompt Brief",
        "\u{feff}walrus\r\n\r\n/etc/hosts\n/new\nheron\nQUIT\nunread\n",
    );
    assert_eq!(ran.exits(0).stdout, "walrus\n/etc/hosts\nheron\n");
    assert!(server.requests().iter().map(|request| request.messages().len()).eq([2, 4, 2]));

    assert_eq!(project.run("chats list").says("heron").stdout.lines().count(), 2);
    let id = project.run("chats search walrus").exits(0).stdout[..8].to_owned();
    piping(&project, &format!("chat --resume {id}"), "more\n")
        .exits(0)
        .tells("| Assistant: /etc/hosts");
    let resumed = server.requests().pop().unwrap();
    assert_eq!((resumed.system().as_str(), resumed.messages().len()), ("Brief", 6));
    project.run("chats show").says("User: walrus").says("Assistant: more");
    project.run(&format!("chats delete {id}")).exits(0);
    project.run(&format!("chat --resume {id}")).exits(2).tells("there is no chat");
}

#[test]
fn a_script_goes_on_after_a_bad_command_and_does_not_exit_0() {
    let server = Server::start(obedient);
    piping(&project(&server), "chat", "/nope\nhi\n").exits(3).tells("/help").says("hi");
}

#[test]
fn a_long_chat_is_compacted_in_requests_and_whole_in_the_store() {
    let server = Server::start(|request| match request.last_text().starts_with("Summarise") {
        true => Answer::text("THE GIST"),
        false => Answer::text("ok"),
    });
    let project = project(&server);
    let lines: String = (0..8).map(|turn| format!("turn{turn} {}\n", "word ".repeat(60))).collect();
    piping(&project, "chat --compact-above 500", lines).exits(0);
    let last = server.requests().into_iter().rfind(|r| r.last_text().starts_with("turn7")).unwrap();
    assert!(last.system().contains("THE GIST") && !last.body.to_string().contains("turn0"));
    project.run("chats show").says("turn0");
}

#[test]
fn a_plan_is_shown_and_outlasts_the_process() {
    let server = Server::start(|request| match request.last_text().starts_with("Break the task") {
        true => {
            Answer::json(json!([{"title": "dig"}, {"title": "fill", "depends_on": ["step-1"]}]))
        }
        false => obedient(request),
    });
    let project = project(&server);
    piping(&project, "chat", json!([["workflow_execute", {"task": "a hole"}]]))
        .exits(0)
        .tells("step-2 is done");
    piping(&project, "chat --resume", "/plan").exits(0).says("completed step-2: fill ← step-1");
}

#[test]
#[ignore = "needs Python"]
fn a_plugin_is_loaded_and_unloaded_between_turns() {
    let server = Server::start(obedient);
    let project = project(&server)
        .with_env("RUNLINES_PYTHON", std::env::var("RUNLINES_TEST_PYTHON").unwrap())
        .with_file("sums.py", "def double(n: int) -> int:\n    return 2 * n\n");
    let call = json!([["double", {"n": 21}]]);
    let script = format!(
        "/plugin load sums.py\n/plugin list\n{call}\n/plugin reload sums\n/plugin unload sums\n{call}\n"
    );
    let expected = "sums (sums.py): double\n42\nthere is no tool named \"double\"\n";
    assert_eq!(piping(&project, "chat", script).exits(0).stdout, expected);
}
