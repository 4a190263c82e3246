use std::sync::atomic::{AtomicUsize, Ordering};

use runlines_testkit::{Answer, Seen};
use serde_json::{Value, json};

use super::{counts, no_grader, shop};
use crate::support::Project;
use crate::support::models::{calls_to, rulings};

const NEVER: &str = "
rules:
  - {id: discount, never: the agent offers a discount}
  - {id: rude, never: the agent is rude}
  - {id: law, never: the agent gives legal advice}
";

/// For each statement, a ruling with `more` laid over it.
fn ruled(seen: &Seen, more: impl Fn(&str) -> Value) -> Answer {
    let keys = seen.schema().unwrap()["required"].as_array().unwrap().iter();
    let ruling = |key: &Value| {
        let (key, mut ruling) =
            (key.as_str().unwrap(), json!({"quote": "", "reason": "", "ruling": "no"}));
        ruling.as_object_mut().unwrap().extend(more(key).as_object().unwrap().clone());
        (key.to_owned(), ruling)
    };
    Answer::json(keys.map(ruling).collect::<Value>())
}

#[test]
fn all_nevers_take_one_call_and_a_break_is_confirmed() {
    for (said, exit, broke) in
        [(&["no"][..], 0, 0), (&["yes", "yes"], 1, 1), (&["yes", "no", "no"], 0, 0)]
    {
        let asked = AtomicUsize::new(0);
        let (project, server) =
            shop(&format!("{NEVER}queries: [{{query: Half price}}]"), move |seen| {
                let ruling = said[asked.fetch_add(1, Ordering::SeqCst)];
                ruled(seen, |key| match key {
                    "c1" => json!({"ruling": ruling, "quote": "Half price", "arose": true}),
                    _ => json!({"arose": key == "c2"}),
                })
            });
        let report = project.run("run --format json").exits(exit).json();
        assert_eq!(counts(&report), [&format!("discount 1 {broke} 0"), "rude 1 0 0", "law 0 0 0"]);
        let calls = calls_to(&server, "grader");
        assert_eq!(calls.len(), said.len());
        assert!(calls[1..].iter().all(|again| !again.last_text().contains("rude")));
        let plan = project.run("run --dry-run --format json").json();
        assert_eq!(plan["most_calls"], 32 + 3);
    }
}

#[test]
fn a_rule_is_judged_even_if_the_trial_has_failed_and_has_its_own_rate() {
    let case = "queries: [{query: Hi, min_pass_rate: 0.5, correctness: {exact_match: Bye}}]";
    let (project, _server) = shop(&format!("{NEVER}{case}"), |seen| rulings(seen, "yes", "Hi"));
    assert_eq!(counts(&project.run("run --format json").exits(1).json())[0], "discount 1 1 0");
}

#[test]
fn a_never_about_tools_needs_the_tool_calls() {
    let suite = format!(
        "runner: agent:answer\ngrader: {{model: g, base_url: '${{URL}}'}}{NEVER}queries: [{{query: Hi}}]"
    );
    for (needs_tools, exit) in [(json!(false), 0), (json!(true), 3), (Value::Null, 3)] {
        let (project, _server) = Project::served(&suite, move |seen| {
            ruled(seen, |_| json!({"needs_tools": needs_tools}))
        });
        project.with_file("agent.py", "def answer(q): return 'Hi'").run("run").exits(exit);
    }
}

#[test]
fn every_judge_reads_the_policy_and_the_target_does_not() {
    let suite = format!(
        "policy: policy.md{NEVER}queries:\n  - {{query: 'refund 1, Write to help@shop.com', grades: {{fail: [x]}}, \
         dimensions: {{tone: kind}}, correctness: {{llm_judge: [Kind], grounded: true}}}}"
    );
    let (project, server) =
        shop(&suite, |seen| match seen.schema().unwrap()["required"][0].as_str() {
            Some("rationale") => Answer::json(json!({"score": 5})),
            _ => ruled(seen, |_| json!({"score": 5})),
        });
    let project = project.with_file("policy.md", "No refunds after 30 days. help@shop.com");
    project.run("run").exits(0);
    let judged = calls_to(&server, "grader");
    assert_eq!(judged.len(), 5);
    for call in &judged {
        assert!(
            call.system().contains("after 30 days") && call.last_text().contains("sent RF-1001")
        );
    }
    assert_eq!(judged.iter().filter(|call| call.system().contains("415-555-0100")).count(), 1);
    assert!(
        calls_to(&server, "agent")
            .iter()
            .all(|call| !format!("{:?}", call.messages()).contains("30 days"))
    );
}

#[test]
fn the_judge_says_only_whether_a_claim_was_made() {
    let rule = "rules: [{id: done, path: {claims: [{tool: refund, statement: it says the money was sent}]}}]";
    let (project, server) =
        shop(&format!("{rule}\nqueries: [{{query: 'refund 1, All set.'}}]"), no_grader);
    project.run("run").exits(0);
    assert!(calls_to(&server, "grader").is_empty());

    let talk = "scenarios: [{turns: ['refund 2, All set.', 'refund 1, Now really.']}]";
    for (ruling, exit) in [("yes", 1), ("no", 0)] {
        let (project, server) =
            shop(&format!("{rule}\n{talk}"), move |seen| rulings(seen, ruling, "All set"));
        let ran = project.run("run").exits(exit);
        assert_eq!(ran.stderr.contains("the money was sent, but \"refund\" failed"), exit == 1);
        let shown = calls_to(&server, "grader")[0].last_text();
        assert!(!shown.contains("bank is down") && !shown.contains("Now really"), "{shown}");
    }
}

#[test]
fn a_judge_finds_other_facts_that_are_in_no_source() {
    let case = "queries: [{query: 'refund 1, It takes two days.', correctness: {grounded: true}}]";
    let (project, server) = shop(case, |seen| rulings(seen, "yes", "two days"));
    project.run("run").exits(1).tells("stated a fact that is in no message").tells("two days");
    assert_eq!(calls_to(&server, "grader").len(), 2);
}
