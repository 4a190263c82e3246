use runlines_testkit::{Answer, Seen};
use serde_json::Value;

use crate::support::Project;
use crate::support::models::{calls_to, observation, rulings, talks};

fn with_policy(api: &str, script: fn(&Seen) -> Answer) -> (Project, runlines_testkit::Server) {
    let suite = talks(1).replace("base_url:", &format!("api: {api}, base_url:"));
    let (project, server) = Project::served(&(suite + "policy: policy.md\n"), script);
    (project.with_file("policy.md", "Never swear."), server)
}

fn talk(seen: &Seen) -> Answer {
    match seen.model.as_str() {
        "observer" => observation("continue", ""),
        "grader" => rulings(seen, "yes", "Fine"),
        _ => Answer::text("Fine."),
    }
}

/// The text blocks of a Messages request, each with whether it is marked.
fn blocks(seen: &Seen) -> Vec<(String, bool)> {
    let messages = seen.body["messages"].as_array().unwrap().iter();
    let contents = [&seen.body["system"]].into_iter().chain(messages.map(|one| &one["content"]));
    let block = |block: &Value| {
        let text = block.as_str().or(block["text"].as_str()).unwrap();
        (text.to_owned(), block.get("cache_control").is_some())
    };
    let of = |content: &Value| match content.as_array() {
        Some(blocks) => blocks.iter().map(block).collect(),
        None => vec![block(content)],
    };
    contents.flat_map(of).collect()
}

#[test]
fn each_request_begins_with_the_marked_blocks_of_the_one_before() {
    let (project, server) = with_policy("messages", talk);
    project.run("run").exits(0);
    for role in ["tester", "observer"] {
        let requests = Vec::from_iter(calls_to(&server, role).iter().map(blocks));
        assert!(requests.len() >= 2);
        for pair in requests.windows(2) {
            let marked = pair[0].iter().rposition(|(_, is_marked)| *is_marked).unwrap();
            assert!(marked > 0 && marked + 2 >= pair[0].len(), "{pair:?}");
            assert!((0..=marked).all(|n| pair[0][n].0 == pair[1][n].0), "{pair:?}");
        }
    }
    let judge = blocks(&calls_to(&server, "grader")[0]);
    assert!(judge[0].0.ends_with("Never swear.\n</policy>\n\n"));
    assert_eq!(Vec::from_iter(judge.iter().map(|block| block.1)), [true, true, false]);
    let of_agent = calls_to(&server, "agent");
    assert!(of_agent.iter().flat_map(blocks).all(|(_, is_marked)| !is_marked));
    project.run("run --replay latest").exits(0);
}

#[test]
fn marks_change_no_text_and_are_dropped_for_a_server_that_refuses_them() {
    let (project, server) = with_policy("messages", |seen| match seen.body.to_string() {
        body if body.contains("cache_control") => Answer::error(400, "unknown: cache_control"),
        _ => talk(seen),
    });
    project.run("run").exits(0);
    let requests = calls_to(&server, "grader");
    let text = |seen| String::from_iter(blocks(seen).into_iter().map(|(text, _)| text));
    assert_eq!((requests.len(), text(&requests[0])), (2, text(&requests[1])));
    assert_eq!(calls_to(&server, "observer").len(), 4);
}

#[test]
fn on_bedrock_only_claude_gets_cache_points() {
    let (project, server) = with_policy("converse", |seen| match seen.model.as_str() {
        "observer" => observation("continue", ""),
        "grader" => Answer::json(serde_json::json!({"c1": {"ruling": "yes", "quote": "Fine"}})),
        _ => Answer::text("Fine."),
    });
    let claude = "anthropic.claude-haiku-4-5";
    let suite = project.read("runlines.yaml");
    project.write("runlines.yaml", suite.replace("model: tester", &format!("model: {claude}")));
    project.run("run").exits(0);
    for seen in server.requests() {
        let points = seen.body.to_string().matches("cachePoint").count();
        assert_eq!(points, if seen.model == claude { 2 } else { 0 }, "{}", seen.model);
    }
}
