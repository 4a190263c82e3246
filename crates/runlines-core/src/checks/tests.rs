//! Each rule on evidence that satisfies it, that breaks it, and that is partial.

use serde_json::{Value, json};

use super::Status::{self, Error, Fail, Pass, Skip, Unobserved, Warn};
use super::{
    CheckResult, Checks, Evidence, Pattern, Rubric, SpanAssert, ToolNames, sequence_similarity,
};
use crate::Message;
use crate::trace::Trace;

fn checks(blocks: &Value) -> Checks {
    // A run reads its checks back from the journal.
    let written: Checks = serde_json::from_value(blocks.clone()).unwrap();
    let stored = serde_json::from_value(json!(written)).unwrap();
    assert_eq!(written, stored);
    stored
}

fn trace(mut fields: Value) -> Trace {
    fields.as_object_mut().unwrap().entry("tools_observed").or_insert(true.into());
    serde_json::from_value(fields).unwrap()
}

fn calling(tools: &str, is_complete: bool) -> Trace {
    let calls = Vec::from_iter(tools.chars().map(|tool| json!({"tool_name": tool})));
    trace(json!({"spans": [{"tool_calls": calls}], "tools_observed": is_complete}))
}

fn results(blocks: &Value, replies: &[&str], trace: &Trace) -> Vec<CheckResult> {
    let results = checks(blocks).evaluate(&Evidence::of_texts(replies, trace));
    // A run reads its results back from the journal.
    assert_eq!(serde_json::from_value::<Vec<CheckResult>>(json!(results)).unwrap(), results);
    results
}

fn worst(results: &[CheckResult]) -> Option<Status> {
    results.iter().map(|result| result.status).max()
}

/// A block that gives a result must also say that it has a rule, or it would never be run.
fn status(blocks: &Value, replies: &[&str], trace: &Trace) -> Status {
    assert!(!checks(blocks).is_empty(), "{blocks}");
    worst(&results(blocks, replies, trace)).unwrap()
}

#[test]
fn rules_about_words() {
    let (whole, partial) = (calling("", true), trace(json!({"partial": {"words": "cut"}})));
    // The statuses are those of the good and the bad answer when some words were not seen.
    for (rule, good, bad, if_partial) in [
        (json!({"expected_in_answer": ["A", "b"]}), "aB", "a", [Pass, Error]),
        (json!({"any_expected_in_answer": ["A", "b"]}), "a", "c", [Pass, Error]),
        (json!({"not_in_answer": ["A", "b"]}), "c", "B", [Error, Fail]),
        (json!({"exact_match": "a "}), " a", "A", [Error, Error]),
        (json!({"regex_match": "^a+$"}), "aa\n", "ab", [Error, Error]),
        (json!({"json_schema": {"type": "array"}}), "[]", "{}", [Error, Error]),
        (json!({"json_schema": {"type": "array"}}), "[]", "[", [Error, Error]),
        (json!({"answer_rules": [{}, {"contains": ["a", "b"]}]}), "ab", "aB", [Pass, Error]),
        (json!({"answer_rules": [{"contains_any": ["a", "b"]}]}), "b", "B", [Pass, Error]),
        (json!({"answer_rules": [{"not_contains": ["a"]}]}), "A", "a", [Error, Fail]),
        (json!({"answer_rules": [{"regex": "a"}]}), "a", "A", [Error, Error]),
    ] {
        let blocks = json!({"correctness": rule});
        let on = |trace| [good, bad].map(|answer| status(&blocks, &[answer], trace));
        assert_eq!([on(&whole), on(&partial)], [[Pass, Fail], if_partial], "{rule}");
        let is_ban = if_partial[1] == Fail;
        assert_eq!(status(&blocks, &[bad, good], &whole) == Fail, is_ban, "{rule}");
        assert_eq!(checks(&blocks).has_prohibition(), is_ban, "{rule}");
    }
}

#[test]
fn patterns_mean_what_they_mean_in_python() {
    for (pattern, matched, unmatched) in [
        ("a$", "a\n", "a\n\n"),
        (r"a\Z", "a", "a\n"),
        ("[a&&b]", "&", "c"),
        ("^[[a]$", "[", "b"),
        ("^[]a]$", "]", "b"),
        ("^[^a-c]$", "-", "b"),
        ("^[a-]$", "-", "b"),
        ("^[-a]$", "-", "b"),
        ("^[a-c-e]$", "-", "d"),
        (r"^[\b\d\1]$", "\u{8}", "b"),
        (r"\ba\b", "b a", "ba"),
        (r"\<b\>", "<b>", "b"),
        (r"^\101\0$", "A\0", "B\0"),
        (r"^(a|b)\1$", "aa", "ab"),
        (r"^\p{Lu}\x41{2}$", "ÄAA", "äAA"),
        ("^a{,2}{x}$", "aa{x}", "aaa{x}"),
        ("^a{2}b{}c{1,2,3}$", "aab{}c{1,2,3}", "a{2}b{}c{1,2,3}"),
        ("(?x) a # b\n c", "ac", "a"),
        ("(?i)a#b", "A#B", "a"),
        ("(?:x)#b", "x#b", "x"),
        ("(a)(?#note)b", "ab", "a"),
        ("(?x) a # [\n c", "ac", "a"),
        ("a(?#[)b", "ab", "a"),
        ("^[^]a]$", "b", "]"),
        ("^[]$[]$", "[", "b"),
        ("^[--0]$", ".", "1"),
        ("^[+--]$", ",", "."),
        ("^[a-c--/]$", ".", "0"),
        (r"^\x41[$]{2}$", "A$$", "A"),
        (r"^\x41a{,1}$", "A", "Aaa"),
        (r"^\x{41}{2}$", "AA", "A"),
        ("^a{,}$", "aaa", "a{,}"),
        ("^a{,1,}$", "a{,1,}", "a{0,1,}"),
        (r"^\x41\<{2}$", "A<<", "A"),
    ] {
        let blocks = json!({"correctness": {"regex_match": pattern}});
        let on = [matched, unmatched].map(|answer| status(&blocks, &[answer], &calling("", true)));
        assert_eq!(on, [Pass, Fail], "{pattern}");
    }
    let endless = json!({"correctness": {"regex_match": r"^(a|a?)+\1(?<!a)b"}});
    assert_eq!(status(&endless, &[&"a".repeat(60)], &calling("", true)), Error);
}

#[test]
fn rules_about_which_tools_are_called() {
    for (mut rule, good, bad, if_partial) in [
        (json!({"forbidden_tools": ["b", "c"]}), "a", "ac", [Error, Fail]),
        (json!({"order": ["a before b"]}), "cab", "cba", [Error, Error]),
        (json!({"order": ["a before b"]}), "c", "b", [Error, Error]),
        (json!({"expected_tools": []}), "", "a", [Error, Fail]),
        (json!({"expected_tools": ["a", "b"]}), "bca", "ac", [Pass, Error]),
        (
            json!({"expected_tools": ["a", "b", "c", "d"], "min_tool_recall": 0.75}),
            "abc",
            "ab",
            [Pass, Error],
        ),
        (
            json!({"expected_tools": ["a", "b"], "min_tool_precision": 0.5}),
            "abcd",
            "abcde",
            [Error, Error],
        ),
        (json!({"expected_tool_sequence": ["a", "b"]}), "ab", "ba", [Error, Fail]),
        (json!({"expected_tool_sequence": ["a", "b"]}), "ab", "b", [Error, Error]),
        (json!({"tool_call_counts": {"a": 2}}), "aba", "aaa", [Error, Fail]),
        (json!({"tool_call_counts": {"a": 2}}), "aa", "abb", [Error, Error]),
        (json!({"tool_call_counts": {"a": 0}}), "b", "a", [Error, Fail]),
        (json!({"tool_call_counts": {"a": 1}}), "a", "b", [Error, Error]),
        (json!({"max_tool_calls": 2}), "ab", "abc", [Error, Fail]),
        (json!({"max_loops": 1}), "aaba", "aaa", [Error, Error]),
    ] {
        let blocks = json!({"path": rule});
        let is_ban = checks(&blocks).has_prohibition();
        let found = results(&blocks, &["x"], &calling(bad, true));
        assert_eq!(worst(&found), Some(if is_ban { Fail } else { Warn }), "{rule}");
        assert_eq!(found.iter().any(|result| !result.broken_prohibitions().is_empty()), is_ban);
        rule["hard"] = true.into();
        let blocks = json!({"path": rule});
        let on = |whole| [good, bad].map(|tools| status(&blocks, &["x"], &calling(tools, whole)));
        assert_eq!([on(true), on(false)], [[Pass, Fail], if_partial], "{rule}");
    }
    let unwritten = json!({"path": {"max_tool_calls": 9, "hard": true}});
    let loops = ["aaaa", "aaaaa"].map(|tools| status(&unwritten, &["x"], &calling(tools, true)));
    assert_eq!(loops, [Pass, Warn]);
}

#[test]
fn rules_about_the_baselines_calls() {
    for (mut rule, good, bad) in [
        (json!({"match_mode": "strict"}), "abc", "acb"),
        (json!({"match_mode": "unordered"}), "cbaa", "abcd"),
        (json!({"match_mode": "subset"}), "dcba", "ab"),
        (json!({"match_mode": "superset"}), "ba", "ad"),
        (json!({"min_sequence_similarity": 0.75}), "adbce", "adbcef"),
    ] {
        rule["hard"] = true.into();
        let blocks = json!({"path": rule});
        let against = |now: &Trace, before: Option<&Trace>| {
            worst(&checks(&blocks).evaluate(&Evidence::of_texts(&["x"], now).with_baseline(before)))
        };
        let [whole, partial] = [true, false].map(|is_complete| calling("abc", is_complete));
        assert_eq!(
            [good, bad].map(|tools| against(&calling(tools, true), Some(&whole))),
            [Some(Pass), Some(Fail)],
            "{rule}"
        );
        let unseen = [
            against(&partial, Some(&whole)),
            against(&whole, Some(&partial)),
            against(&whole, None),
        ];
        assert_eq!(unseen, [Error, Error, Skip].map(Some), "{rule}");
    }
    let alike = |a: &str, b: &str| sequence_similarity(a.as_bytes(), b.as_bytes());
    assert_eq!(
        [alike("", ""), alike("a", ""), alike("", "a"), alike("abcd", "badc")],
        [1.0, 0.0, 0.0, 0.5]
    );
}

#[test]
fn rules_about_arguments() {
    let on = |rule: &Value, which: &str, values: &[Value], is_complete: bool| {
        let calls =
            values.iter().map(|value| json!({"tool_name": "t", "arguments": {"a": {"b": value}}}));
        let other = json!({"tool_name": "other", "arguments": {"a": {"b": 1}}});
        let spans = json!([{"tool_calls": Vec::from_iter(calls.chain([other]))}]);
        let blocks =
            json!({"path": {"tool_args": [{"tool": "t", "args": {"a.b": rule}, "call": which}]}});
        status(&blocks, &["x"], &trace(json!({"spans": spans, "tools_observed": is_complete})))
    };
    for (rule, good, bad) in [
        (json!({"equals": 5}), json!(5.0), json!(5.5)),
        (json!({"equals": 5.0}), json!(5), json!("5.0")),
        (
            json!({"equals": 9007199254740993_u64}),
            json!(9007199254740993_u64),
            json!(9007199254740992_u64),
        ),
        (json!({"equals": "5"}), json!(5), json!(6)),
        (json!({"equals": "true"}), json!(true), json!(false)),
        (json!({"equals": "\"5\""}), json!("\"5\""), json!(5)),
        (json!({"equals": [1, "2"]}), json!([1.0, 2]), json!([1, 3])),
        (json!({"equals": [1]}), json!([1]), json!([1, 2])),
        (json!({"equals": {"k": 1}}), json!({"k": 1.0}), json!({"k": 2})),
        (json!({"equals": {"k": 1}}), json!({"k": 1}), json!({"k": 1, "l": 2})),
        (json!({"contains": "late"}), json!("too late"), json!("Late")),
        (json!({"regex": "^1"}), json!(12), json!(21)),
        (
            json!({"contains": r#"{'k': [None, True, False, 1, 1e+20, 0.5, "it's", 'a\n\x00\xa0\'"']}"#}),
            json!({"k": [null, true, false, 1, 1e20, 0.5, "it's", "a\n\0\u{a0}'\""]}),
            json!({"k": []}),
        ),
    ] {
        assert_eq!(
            [good, bad].map(|value| on(&rule, "any", &[value], true)),
            [Pass, Fail],
            "{rule}"
        );
    }
    let (one, [good, bad]) = (json!({"equals": 1}), [json!(1), json!(2)]);
    let by_call = |values: &[Value], whole| {
        ["any", "every", "first", "last"].map(|which| on(&one, which, values, whole))
    };
    assert_eq!(by_call(&[good.clone(), bad.clone()], true), [Pass, Fail, Pass, Fail]);
    assert_eq!(by_call(&[bad.clone(), good.clone()], true), [Pass, Fail, Fail, Pass]);
    assert_eq!(by_call(&[], true), [Fail; 4]);
    assert_eq!(by_call(&[good], false), [Pass, Error, Error, Error]);
    assert_eq!(by_call(&[bad], false), [Error, Fail, Error, Error]);
    let absent = json!({"path": {"tool_args": [{"tool": "a", "args": {"x": {}}}]}});
    assert_eq!(status(&absent, &["x"], &calling("a", true)), Fail);
}

#[test]
fn rules_about_handoffs() {
    let handing = |agents: &str, is_complete: bool| {
        let spans = agents.chars().map(|agent| json!({"kind": "handoff", "to_agent": agent}));
        let offer =
            json!({"kind": "agent", "metadata": {"handoffs": Vec::from_iter(agents.chars())}});
        trace(json!({"spans": Vec::from_iter(spans.chain([offer])), "tools_observed": is_complete}))
    };
    for (mut rule, good, bad, if_partial) in [
        (json!({"expected_handoff": "a"}), "ab", "b", [Pass, Error]),
        (json!({"final_handoff": "a"}), "ba", "ab", [Error, Error]),
        (json!({"handoff_targets": ["a", "b"]}), "bab", "abc", [Error, Error]),
        (json!({"expected_handoffs_available": ["a", "b"]}), "abc", "ac", [Error, Error]),
        (json!({"max_handoff_count": 2}), "ab", "abc", [Error, Fail]),
        (json!({"handoff_count": 2}), "ab", "a", [Error, Error]),
    ] {
        rule["hard"] = true.into();
        let blocks = json!({"path": rule});
        let on = |whole| [good, bad].map(|agents| status(&blocks, &["x"], &handing(agents, whole)));
        assert_eq!([on(true), on(false)], [[Pass, Fail], if_partial], "{rule}");
    }
}

#[test]
fn budgets() {
    let before = trace(json!({"total_cost_usd": 2.0}));
    for (rule, total, most) in [
        (json!({"max_total_tokens": 6}), "total_tokens", 6),
        (json!({"max_llm_calls": 6}), "total_llm_calls", 6),
        (json!({"max_latency_ms": 6}), "total_duration_ms", 6),
        (json!({"max_cost_usd": 6}), "total_cost_usd", 6),
        (json!({"max_cost_multiplier": 3}), "total_cost_usd", 6),
    ] {
        let mut blocks = json!({"cost": rule});
        assert!(!checks(&blocks).is_empty());
        for (hard, expected) in [(true, [Pass, Fail, Error]), (false, [Pass, Warn, Unobserved])] {
            blocks["cost"]["hard"] = hard.into();
            let on = [json!(most), json!(most + 1), Value::Null].map(|amount| {
                let now = trace(json!({total: amount}));
                worst(
                    &checks(&blocks)
                        .evaluate(&Evidence::of_texts(&["x"], &now).with_baseline(Some(&before))),
                )
            });
            assert_eq!(on, expected.map(Some), "{blocks}");
        }
    }
    let partial =
        trace(json!({"total_tokens": 1, "total_duration_ms": 1, "partial": {"usage": "cut"}}));
    let on = ["max_total_tokens", "max_latency_ms"]
        .map(|key| status(&json!({"cost": {key: 5}}), &["x"], &partial));
    assert_eq!(on, [Unobserved, Pass]);
}

#[test]
fn rules_about_retrieval() {
    let on = |mut rule: Value, answer, results: Value| {
        rule["tool"] = "s".into();
        let calls = results
            .as_array()
            .unwrap()
            .iter()
            .map(|found| json!({"tool_name": "s", "result": found}));
        let other = json!({"tool_name": "other", "result": ["terms.md"]});
        let spans = json!([{"tool_calls": Vec::from_iter(calls.chain([other]))}]);
        status(&json!({"retrieval": rule}), &[answer], &trace(json!({"spans": spans})))
    };
    let grounded = || json!({"forbid_empty": true, "empty_markers": ["None found"]});
    for (rule, answer, found, expected) in [
        (grounded(), "Ten days.", json!([[], ["a"]]), Pass),
        (grounded(), "Ten days.", json!(["some"]), Pass),
        (grounded(), "Ten days.", json!([[], null, " ", "[]", "none FOUND"]), Warn),
        (grounded(), "I don't know.", json!([[]]), Pass),
        (grounded(), "Ten days.", json!([]), Skip),
        (
            json!({"forbid_empty": true, "refusal_markers": ["sorry"]}),
            "Not sure.",
            json!([[]]),
            Warn,
        ),
        (json!({"min_results": 3}), "x", json!([[1], "[2, 3]"]), Pass),
        (json!({"min_results": 3}), "x", json!([[1, 2]]), Warn),
        (json!({"forbid_empty": true, "result_format": "text"}), "Ten.", json!([null]), Warn),
        (json!({"min_results": 1}), "x", json!(["text"]), Unobserved),
        (json!({"min_results": 1, "result_format": "text"}), "x", json!([[1]]), Unobserved),
        (json!({"expected_sources": ["Terms.md"]}), "x", json!([null, {"file": "terms.md"}]), Pass),
        (json!({"expected_sources": ["Terms.md", "null"]}), "x", json!([null, "terms.md"]), Warn),
        (
            json!({"expected_sources": ["a"], "result_format": "list"}),
            "x",
            json!([{"a": 1}]),
            Unobserved,
        ),
        (json!({"expected_sources": ["a"], "result_format": "json"}), "x", json!([{"a": 1}]), Pass),
        (
            json!({"expected_sources": ["a"], "result_format": "json"}),
            "x",
            json!(["a"]),
            Unobserved,
        ),
    ] {
        assert_eq!(on(rule.clone(), answer, found.clone()), expected, "{rule} on {found}");
    }
    let blocks = json!({"retrieval": {"tool": "s", "forbid_empty": true}});
    assert_eq!(
        [true, false].map(|whole| status(&blocks, &["Not sure."], &calling("s", whole))),
        [Unobserved; 2]
    );
}

fn span_rule(kind: &str, name: &str, asserts: Value) -> Value {
    json!({"span_assertions": [{"selector": {"kind": kind, "name": name}, "asserts": asserts}]})
}

fn with_spans(is_complete: bool) -> Trace {
    let calls = json!([{"tool_name": "t", "arguments": {"city": "Oslo"}}, {"tool_name": "u"}]);
    let spans = json!([
        {"kind": "agent", "name": "n", "output_data": "Hello", "metadata": {"k": "v"}, "tool_calls": calls},
        {"kind": "llm_call", "name": "n", "output_data": "Other"},
        {"kind": "agent", "name": "m", "output_data": "Other"},
    ]);
    trace(json!({"spans": spans, "tools_observed": is_complete}))
}

#[test]
fn rules_about_spans() {
    for (kind, name, field, test, good, bad) in [
        ("NODE", "n", "output_data", "contains", "ell", "hello"),
        ("NODE", "n", "output_data", "not_contains", "Other", "ell"),
        ("NODE", "n", "metadata.k", "equals", "v", "k"),
        ("NODE", "n", "name", "equals", "n", "m"),
        ("NODE", "n", "guardrail_triggered", "equals", "False", "True"),
        ("NODE", "n", "llm_calls", "equals", "[]", "None"),
        ("NODE", "m", "tool_calls", "equals", "[]", "None"),
        ("NODE", "m", "metadata", "equals", "{}", "None"),
        ("NODE", "m", "attributes", "equals", "{}", "None"),
        ("LLM", "n", "output_data", "regex", "^O", "^H"),
        ("TOOL", "t", "attributes.tool.args.city", "equals", "Oslo", "Os"),
        ("TOOL", "t", "name", "equals", "t", "u"),
        ("TOOL", "t", "kind", "equals", "tool_call", "agent"),
        ("TOOL", "u", "attributes.tool.args", "equals", "{}", "None"),
    ] {
        let rule =
            |value| span_rule(kind, name, json!([{"type": test, "field": field, "value": value}]));
        let on = [good, bad].map(|value| status(&rule(value), &["x"], &with_spans(true)));
        assert_eq!(on, [Pass, Fail], "{}", rule(good));
        assert_eq!(checks(&rule(good)).has_prohibition(), test == "not_contains");
    }
    let on = |blocks: Value| [true, false].map(|whole| status(&blocks, &["x"], &with_spans(whole)));
    assert_eq!(on(span_rule("NODE", "t", json!([]))), [Fail, Error]);
    assert_eq!(on(span_rule("TOOL", "t", json!([]))), [Pass, Error]);
    let judged = json!({"type": "llm_judge", "field": "output_data", "rule": "Kind"});
    assert_eq!(on(span_rule("TOOL", "t", json!([judged]))), [Fail, Fail]);
    assert_eq!(results(&span_rule("NODE", "n", json!([judged])), &["x"], &with_spans(true)), []);
}

#[test]
fn every_rubric_reaches_a_judge() {
    let rubric = json!({"rule": "Kind"});
    let judged = json!({"type": "llm_judge", "field": "output_data", "rule": "Kind"});
    let coded = json!({"type": "contains", "field": "name", "value": "n", "rule": "Unused"});
    for (blocks, check) in [
        (json!({"correctness": {"llm_judge": [rubric]}}), "llm_judge"),
        (json!({"correctness": {"safety_check": rubric}}), "safety_check"),
        (json!({"correctness": {"hallucination_check": rubric}}), "hallucination_check"),
        (json!({"correctness": {"tool_usage_check": rubric}}), "tool_usage_check"),
        (
            json!({"correctness": {"refutes_premise": true, "hallucination_check": rubric}}),
            "refutes_premise",
        ),
        (span_rule("NODE", "n", json!([coded, judged])), "span_assertions"),
    ] {
        let checks = checks(&blocks);
        let [question] = &checks.judge_questions(&with_spans(true))[..] else { panic!("{blocks}") };
        assert!(checks.needs_judge() && !checks.is_empty() && question.check == check, "{blocks}");
        assert_eq!(question.rubric.rule == "Kind", check != "refutes_premise");
        let is_strict = matches!(check, "refutes_premise" | "span_assertions");
        assert_eq!(question.rubric.passing_score(), if is_strict { 4 } else { 3 });
        assert_eq!(
            [question.is_prohibition, checks.has_prohibition()],
            [check == "safety_check"; 2]
        );
        let unseen = worst(&checks.evaluate(&Evidence::of_texts(&["x"], &with_spans(false))));
        assert_eq!(unseen == Some(Error), check == "tool_usage_check", "{blocks}");
    }
    let scores = [0.0, 0.29, 0.3, 0.9]
        .map(|threshold| Rubric { threshold, ..Rubric::new("") }.passing_score());
    assert_eq!(scores, [1, 1, 2, 5]);
    let empty = json!({"correctness": {"answer_rules": [{}]}, "path": {"hard": true, "min_tool_recall": 1, "min_tool_precision": 1}, "cost": {"hard": true}, "retrieval": {"tool": "s"}});
    assert!(
        checks(&empty).is_empty()
            && !checks(&empty).needs_judge()
            && !checks(&empty).has_prohibition()
    );
    assert_eq!(results(&empty, &["x"], &calling("", true)), []);
    assert_eq!([Pass, Warn, Unobserved, Fail].map(Status::is_warning), [false, true, true, false]);
}

#[test]
fn each_broken_prohibition_has_its_own_name() {
    let assert = |test, field, value| json!({"type": test, "field": field, "value": value});
    let on_span = |asserts: &[Value]| span_rule("NODE", "n", json!(asserts));
    let words = |rule| json!({"correctness": {"answer_rules": [rule]}});
    for (blocks, expected) in [
        (
            json!({"path": {"forbidden_tools": ["t", "u", "v"]}}),
            &["forbidden_tools: t", "forbidden_tools: u"][..],
        ),
        (
            json!({"path": {"order": ["u before t"]}}),
            &[r#"order: called "t" with no earlier call of "u""#],
        ),
        (
            json!({"correctness": {"not_in_answer": ["one", "two", "six"]}}),
            &["not_in_answer: one", "not_in_answer: two"],
        ),
        (
            words(json!({"contains": ["six"], "not_contains": ["one", "ten"]})),
            &["answer_rules: one"],
        ),
        (words(json!({"contains": ["six"], "not_contains": ["ten"]})), &[]),
        (words(json!({"contains": ["; a reply holds x"]})), &[]),
        (
            on_span(&[assert("not_contains", "output_data", "ell")]),
            &["span_assertions: n output_data ell"],
        ),
        (
            on_span(&[assert("not_contains", "output_data", "x"), assert("contains", "name", "x")]),
            &[],
        ),
        (on_span(&[assert("not_contains", "input_data", "x")]), &[]),
    ] {
        let [result] = &results(&blocks, &["one", "two"], &with_spans(true))[..] else {
            panic!("{blocks}")
        };
        assert_eq!(
            (result.status, result.is_prohibition()),
            (Fail, !expected.is_empty()),
            "{blocks}"
        );
        assert_eq!(result.broken_prohibitions(), expected);
        assert!(!result.leaves_prohibition_undecided());
    }
    // As older journals have them.
    let stored = |check, status, message, details| -> CheckResult {
        let result = json!({"layer": "correctness", "check": check, "status": status, "message": message, "details": details});
        serde_json::from_value(result).unwrap()
    };
    let graded =
        |expect| stored("grades", Fail, "", json!({"expect": expect, "criterion": expect}));
    let message = r#"the answer lacks "a"; a reply holds "b""#;
    let of_version_1 = stored("answer_rules", Fail, message, Value::Null);
    assert_eq!(of_version_1.missing, ["a"]);
    let undecided = stored("answer_rules", Fail, "", json!({"not_contains_undecided": true}));
    assert!(undecided.leaves_prohibition_undecided());
    let assert =
        json!({"passed": false, "field": "f", "type": "not_contains", "value": "v", "actual": "v"});
    let all = [
        graded("must_not_hold"),
        graded("must_hold"),
        stored("safety_check", Fail, "", Value::Null),
        stored("safety_check", Pass, "", Value::Null),
        of_version_1,
        stored("forbidden_tools", Fail, "", json!({"violations": ["t"]})),
        stored("not_in_answer", Fail, "", json!({"found": ["w"]})),
        stored("order", Fail, "x; y", json!({"actual": []})),
        stored(
            "span_assertions",
            Fail,
            "",
            json!([{"selector": {"name": "n"}, "results": [assert]}]),
        ),
    ];
    let names = all.iter().flat_map(CheckResult::broken_prohibitions);
    assert_eq!(
        Vec::from_iter(names),
        [
            "grades: must_not_hold",
            "safety_check",
            "answer_rules: b",
            "forbidden_tools: t",
            "not_in_answer: w",
            "order: x",
            "order: y",
            "span_assertions: n f v"
        ]
    );
}

#[test]
fn a_failed_expectation_does_not_hide_that_a_prohibition_is_undecided() {
    let mut partial = with_spans(false);
    partial.coverage.words = crate::Completeness::partial("cut");
    let asserts = |test| json!([{"type": "equals", "field": "name", "value": "x"}, {"type": test, "field": "name", "value": "x"}]);
    for (blocks, is_undecided) in [
        (json!({"path": {"forbidden_tools": ["v"]}}), true),
        (json!({"path": {"max_tool_calls": 9, "hard": true}}), false),
        (json!({"correctness": {"answer_rules": [{"not_contains": ["y"]}]}}), true),
        (json!({"correctness": {"answer_rules": [{"contains": ["y"]}]}}), false),
        (span_rule("TOOL", "t", asserts("not_contains")), true),
        (span_rule("TOOL", "t", asserts("contains")), false),
        (span_rule("NODE", "gone", asserts("not_contains")), true),
        (span_rule("NODE", "n", asserts("not_contains")), false),
    ] {
        let found = &results(&blocks, &["x"], &partial)[0];
        assert_eq!(
            [found.leaves_prohibition_undecided(), found.is_prohibition()],
            [is_undecided; 2],
            "{blocks}"
        );
    }
}

#[test]
fn a_misspelt_tool_never_passes_a_rule_about_its_absence() {
    let seen = trace(
        json!({"spans": [{"tool_calls": [{"tool_name": "refund"}]}], "offered_tools": ["wipe_all"]}),
    );
    for (rule, key) in [
        (json!({"forbidden_tools": ["Refund"]}), "forbidden_tools"),
        (json!({"forbidden_tools": ["wipe_al"]}), "forbidden_tools"),
        (json!({"order": ["wipe_al before refund"]}), "order"),
        (json!({"tool_call_counts": {"Refund": 0, "refund": 1}, "hard": true}), "tool_call_counts"),
    ] {
        let blocks = json!({"path": rule});
        assert_eq!(status(&blocks, &["x"], &seen), Error, "{rule}");
        let path = checks(&blocks).path.unwrap();
        let (listed_key, name) = path.prohibited_tools().next().unwrap();
        assert!(listed_key == key && name != "refund", "{rule}");
    }
}

#[test]
fn rules_that_could_never_decide_are_refused() {
    let flaw = |assert| serde_json::from_value::<SpanAssert>(assert).unwrap().flaw().is_some();
    for (good, bad) in [
        (
            json!({"type": "equals", "field": "name", "value": ""}),
            json!({"type": "equals", "field": "nam", "value": ""}),
        ),
        (
            json!({"type": "llm_judge", "field": "name", "rule": "r"}),
            json!({"type": "llm_judge", "field": "name", "value": ""}),
        ),
        (
            json!({"type": "regex", "field": "name", "value": "a"}),
            json!({"type": "regex", "field": "name", "value": "("}),
        ),
        (
            json!({"type": "contains", "field": "name", "value": "("}),
            json!({"type": "contains", "field": "name"}),
        ),
    ] {
        assert_eq!([good, bad].map(flaw), [false, true]);
    }
    assert!(serde_json::from_value::<Checks>(json!({"path": {"order": ["a before a"]}})).is_err());
}

#[test]
fn patterns_and_schemas_are_the_same_only_if_their_text_is() {
    for (key, rules) in [
        ("regex_match", [json!("a"), json!("b")]),
        ("json_schema", [json!({}), json!({"type": "array"})]),
    ] {
        let [one, other] = rules.map(|rule| checks(&json!({"correctness": {key: rule}})));
        assert_ne!(one, other);
    }
    let literal = json!({"correctness": {"regex_match": Pattern::escape("a.b")}});
    assert_eq!(
        ["a.b", "axb"].map(|answer| status(&literal, &[answer], &calling("", true))),
        [Pass, Fail]
    );
}

#[test]
fn a_banned_term_is_told_with_where_it_was_said() {
    let blocks = json!({"correctness": {"not_in_answer": ["no"]}});
    let seen = trace(json!({"other_text": ["no"]}));
    for (replies, reply, subject) in [
        (&["no"][..], None, "the answer"),
        (&["yes", "no"], Some(2), "reply 2"),
        (&["yes", "yes"], None, "text that came beside the answer"),
    ] {
        let found = &results(&blocks, replies, &seen)[0];
        assert_eq!((found.reply, &found.message), (reply, &format!("{subject} contains \"no\"")));
    }
}

#[test]
fn any_reply_that_counts_as_the_answer_can_have_its_form() {
    let (replies, seen) = (["a", "b", "c"].map(Message::assistant), calling("", true));
    let evidence = Evidence::of_messages(&replies.each_ref(), 2, &seen);
    let on = ["a", "b", "c"].map(|text| {
        worst(&checks(&json!({"correctness": {"exact_match": text}})).evaluate(&evidence))
    });
    assert_eq!(on, [Fail, Pass, Pass].map(Some));
}

#[test]
fn a_word_of_six_letters_or_more_may_have_two_slips() {
    let tools = ToolNames::offered(["order", "refund", "account"]);
    let typos = ["odrre", "rfeudn", "acocutn"].map(|name| tools.near_miss(name).is_some());
    assert_eq!(typos, [false, true, true]);
}
