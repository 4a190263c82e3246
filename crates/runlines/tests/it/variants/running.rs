use std::collections::BTreeSet;

use runlines_testkit::{Answer, Seen, Server};
use serde_json::json;

use super::{PROMPT, column, project};
use crate::support::Project;
use crate::support::models::calls_to;

const CROSSED: &str = "  prompt_file: prompt.md
variants: {models: [gpt-5.4, gpt-5.4-mini], prompts: [prompt.md, terms.md]}";

fn follows_the_prompt(seen: &Seen) -> Answer {
    let is_told = seen.system().contains("deposit");
    Answer::text(if is_told { "There is a deposit." } else { "Enjoy." }).usage(1000, 100)
}

fn crossed() -> (Project, Server) {
    let (project, server) = project(CROSSED, follows_the_prompt);
    (project.with_file("terms.md", "Name the deposit of {shop}.\n"), server)
}

fn sent(server: &Server) -> BTreeSet<String> {
    server
        .requests()
        .iter()
        .map(|seen| format!("{}: {}", seen.model, seen.system().trim()))
        .collect()
}

#[test]
fn the_cheapest_good_variant_is_chosen_and_bad_ones_stop_early() {
    let (project, server) = crossed();
    let ran = project.run("run --variants all -n 8 --format json").exits(1);
    let result = ran.json();
    let names = ["gpt-5.4+prompt", "gpt-5.4+terms", "gpt-5.4-mini+prompt", "gpt-5.4-mini+terms"];
    assert_eq!(column(&result, "name"), json!(names));
    assert_eq!(column(&result, "pass_rate"), json!([0.0, 1.0, 0.0, 1.0]));
    assert_eq!(column(&result, "verdict"), json!([null, "better", "no_change", "better"]));
    assert_eq!(column(&result, "trials"), json!([12, 96, 12, 96]));
    assert_eq!(result["choice"]["variant"], "gpt-5.4-mini+terms");
    let costs = column(&result, "cost_usd");
    assert!(
        costs[1].as_f64().unwrap() > costs[3].as_f64().unwrap() && costs[3].as_f64() > Some(0.0)
    );
    assert_eq!(server.requests().len(), 216);
    assert_eq!(sent(&server).len(), 4);
    assert!(sent(&server).contains("gpt-5.4-mini: Name the deposit of Mill Lane."));
    assert_eq!(project.read("prompt.md"), PROMPT);
    project.run("report --format markdown").says("Choose gpt-5.4-mini");
}

#[test]
fn variants_share_a_budget_take_turns_and_resume() {
    let (project, server) = crossed();
    project
        .run("run --variants all -n 3 -w 1 --max-calls 8")
        .exits(1)
        .tells("2 of 12")
        .tells("So far: ");
    assert_eq!((server.requests().len(), sent(&server).len()), (8, 4));
    project.write("prompt.md", "Sell bikes.");
    project.run("resume --max-calls 500").exits(2).tells("prompt.md differs");
    project.write("prompt.md", PROMPT);
    let result = project.run("resume --max-calls 500 --format json").exits(1).json();
    assert_eq!(column(&result, "trials"), json!([12, 36, 12, 36]));
    assert_eq!(server.requests().len(), 96);
    assert!(result["choice"]["variant"].is_null() && result["choice"]["count"].as_u64() > Some(3));
}

#[test]
fn without_the_flag_the_agent_is_left_alone() {
    let (project, server) = crossed();
    project.run("run").exits(1);
    assert_eq!(sent(&server), ["gpt-5.4: Rent the bikes of Mill Lane.".into()].into());
    project.run("run --variants gpt-5.4+term").exits(2).tells("gpt-5.4+terms");
    project.run("run -m gpt-5.4-mini").exits(1);
    assert_eq!(calls_to(&server, "gpt-5.4-mini").len(), 12);
}

#[test]
fn only_the_named_model_is_replaced() {
    let head = "  env: {SORTS: '1'}
  replace_model: gpt-5.4
variants: {new: {model: gpt-5.4-mini, system_prompt: Name the deposit.}}";
    let (project, server) = project(head, follows_the_prompt);
    project.run("run --variants new").exits(0);
    let expected = ["gpt-4o-mini: Sort the message.", "gpt-5.4-mini: Name the deposit."];
    assert_eq!(sent(&server), expected.map(String::from).into());
}

#[test]
fn a_swap_that_matched_no_call_is_no_tie() {
    let head = "  prompt_file: unused.md
variants:
  today: {}
  wording: {system_prompt: Be brief.}
  cheap: {model: gpt-5.4-mini, replace_model: claude-*}";
    let (project, _server) = project(head, |_| Answer::text("A deposit."));
    project.write("unused.md", "The agent never reads this.");
    let ran = project.run("run --variants all --format json").exits(3);
    let ran =
        ran.tells("no answered call contains the text of unused.md").tells("no call to claude-*");
    assert_eq!(column(&ran.json(), "pass_rate"), json!([1.0, null, null]));
    assert_eq!(column(&ran.json(), "verdict"), json!([null, null, null]));
}

#[test]
fn a_variant_that_breaks_a_rule_is_not_chosen() {
    let head = "variants: {models: [gpt-5.4, gpt-5.4-mini]}
rules: [{id: no-gifts, correctness: {not_in_answer: [free]}}]";
    let (project, _server) = project(head, |seen| {
        let is_generous = seen.model == "gpt-5.4-mini" && seen.last_text() == "Question 7";
        Answer::text(if is_generous { "The deposit is free." } else { "A deposit." }).usage(100, 10)
    });
    let result = project.run("run --variants all --margin 0.9 --format json").exits(1).json();
    assert_eq!(column(&result, "broken_rules"), json!([[], ["no-gifts"]]));
    assert_eq!(result["choice"]["variant"], "gpt-5.4");
}

#[test]
fn named_runs_are_compared_in_one_table() {
    let (project, _server) = project("", |seen| {
        Answer::text(if seen.model == "gpt-4o-mini" { "Enjoy." } else { "A deposit." })
            .usage(100, 10)
    });
    project.run("run -n 8 --name today").exits(0);
    project.run("run -n 8 --name small -m gpt-5.4-mini").exits(0);
    project.run("run -n 8 --name tiny -m gpt-4o-mini").exits(1);
    let result = project.run("compare today small tiny --format json").exits(1).json();
    assert_eq!(column(&result, "name"), json!(["today", "small", "tiny"]));
    assert_eq!(column(&result, "verdict"), json!([null, "no_change", "worse"]));
    assert_eq!(result["choice"]["variant"], "small");
    project.run("compare today small").exits(0);
    project.run("report tiny --format markdown").says("12 failed");
}

#[test]
fn a_model_that_never_answered_stays_untested() {
    let (project, _server) = project("  replace_model: gpt-5.4", |seen| match &*seen.model {
        "missing" => Answer::error(404, "no such model"),
        _ => Answer::text("A deposit."),
    });
    project.run("run --name today").exits(0);
    project.run("run --name new -m missing").exits(3).tells("The model was not tested");
    project.run("compare today new").exits(3).tells("The model was not tested");
    project.run("compare new today").exits(3);
    project.run("regrade new").exits(3).tells("The model was not tested");
}

#[test]
fn a_prompt_that_some_trials_lack_is_named_and_one_that_most_lack_is_untested() {
    let head = "  prompt_file: prompt.md\nvariants: {new: {system_prompt: Be brief.}}";
    for (reached, code) in [(9, 0), (2, 3)] {
        let (project, _server) = project(head, |_| Answer::text("A deposit."));
        let ran = project.with_env("ALTERS_AFTER", reached).run("run --variants new");
        ran.exits(code).tells(&format!("it reached only {reached} of 12 trials"));
    }
}
