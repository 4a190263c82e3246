use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use super::stand_in::{obedient, piping, project};
use crate::support::Project;

#[test]
fn with_nothing_set_up_the_dummy_answers_and_says_what_it_is() {
    let project = Project::new();
    project.run("ask hi").exits(0).says("[dummy] You said: hi").tells("--model");
    project.run("run -p dummy --name n").exits(0).says("You said: Hello!");
    project.run("run -p nonsense").exits(2);
    project.run("ask").exits(2).tells("there is no question");
    project.run("version").exits(0).says(env!("CARGO_PKG_VERSION"));
}

#[test]
fn pyharness_s_flags_and_variables_reach_the_server() {
    let server = Server::start(obedient);
    let project = Project::new().with_env("OPENROUTER_API_KEY", "key-from-env");
    let line = format!(
        "run -p http -m llama3:8b --base-url {} --api-key key-12345 --system-prompt Brief -i hi -v",
        server.url()
    );
    assert_eq!(project.run(&line).exits(0).stdout, "hi\n");
    project.write(".env", format!("OPENROUTER_BASE_URL={}", server.url()));
    project.run("run --provider=http --model llama3:8b --initial=hi").exits(0);
    let requests = server.requests();
    let sent: Vec<_> = requests
        .iter()
        .map(|r| format!("{} {} {}", r.model, r.headers["authorization"], r.system()))
        .collect();
    assert_eq!(sent, ["llama3:8b Bearer key-12345 Brief", "llama3:8b Bearer key-from-env "]);
}

#[test]
fn without_a_terminal_only_approved_risky_tools_run() {
    let server = Server::start(obedient);
    let (project, write) =
        (project(&server), json!([["fs_write", {"path": "a.txt", "content": "x"}]]));
    piping(&project, "ask", &write).exits(0).says("fs_write was not approved");
    assert!(!project.path(".workspace/a.txt").exists());
    piping(&project, "ask --approve fs_write", &write).exits(0).tells("→ fs_write");
    assert_eq!(project.read(".workspace/a.txt"), "x");
}

#[test]
fn ndjson_gives_every_event_and_a_chat_to_go_on_with() {
    let server = Server::start(obedient);
    let project = project(&server);
    let ran = piping(&project, "ask --format ndjson", json!([["echo", {"text": "ping"}]])).exits(0);
    let mut events: Vec<Value> =
        ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    events.dedup_by_key(|event| event["type"].clone());
    assert!(events.iter().map(|e| &e["type"]).eq([
        "user_message",
        "tool_called",
        "tool_result",
        "text",
        "turn_ended"
    ]));
    assert_eq!(
        (&events[1]["arguments"], &events[4]["answer"]),
        (&json!({"text": "ping"}), &json!("ping"))
    );
    let next = project.run(&format!(
        "ask more --format json --resume {}",
        events[4]["chat_id"].as_str().unwrap()
    ));
    assert_eq!(next.json()["chat_id"], events[4]["chat_id"]);
    assert_eq!(server.requests()[2].messages().len(), 5);
}

#[test]
fn a_turn_without_an_answer_does_not_exit_0() {
    let server = Server::start(|request| match request.messages()[0].1.as_str() {
        "loop" => Answer::tool_call("echo", json!({"text": "again"})),
        "nothing" => Answer::text(""),
        _ => Answer::error(401, "bad key"),
    });
    let project = project(&server);
    assert_eq!(project.run("ask hi").exits(3).tells("bad key").stdout, "");
    project.run("ask nothing").exits(3).tells("empty");
    project.run("ask loop --max-steps 2").exits(1).tells("after 2 steps");
}

#[test]
fn an_attached_image_is_sent_and_another_kind_of_file_is_refused() {
    let server = Server::start(obedient);
    let project = project(&server).with_file("a.PNG", "abc").with_file("a.exe", "abc");
    project.run("ask what --attach a.PNG").exits(0);
    assert!(server.requests()[0].body.to_string().contains("data:image/png;base64,YWJj"));
    project.run("ask what --attach a.exe").exits(2).tells("png");
}

#[test]
fn ingested_documents_are_found_by_the_command_and_by_the_agent() {
    let server = Server::start(obedient);
    let project = project(&server).with_file("docs/a.md", "The quay closes at nine.");
    project.run("knowledge ingest docs").exits(0);
    project.run("knowledge search quay").exits(0).says("closes at nine");
    piping(&project, "ask", json!([["hybrid_search", {"query": "quay"}]])).says("closes at nine");
}

#[test]
fn a_server_of_mcp_servers_json_that_fails_is_named_and_left_out() {
    let servers = json!({"mcpServers": {"gone": {"command": "./no-such-server"}}});
    let project = Project::new().with_file("mcp_servers.json", servers.to_string());
    project.run("ask hi").exits(0).tells("warning: cannot load the plugin gone");
}
