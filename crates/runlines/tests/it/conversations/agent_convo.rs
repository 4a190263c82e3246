//! The files that agent-convo's users read, and the folders that it wrote.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::Project;
use crate::support::models::{calls_to, talks, usual};

const AT: &str = "2026-01-02T03:04:05.000006Z";

fn keys_of(project: &Project, file: &Path) -> Vec<String> {
    let text = project.read(file);
    let documents =
        serde_json::Deserializer::from_str(&text).into_iter::<Value>().map(Result::unwrap);
    let rows =
        documents.flat_map(|document| document.as_array().cloned().unwrap_or(vec![document]));
    rows.flat_map(|row| row.as_object().unwrap().keys().cloned().collect::<Vec<_>>()).collect()
}

#[test]
fn a_conversation_has_its_files_and_keys() {
    let (project, _server) = Project::served(&talks(2), usual);
    let dir = project.run("run --count 2").exits(0).run_dir();
    assert_eq!(project.read_json(dir.join("manifest.json"))["total_conversations"], 4);
    let file = |name: &str| dir.join("conversations/000003").join(name);
    let metadata = json!({
        "conversation_id": "000003", "case": "p/s1", "repetition": 2, "persona_id": "p", "persona_name": "Pat",
        "scenario_id": "s1", "scenario_goal": "Secret goal 1.", "max_turns": 6,
    });
    assert_eq!(project.read_json(file("metadata.json")), metadata);
    let state = project.read_json(file("state.json"));
    assert_eq!(
        json!([state["status"], state["turn"], state["next_agent"], state["grade"]]),
        json!(["completed", 6, null, "pass"])
    );
    assert_eq!(
        keys_of(&project, &file("transcript.jsonl"))[..4],
        ["turn", "agent", "content", "ts"]
    );
    assert_eq!(project.read(file("events.jsonl")).matches("observer_decision").count(), 3);
    assert!(
        project
            .read(file("transcript.md"))
            .contains("## Turn 2 - target\n\nReply 2 to Opener 1.\n")
    );
    project.run("export --format csv").says("conversations.csv");
    assert!(
        project
            .read("conversations.csv")
            .starts_with("conversation_id,turn,agent,content,ts\n000001,1,tester,Opener 1.,")
    );
}

#[test]
fn a_folder_that_it_left_half_written_opens_and_resumes() {
    let (project, server) = Project::served(&talks(3), usual);
    let manifest = json!({"run_id": "r", "name": "talks", "count": 1, "parallelism": 1, "total_conversations": 3, "created_at": AT});
    project.write("old/manifest.json", manifest.to_string());
    for n in 1..=2 {
        let write = |name: &str, text: String| {
            project.write(&format!("old/conversations/00000{n}/{name}"), text)
        };
        let metadata = json!({"persona_id": "p", "persona_name": "Pat", "scenario_id": format!("s{n}"), "scenario_goal": format!("Secret goal {n}."), "max_turns": 6});
        let row = |turn, agent, content| json!({"turn": turn, "agent": agent, "content": content, "ts": AT});
        write("metadata.json", metadata.to_string());
        write(
            "transcript.jsonl",
            format!(
                "{}\n{}\n{{\"turn\": 3, \"ag",
                row(1, "tester", "Hi"),
                row(2, "target", "Old reply")
            ),
        );
        write("events.jsonl", json!({"event": "observer_decision", "turn": 2, "decision": "continue", "feedback": "Old hint"}).to_string());
    }
    project.write(
        "old/conversations/000001/grade.json",
        r#"{"result": "fail", "rationale": "Rude."}"#,
    );

    assert_eq!(
        project.run("status old").exits(0).stdout,
        "completed: 1\ninterrupted: 1\npending: 1\n"
    );
    assert_eq!(project.run("export old --out -").stdout.lines().count(), 4);
    assert!(!project.path("old/run.db").exists(), "reading changes nothing");
    project.run("resume old").exits(2).tells("--config");
    project.write("other.yaml", talks(3).replace("goal 2", "aim 2"));
    project.run("resume old -c other.yaml").exits(2).tells("p/s2");
    project
        .run("resume old -c runlines.yaml -w 1")
        .exits(1)
        .tells("Rude.")
        .tells("2 passed, 1 failed");
    assert!(server.requests()[0].last_text().contains("Old hint"));
    assert_eq!(calls_to(&server, "agent").len(), 5);
}

#[test]
#[ignore = "needs agent-convo in RUNLINES_TEST_PEERS"]
fn its_own_starter_runs_unchanged_and_our_files_have_its_keys() {
    let project = Project::new();
    let program = Path::new(&std::env::var("RUNLINES_TEST_PEERS").unwrap())
        .join("agent-convo/bin/agent-convo");
    for arguments in [&["init"][..], &["run", "examples/tester_vs_target.yaml"]] {
        assert!(
            Command::new(&program)
                .args(arguments)
                .current_dir(project.path(""))
                .output()
                .unwrap()
                .status
                .success()
        );
    }
    let theirs = project.last_run().unwrap();
    project.run("status").says("completed: 1");
    let ours = project.run("run examples/tester_vs_target.yaml").exits(0).run_dir();
    let names = [
        "metadata.json",
        "state.json",
        "transcript.json",
        "transcript.jsonl",
        "events.jsonl",
        "grade.json",
    ];
    for file in names
        .map(|name| format!("conversations/000001/{name}"))
        .into_iter()
        .chain(["manifest.json".into()])
    {
        let present = keys_of(&project, &ours.join(&file));
        keys_of(&project, &theirs.join(&file))
            .iter()
            .for_each(|key| assert!(present.contains(key), "{file}: {key}"));
    }
    project.run(&format!("resume {} -c examples/tester_vs_target.yaml", theirs.display())).exits(0);
}
