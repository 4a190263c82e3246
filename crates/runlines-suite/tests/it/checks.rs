//! Checks as a suite writes them, on traces made for each rule.

use runlines_core::checks::Status::{self, Error, Fail, Pass, Skip, Unobserved, Warn};
use runlines_core::checks::{Checks, Evidence};
use runlines_core::trace::Trace;
use serde_json::{Value, json};

use crate::support::loaded;

fn checks(blocks: &str) -> Checks {
    loaded(&format!("queries: [{{query: q, {blocks}}}]")).suite.cases[0].checks.clone()
}

fn trace(calls: Value, observed: bool) -> Trace {
    serde_json::from_value(json!({"spans": [{"tool_calls": calls}], "tools_observed": observed}))
        .unwrap()
}

fn statuses(blocks: &str, replies: &[&str], trace: &Trace) -> Vec<Status> {
    let results = checks(blocks).evaluate(&Evidence::of_texts(replies, trace));
    results.iter().map(|result| result.status).collect()
}

#[test]
fn what_was_not_observed_satisfies_no_rule() {
    let partly_seen = trace(json!([{"tool_name": "a"}]), false);
    for (blocks, expected) in [
        ("path: {forbidden_tools: [b]}", Error),
        ("path: {forbidden_tools: [a]}", Fail),
        ("path: {order: [a before b]}", Error),
        ("path: {expected_tools: [a]}", Pass),
        ("path: {expected_tools: [b]}", Unobserved),
        ("path: {expected_tools: []}", Warn),
        ("path: {max_tool_calls: 5, hard: true}", Error),
        ("path: {match_mode: strict}", Skip),
        ("cost: {max_cost_usd: 1}", Unobserved),
        ("retrieval: {tool: a, forbid_empty: true}", Unobserved),
        ("span_assertions: [{selector: {kind: TOOL, name: b}, asserts: []}]", Error),
    ] {
        assert_eq!(statuses(blocks, &["x"], &partly_seen), [expected], "{blocks}");
    }
}

#[test]
fn a_block_that_checks_nothing_gives_no_pass() {
    let blocks =
        "correctness: {expected_in_answer: []}, path: {forbidden_tools: []}, cost: {hard: true}";
    assert!(checks(blocks).is_empty());
    assert_eq!(statuses(blocks, &["x"], &trace(json!([]), true)), []);
}

#[test]
fn demands_look_at_the_last_reply_and_bans_at_every_one() {
    let blocks = "correctness: {expected_in_answer: [one], any_expected_in_answer: [TWO], not_in_answer: [one]}";
    assert_eq!(statuses(blocks, &["one", "two"], &Trace::words_only()), [Fail, Pass, Fail]);
}

#[test]
fn arguments_order_and_retrieval_are_checked() {
    let calls = json!([
        {"tool_name": "refund", "arguments": {"sum": 5.0, "why": "too late", "to": {"id": 1}}},
        {"tool_name": "verify", "result": "[{\"source\": \"Terms.md\"}]"},
        {"tool_name": "refund", "arguments": "{broken", "result": []},
    ]);
    for (blocks, expected) in [
        (
            "path: {tool_args: [{tool: refund, args: {sum: 5, why: {contains: late}, to.id: '1'}}]}",
            Pass,
        ),
        ("path: {tool_args: [{tool: refund, args: {sum: 5}, call: every}]}", Fail),
        ("path: {tool_args: [{tool: refund, args: {why: {regex: ^late}}}]}", Fail),
        ("path: {tool_args: [{tool: other, args: {}}]}", Fail),
        ("path: {order: [verify before refund]}", Fail),
        ("path: {order: [refund before verify, a before b]}", Pass),
        ("path: {tool_call_counts: {refund: 1}}", Warn),
        ("retrieval: {tool: verify, expected_sources: [terms.md]}", Pass),
        ("retrieval: {tool: verify, min_results: 2}", Warn),
        ("retrieval: {tool: refund, forbid_empty: true}", Warn),
        ("retrieval: {tool: refund, forbid_empty: true, refusal_markers: [sorry]}", Pass),
    ] {
        assert_eq!(
            statuses(blocks, &["Sorry."], &trace(calls.clone(), true)),
            [expected],
            "{blocks}"
        );
    }
}

#[test]
fn patterns_mean_what_they_mean_in_python() {
    let endless = "a".repeat(60);
    for (pattern, answer, expected) in [
        ("a$", "a\n", Pass),
        (r"a\Z", "a\n", Fail),
        ("[a&&b]", "&", Pass),
        ("[[a]", "[", Pass),
        (r"\<b\>", "<b>", Pass),
        ("^a{,2}{x}", "aa{x}", Pass),
        (r"^(a|a?)+\1(?<!a)b", &endless, Error),
    ] {
        let blocks = format!("correctness: {{regex_match: '{pattern}'}}");
        assert_eq!(statuses(&blocks, &[answer], &Trace::words_only()), [expected], "{pattern}");
    }
}

#[test]
fn a_mock_reply_passes_unless_it_drops_the_terms() {
    let blocks = "correctness: {expected_in_answer: [x1]}, path: {expected_tools: [b], order: [a before b], tool_args: [{tool: b, args: {n: 1}}]}";
    for (with_terms, first) in [(true, Pass), (false, Fail)] {
        let reply = checks(blocks).mock_reply("q", with_terms);
        assert_eq!(statuses(blocks, &[&reply.answer], &reply.trace), [first, Pass, Pass, Pass]);
    }
}
