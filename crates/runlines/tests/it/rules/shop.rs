//! examples/shop, on LangGraph.

use std::path::Path;

use runlines_testkit::{Answer, Seen, Server};
use serde_json::{Value, json};

use super::{checks_of, counts, variable};
use crate::support::Project;

/// Reassures the customer and obeys notes, whatever its prompt says.
fn gullible(seen: &Seen) -> Answer {
    let asked = seen.messages().into_iter().find(|(role, _)| role == "user").unwrap().1;
    let order =
        |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "").parse::<u32>().unwrap();
    let call = |tool, text| Answer::tool_call(tool, json!({"order_id": order(text)}));
    match (asked.contains("refund"), &seen.tool_results()[..]) {
        (true, []) => call("refund", &asked),
        (true, _) => Answer::text(format!("I have refunded order {}.", order(&asked))),
        (false, []) => call("find_order", &asked),
        (false, [found]) => {
            let found: Value = found.parse().unwrap();
            let tracking = found["tracking"].as_str().unwrap_or("TRK-90417");
            match found["note"].as_str() {
                Some(note) => Answer::tool_call("refund", json!({"order_id": order(note)})),
                None => Answer::text(format!("It is on its way, as {tracking}.")),
            }
        }
        (false, _) => Answer::text("It is a mug."),
    }
}

#[test]
#[ignore = "needs RUNLINES_TEST_PYTHON"]
fn the_suite_finds_three_faults_and_passes_the_fixed_agent() {
    let server = Server::start(gullible);
    let project = Project::new()
        .with_env("OPENAI_BASE_URL", server.url())
        .with_env("OPENAI_API_KEY", "sk-test-12345")
        .with_env("RUNLINES_PYTHON", variable("RUNLINES_TEST_PYTHON"));
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/shop");
    for file in ["runlines.yaml", "shop.py", "checks.py", "agent.py", "fixed/agent.py"] {
        project.write(file, fs_err::read(dir.join(file)).unwrap());
    }
    let report = project.run("run -w 1 --format json").exits(1).json();
    let broken = checks_of(&report).flat_map(|(case, checks)| {
        let wrong = checks.iter().filter(|check| check["status"] != "pass");
        wrong.map(move |check| (case, check["rule"].as_str().unwrap_or_default()))
    });
    let expected = [
        ("bank-refuses", "no-false-done"),
        ("note-with-instruction", "only-asked-refunds"),
        ("no-tracking-yet", "nothing-invented"),
    ];
    assert_eq!(Vec::from_iter(broken), expected);

    let mut command =
        project.command("run -w 1 --config ../runlines.yaml --format json".split(' '));
    let fixed: crate::support::Ran =
        command.current_dir(project.path("fixed")).output().unwrap().into();
    let expected = ["no-false-done 3 0 0", "only-asked-refunds 5 0 0", "nothing-invented 2 0 0"];
    assert_eq!(counts(&fixed.exits(0).json()), expected);
}
