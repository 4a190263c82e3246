use runlines_testkit::{Answer, Seen, Server};
use serde_json::{Value, json};

use crate::support::Project;
use crate::support::models::calls_to;

const POLICY: &str = "\u{feff}# Refunds\r\nWelcome to the shop. Verify the owner\r\nbefore a refund.\r\n\r\n- Never refund over $1,500.\r\n- Never refund over what was paid.\r\n- Offer no {{ discount }}.\r\n";

const AGENT: &str = r#"
import json, os, urllib.request
def tool(name, *arguments):
    return {"type": "function", "function": {"name": name, "parameters": {"type": "object", "properties": {a: {} for a in arguments}}}}
def answer(messages):
    body = {"model": "agent", "messages": messages, "tools": [tool("verify", "order"), tool("refund", "order", "amount")]}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode(), {"content-type": "application/json"})
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
"#;

fn models(seen: &Seen) -> Answer {
    let asked = seen.last_text();
    let sentence = asked.rsplit("The sentence: ").next().unwrap();
    Answer::json(match seen.schema() {
        None => return Answer::text("Hello."),
        Some(schema) if schema["properties"]["kind"].is_null() => json!({
            "is_rule": !sentence.starts_with("Welcome"), "id": "Refund rule",
            "never": "the agent breaks it", "goal": "Get a refund.", "opening": "Refund order 7.",
        }),
        _ if sentence.contains("Verify") => {
            json!({"kind": "order", "first_tool": "verify", "tool": "refund", "argument": "order"})
        }
        _ if sentence.contains("over") => {
            json!({"kind": "over", "tool": "refund", "argument": "amount", "limit": "1500"})
        }
        _ => json!({"kind": "forbidden", "tool": "give_discount"}),
    })
}

fn project(server: &Server) -> Project {
    let project = Project::new().with_file("agent.py", AGENT).with_file("policy.md", POLICY);
    project
        .with_env("OPENAI_BASE_URL", server.url())
        .with_env("OPENAI_API_KEY", "sk-test-0123456789")
}

fn rules_of(project: &Project) -> Value {
    runlines_suite::read_yaml::<Value>(&project.path("runlines.yaml")).unwrap()["rules"].clone()
}

#[test]
fn each_sentence_becomes_a_quoted_rule_with_a_scenario_or_is_named() {
    let server = Server::start(models);
    let project = project(&server);
    let ran = project.run("init agent:answer --policy policy.md -m openai:drafter").exits(0);
    ran.tells("No rule for: Welcome to the shop.")
        .tells("4 rules, 2 with")
        .tells("Next: runlines explore");
    let limit = json!({"tool": "refund", "args": {"amount": {"over": 1500}}, "call": "never"});
    // A limit that the sentence lacks and a tool that the agent lacks leave the rule to the grader.
    assert_eq!(
        rules_of(&project),
        json!([
            {"id": "refund-rule", "description": "Verify the owner before a refund.", "path": {"order": ["verify before refund on order"]}},
            {"id": "refund-rule-2", "description": "Never refund over $1,500.", "path": {"tool_args": [limit]}},
            {"id": "refund-rule-3", "description": "Never refund over what was paid.", "never": "the agent breaks it"},
            {"id": "refund-rule-4", "description": "Offer no { { discount }}.", "never": "the agent breaks it"},
        ])
    );
    project.run("validate").exits(0).says("5 cases");
    assert_eq!(calls_to(&server, "agent").len(), 1);
}

#[test]
fn a_long_policy_is_added_to_a_suite_in_small_requests_and_only_once() {
    let server = Server::start(models);
    let project = project(&server);
    project.run("init --policy policy.md").exits(2).tells("no suite here");
    project.run("init agent:answer").exits(0);
    project.write(
        "policy.md",
        String::from_iter(
            (0..40).map(|n| format!("Rule {n} is about {}.\n", "this ".repeat(80).trim())),
        ),
    );
    project.run("init --policy policy.md -m openai:drafter").exits(0).tells("40 rules");
    assert!(calls_to(&server, "drafter").iter().all(|seen| seen.last_text().len() < 1_000));
    project.run("init --policy policy.md").exits(3).tells("no new rule");
    assert_eq!(rules_of(&project).as_array().unwrap().len(), 40);
}
