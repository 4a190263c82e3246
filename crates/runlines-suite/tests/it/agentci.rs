//! Against the real AgentCI, and its own files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;

use fastrand::Rng;
use runlines_core::checks::{Checks, Evidence, Status};
use runlines_core::trace::Recording;
use serde_json::{Value, json};

use crate::support::Folder;

const TOOLS: [&str; 4] = ["search", "Search", "book", "pay"];
const AGENTS: [&str; 3] = ["billing", "tech", "sales"];
const TERMS: [&str; 6] = ["refund", "REFUND", "École", "30 days", "a&b", "straße"];
const ANSWERS: [&str; 8] = [
    "A Refund takes 30 days",
    "refund\n",
    " école a&b ",
    "STRASSE [x] <b>",
    "{\"n\": 3}",
    "{\"n\": \"3\"}",
    "ha ha\nrefund\nend",
    "",
];
const PATTERNS: [&str; 16] = [
    "refund$",
    r"refund\Z",
    "(?m)^refund$",
    "(?i)ÉCOLE",
    r"(\w+) \1",
    r"(?P<w>ha) (?P=w)",
    r"(?<=takes )\d+",
    "[x&&]",
    "[[]x[]]",
    r"\<b\>",
    r"^\w{,6}$",
    r#"{"n""#,
    "(?x) 30 \\  days # [why",
    r"[^\W\d]{7}",
    r"\101",
    "[+--]|^$",
];

fn pick<T: Clone>(random: &mut Rng, options: &[T]) -> T {
    options[random.usize(..options.len())].clone()
}

fn some(random: &mut Rng, options: &[&'static str], most: usize) -> Vec<&'static str> {
    (0..random.usize(..=most)).map(|_| pick(random, options)).collect()
}

fn trace(r: &mut Rng) -> Value {
    let values = [
        json!("SFO"),
        json!(true),
        json!(2.0),
        json!(1e-7),
        json!({"a": [1, null, "it's"]}),
        json!(null),
    ];
    let most = pick(r, &[1, 3, 12]);
    let calls: Vec<_> = some(r, &TOOLS, most)
        .iter()
        .map(|tool| json!({"tool_name": tool, "arguments": {"x": pick(r, &values)}}))
        .collect();
    let mut spans = vec![
        json!({"name": "main", "tool_calls": calls, "output_data": pick(r, &values), "metadata": {"handoffs": some(r, &AGENTS, 3)}}),
    ];
    spans.extend(
        some(r, &AGENTS, 3)
            .iter()
            .map(|agent| json!({"kind": "handoff", "name": "over", "to_agent": agent})),
    );
    json!({
        "spans": spans, "metadata": {"final_output": pick(r, &ANSWERS)},
        "total_tokens": r.u8(..4), "total_llm_calls": r.u8(..4), "total_duration_ms": r.u8(..4),
        "total_cost_usd": f64::from(r.u8(..4)) / 10.0,
    })
}

fn span_rule(r: &mut Rng) -> Value {
    let (kind, name, field) = pick(
        r,
        &[
            ("TOOL", "book", "attributes.tool.args.x"),
            ("TOOL", "pay", "attributes.tool.args"),
            ("NODE", "main", "output_data"),
            ("NODE", "main", "metadata.handoffs"),
            ("HANDOFF", "over", "to_agent"),
            ("NODE", "main", "guardrail_triggered"),
        ],
    );
    let value =
        pick(r, &["SFO", "True", "False", "2.0", "1e-07", "None, \"it's\"", "'x': ", "tech"]);
    let test = pick(r, &["contains", "not_contains", "equals", "regex"]);
    json!([{"selector": {"kind": kind, "name": name}, "asserts": [{"type": test, "field": field, "value": value}]}])
}

/// Each check in a block of its own, so that a block's status is that check's.
fn rules(r: &mut Rng) -> Vec<Value> {
    let share = |r: &mut Rng| pick(r, &[0.0, 0.4, 0.5, 0.8, 1.0]);
    let correctness = [
        ("expected_in_answer", json!(some(r, &TERMS, 2))),
        ("any_expected_in_answer", json!(some(r, &TERMS, 3))),
        ("not_in_answer", json!(some(r, &TERMS, 3))),
        ("exact_match", json!(pick(r, &ANSWERS).trim())),
        ("regex_match", json!(pick(r, &PATTERNS))),
        (
            "json_schema",
            json!({"type": "object", "properties": {"n": {"type": pick(r, &["integer", "string"])}}}),
        ),
    ];
    let path = [
        json!({"forbidden_tools": some(r, &TOOLS, 2)}),
        json!({"max_tool_calls": r.u8(..4)}),
        json!({"expected_tools": some(r, &TOOLS, 2)}),
        json!({"min_tool_recall": share(r), "expected_tools": some(r, &TOOLS, 3)}),
        json!({"min_tool_precision": share(r), "min_tool_recall": 0, "expected_tools": some(r, &TOOLS, 3)}),
        json!({"expected_tool_sequence": some(r, &TOOLS, 1)}),
        json!({"max_loops": r.u8(1..3)}),
        json!({"min_sequence_similarity": share(r)}),
        json!({"match_mode": pick(r, &["strict", "unordered", "subset", "superset"])}),
        json!({"expected_handoff": pick(r, &AGENTS)}),
        json!({"expected_handoffs_available": some(r, &AGENTS, 2)}),
        json!({"max_handoff_count": r.u8(..3)}),
    ];
    let cost = [
        ("max_total_tokens", json!(r.u8(..4))),
        ("max_llm_calls", json!(r.u8(..4))),
        ("max_latency_ms", json!(r.u8(..4))),
        ("max_cost_usd", json!(share(r) / 4.0)),
        ("max_cost_multiplier", json!(pick(r, &[0.5, 1.0, 2.0]))),
    ];
    (correctness.into_iter().map(|(key, value)| json!({"correctness": {key: value}})))
        .chain(path.map(|block| json!({"path": block})))
        .chain(cost.map(|(key, value)| json!({"cost": {key: value}})))
        .chain([json!({"span_assertions": span_rule(r)})])
        .collect()
}

fn ask_agentci(pairs: &[Value]) -> Vec<Vec<Value>> {
    let folder = Folder::new();
    let input = std::fs::File::open(folder.write("pairs.json", json!(pairs).to_string())).unwrap();
    let mut python = Command::new(std::env::var("RUNLINES_TEST_PYTHON").unwrap());
    let output = python
        .args(["-X", "utf8", "-c", include_str!("agentci_verdicts.py")])
        .stdin(input)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn compare(rule: &Value, evidence: &Evidence<'_>, theirs: &Value) -> Vec<(String, bool)> {
    let results = serde_json::from_value::<Checks>(rule.clone()).unwrap().evaluate(evidence);
    let worst = results.iter().map(|result| result.status).max().unwrap_or(Status::Skip);
    // AgentCI passes a forbidden name in the wrong letter case, which could never fire.
    if worst == Status::Error && results.iter().any(|r| r.message.contains("did you mean")) {
        assert_ne!(theirs["status"], "fail", "{rule}");
        return Vec::new();
    }
    // It only lowers letter case, so it does not find ß in SS.
    if rule.to_string().contains('ß') && evidence.answer().contains("STRASSE") {
        return Vec::new();
    }
    // AgentCI calls it a pass when nothing was checked.
    let expected = if theirs["status"] == "skip" { &json!("pass") } else { &theirs["status"] };
    assert_eq!(&json!(worst.max(Status::Pass)), expected, "{rule}\n{evidence:?}\n{theirs}");
    for result in &results {
        for name in [
            "tool_recall",
            "tool_precision",
            "sequence_similarity",
            "cost_multiplier",
            "loops_detected",
        ] {
            if let Some(ours) = json!(result.details).get(name) {
                assert_eq!(ours, &theirs["details"][name], "{name} for {rule}");
            }
        }
        let is_worded =
            ["json_schema", "match_mode", "span_assertions"].contains(&result.check.as_str());
        if let Some(details) =
            theirs["details"].get(&result.check).filter(|d| d.is_object() && !is_worded)
        {
            // A forbidden term that is written twice is found once.
            let once = |details: &Value| {
                let mut details = details.clone();
                if let Some(Value::Array(found)) = details.get_mut("found") {
                    let mut seen = BTreeSet::new();
                    found.retain(|term| seen.insert(term.to_string()));
                }
                details
            };
            assert_eq!(once(&json!(result.details)), once(details));
        }
    }
    let decided = results.into_iter().filter(|result| result.status != Status::Skip);
    decided.map(|result| (result.check, result.status == Status::Pass)).collect()
}

#[test]
#[ignore = "needs RUNLINES_TEST_PYTHON"]
fn every_check_agrees_with_agentci() {
    let r = &mut Rng::with_seed(8);
    let pair = |_| json!({"trace": trace(r), "baseline": (r.u8(..3) == 0).then(|| trace(r)), "rules": rules(r)});
    let pairs: Vec<_> = (0..600).map(pair).collect();
    let (verdicts, mut seen) = (ask_agentci(&pairs), BTreeMap::<_, BTreeSet<_>>::new());
    assert_eq!(verdicts.len(), pairs.len());
    for (pair, verdicts) in pairs.iter().zip(verdicts) {
        let Recording { answer, trace } = Recording::from_agentci(&pair["trace"]).unwrap();
        let baseline = pair["baseline"]
            .is_object()
            .then(|| Recording::from_agentci(&pair["baseline"]).unwrap().trace);
        let evidence = Evidence::of_texts(&[&answer], &trace).with_baseline(baseline.as_ref());
        for (rule, theirs) in pair["rules"].as_array().unwrap().iter().zip(&verdicts) {
            for (check, passed) in compare(rule, &evidence, theirs) {
                seen.entry(check).or_default().insert(passed);
            }
        }
    }
    assert!(seen.len() == 23 && seen.values().all(|outcomes| outcomes.len() == 2), "{seen:?}");
}

#[test]
#[ignore = "needs RUNLINES_TEST_DATA"]
fn agentcis_own_files_load() {
    let root = PathBuf::from(std::env::var("RUNLINES_TEST_DATA").unwrap()).join("agentci");
    let files = |folder: &str, extension: &'static str| {
        let paths = root.join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
        paths.filter(move |path| path.extension().is_some_and(|found| found == extension))
    };
    let suites = files("", "yaml").chain(files("legacy", "yaml"));
    let cases: usize =
        suites.map(|path| runlines_suite::load(&path).unwrap().suite.cases.len()).sum();
    assert_eq!(cases, 20);
    let goldens = files("goldens", "json").map(|path| {
        let document: Value = runlines_suite::read_text(&path).unwrap().parse().unwrap();
        Recording::from_agentci(document.get("trace").unwrap_or(&document)).unwrap()
    });
    assert_eq!(goldens.filter(|golden| !golden.trace.tool_names().is_empty()).count(), 4);
}
