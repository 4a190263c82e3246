use std::collections::BTreeSet;

use runlines_testkit::{Answer, Server};
use serde_json::json;

use super::column;
use super::improving::{COACH, coached};
use crate::sdk_agents::{PATIENT, example, model};
use crate::sdk_capture::support::{python, without_telemetry};
use crate::support::Project;

#[test]
#[ignore = "needs RUNLINES_TEST_PYTHON and RUNLINES_TEST_NODE_DIR"]
fn two_models_by_two_prompts_on_the_unchanged_examples() {
    for name in ["openai-python", "openai-node"] {
        // The small model looks an order up only if it is told to.
        let server = Server::start(|seen| {
            match seen.model.contains("mini") && !seen.system().contains("Look") {
                true => Answer::text("It will come soon.").usage(10, 5),
                false => model(seen),
            }
        });
        let line = format!("run --variants all -n 4 -w 2 --format json {PATIENT}");
        let result = example(name, &server.url()).run(&line).exits(1).json();
        let names =
            ["gpt-5.4+careful", "gpt-5.4+short", "gpt-5.4-mini+careful", "gpt-5.4-mini+short"];
        assert_eq!(column(&result, "name"), json!(names));
        assert_eq!(column(&result, "verdict"), json!([null, "no_change", "no_change", "worse"]));
        assert!(column(&result, "cost_usd")[0].as_f64() > column(&result, "cost_usd")[2].as_f64());
        let sent = BTreeSet::from_iter(
            server.requests().iter().map(|seen| (seen.model.clone(), seen.system())),
        );
        assert_eq!(sent.len(), 4, "{sent:?}");
    }
}

#[test]
#[ignore = "needs RUNLINES_TEST_PEERS"]
fn improve_fixes_the_prompt_file_of_a_pydantic_ai_agent() {
    let agent = "
from pathlib import Path
from pydantic_ai import Agent
agent = Agent('openai:gpt-5.4-mini', instructions=Path('prompt.md').read_text().format(shop='Mill Lane'))
async def answer(query):
    return (await agent.run(query)).output
";
    let queries = String::from_iter((1..=8).map(|n| format!("  - query: Question {n}\n")));
    let suite = format!(
        "target: {{runner: 'agent:answer', prompt_file: prompt.md}}\n{COACH}
defaults: {{correctness: {{expected_in_answer: [deposit, Mill Lane]}}}}\nqueries:\n{queries}"
    );
    let (project, server) = Project::served(&suite, |seen| coached(seen, "Name the deposit.", &[]));
    let project = without_telemetry(project)
        .with_file("agent.py", agent)
        .with_file("prompt.md", super::PROMPT)
        .with_env("OPENAI_BASE_URL", server.url())
        .with_env("OPENAI_API_KEY", "sk-test-12345")
        .with_env("RUNLINES_PYTHON", python("sdks-python"));
    let result =
        project.run(&format!("improve -w 1 --apply --format json {PATIENT}")).exits(0).json();
    let sealed = &result["comparison"];
    assert_eq!(
        json!([
            result["applied"],
            sealed["cases"],
            sealed["baseline_rate"],
            sealed["candidate_rate"]
        ]),
        json!([true, 4, 0.0, 1.0])
    );
    project.run(&format!("run -w 1 {PATIENT}")).exits(0);
}
