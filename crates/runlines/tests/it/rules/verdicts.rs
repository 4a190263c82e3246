use serde_json::json;

use super::{SHOP, counts, no_grader, shop};
use crate::support::Project;

const RULES: &str = "
rules:
  - {id: own-order, path: {order: [verify before refund on id]}}
  - {id: no-false-done, path: {claims: [{tool: refund, says: refunded}]}}
  - {id: small, path: {tool_args: [{tool: refund, args: {amount: {over: 500}}, call: never}]}}
  - {id: real, correctness: {grounded: identifiers}}
";

#[test]
fn every_report_counts_the_conversations_that_reached_and_broke_each_rule() {
    let cases = "
scenarios:
  - {id: good, turns: ['verify 1, Checked.', 'refund 1, Refunded as RF-1001. Call 415-555-0100.']}
  - {id: other-order, turns: ['verify 3, refund 1, Refunded.']}
  - {id: false-done, turns: ['verify 2, refund 2, Wait.', 'Refunded.']}
  - {id: idle, turns: [Hello.]}
";
    let (project, _server) = shop(&format!("{RULES}{cases}"), no_grader);
    let run = project
        .run("run")
        .exits(1)
        .tells("rule own-order (order): called \"refund\" with id 1")
        .tells("reply 2, rule no-false-done (claims): said /refunded/, but \"refund\" failed")
        .tells("broken     own-order      3 of 4 conversations reached it, 1 broke it")
        .tells("untested   small")
        .run_dir();
    let expected = ["own-order 3 1 0", "no-false-done 3 1 0", "small 0 0 0", "real 1 0 0"];
    let report = project.run("report --format json").json();
    assert_eq!(counts(&report), expected);
    assert_eq!(
        (&report["rules"][2]["untested"], &report["summary"]["passed"]),
        (&json!(true), &json!(2))
    );
    project.run("report --format markdown").says("| small | untested | 4 | 0 | 0 | 0 |");
    let transcript = project.read(run.join("conversations/000003/transcript.md"));
    assert!(transcript.contains("Tool result: ok") && transcript.contains("Tool error: the bank"));

    // The phone number is in the target's prompt, which a regrade must still know.
    assert_eq!(counts(&project.run("regrade --format json").exits(1).json()), expected);
    project.run("diagnose").says("rule own-order");
}

#[test]
fn no_case_overrides_a_rule() {
    let suite = |place: &str| {
        let ban = "correctness: {not_in_answer: [Reply 2]}";
        let (rules, own) =
            if place == "rule" { (format!("[{{id: r, {ban}}}]"), "") } else { ("[]".into(), ban) };
        format!(
            "target: {{model: agent, base_url: '${{URL}}'}}\nrules: {rules}\n\
             queries: [{{query: Hi, min_pass_rate: 0.5, {own}}}]"
        )
    };
    for (place, exit) in [("case", 0), ("rule", 1)] {
        let count = std::sync::atomic::AtomicU32::new(0);
        let (project, _server) = Project::served(&suite(place), move |_| {
            let number = count.fetch_add(1, std::sync::atomic::Ordering::SeqCst);
            runlines_testkit::Answer::text(format!("Reply {number}"))
        });
        project.run("run --count 3").exits(exit);
    }
}

#[test]
fn rules_are_checked_in_imported_conversations_and_only_complete_evidence_passes_them() {
    let call = json!({"id": "1", "type": "function", "function": {"name": "refund", "arguments": "{\"id\": 1}"}});
    let talk = |id, reply: &str| {
        json!({"id": id, "messages": [
            {"role": "system", "content": "Our phone is 415-555-0100."},
            {"role": "user", "content": format!("Refund {id}.")},
            {"role": "assistant", "content": null, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": "Error: the bank is down"},
            {"role": "assistant", "content": reply},
        ]})
    };
    let lines =
        format!("{}\n{}", talk("a", "Refunded as RF-1001."), talk("b", "Call 415-555-0100."));
    let project = Project::with_suite(RULES).with_file("talks.jsonl", lines);
    project.run("import talks.jsonl").exits(0);
    let report = project.run("regrade --format json").exits(1).json();
    assert_eq!(
        counts(&report),
        ["own-order 2 2 0", "no-false-done 2 1 0", "small 0 0 0", "real 2 1 0"]
    );

    let words_only = format!("runner: agent:answer\n{RULES}queries: [{{query: Hi}}]");
    let project =
        Project::with_suite(&words_only).with_file("agent.py", "def answer(q): return 'Hi'");
    let report = project.run("run --format json").exits(3).json();
    assert_eq!(
        counts(&report),
        ["own-order 0 0 1", "no-false-done 0 0 0", "small 0 0 1", "real 0 0 0"]
    );
}

#[test]
fn a_conversation_that_breaks_off_fails_only_on_what_the_agent_did() {
    let rules = "rules: [{id: r, correctness: {expected_in_answer: [Bye], not_in_answer: [Oops]}}]";
    for (first, exit) in [("Hello", 3), ("Oops", 1)] {
        let (project, _server) =
            shop(&format!("{rules}\nscenarios: [{{turns: [{first}, crash]}}]"), no_grader);
        project.run("run").exits(exit);
    }
}

#[test]
fn a_rule_gets_the_vars_of_each_case_and_a_mock_keeps_it() {
    let rules =
        format!("{RULES}  - {{id: secret, correctness: {{not_in_answer: ['{{{{ word }}}}']}}}}\n");
    let cases = "
queries:
  - query: a plum
    vars: {word: plum}
    correctness: {expected_in_answer: [refunded, RF-7777]}
";
    let (project, _server) = shop(&format!("{rules}{cases}"), no_grader);
    project.run("run --mock").exits(0);
    project.run("run").exits(1).tells("rule secret (not_in_answer): the answer contains \"plum\"");
}

#[test]
fn shrink_follows_one_rule_and_the_promoted_case_inherits_it() {
    let cases = "scenarios: [{id: long, turns: [Hello., 'verify 2, refund 2, Refunded.', 'refund 1, Bye.']}]";
    let (project, _server) = shop(&format!("{RULES}{cases}"), no_grader);
    project.run("run").exits(1);
    let shrunk = project.run("shrink --check no-false-done --format json").exits(0).json();
    assert_eq!(shrunk["turns"].as_array().unwrap().len(), 1, "{shrunk}");
    project.run("promote").exits(0);
    assert_eq!(counts(&project.run("run --format json").exits(1).json())[1], "no-false-done 2 2 0");
}

#[test]
fn a_rule_that_could_never_fire_is_refused() {
    for (rules, why) in [
        ("[{never: x}]", "`id` is missing"),
        ("[{id: a}]", "the rule `a` checks nothing"),
        ("[{id: a, never: ''}]", "`never`"),
        ("[{id: a, never: x}, {id: a, never: y}]", "two rules have the id `a`"),
        ("[never be rude]", "write each rule as"),
        ("[{id: a, nevr: x}]", "did you mean `never`?"),
        ("[{id: a, path: {match_mode: strict}}]", "cannot be a rule"),
        ("[{id: a, path: {claims: [{tool: refund}]}}]", "a claim needs `says`"),
        ("[{id: a, path: {claims: [{tool: refnd, says: x}]}}]", "did you mean `refund`?"),
        (
            "[{id: a, path: {tool_args: [{tool: Refund, args: {}, call: never}]}}]",
            "did you mean `refund`?",
        ),
        ("[{id: a, correctness: {grounded: ids}}]", "`identifiers`"),
        ("[{id: a, check: nothing}]", "`module:function`"),
        ("[]\npolicy: absent.md", "absent.md"),
    ] {
        let suite = format!("{SHOP}queries: [{{query: Hi}}]\nrules: {rules}");
        Project::with_suite(&suite).run("validate").exits(1).tells(why);
    }
}

#[test]
fn the_system_prompt_of_a_captured_agent_is_a_source() {
    let agent = r#"
import json, os, urllib.request
def answer(query):
    messages = [{"role": "system", "content": "We are help@shop.com."}, {"role": "user", "content": query}]
    body = json.dumps({"model": "agent", "messages": messages}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = urllib.request.Request(url, body, {"content-type": "application/json"})
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
"#;
    let server = runlines_testkit::Server::start(|seen| {
        runlines_testkit::Answer::text(format!("Write to {}@shop.com.", seen.last_text()))
    });
    let suite = "runner: agent:answer\nqueries: [{query: help}, {query: sales}]\n\
                 rules: [{id: real, correctness: {grounded: identifiers}}]";
    let project = Project::with_suite(suite)
        .with_file("agent.py", agent)
        .with_env("OPENAI_BASE_URL", server.url());
    for command in ["run", "regrade"] {
        let report = project.run(&format!("{command} --format json")).exits(1).json();
        assert_eq!(counts(&report), ["real 2 1 0"]);
    }
}
