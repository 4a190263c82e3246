//! conversation-lab's JSONL. The expected values are worked out from its rules.

use serde_json::{Value, json};

use crate::support::Project;

/// A graded, sourced session. Each round is the agent's action and the persona's evaluation.
fn session(id: &str, (letter, composite): (&str, f64), rounds: &[(&str, &str)]) -> Value {
    let mut turns = vec![json!({"role": "persona", "action": "QUERY", "content": "What is it?"})];
    for (action, evaluation) in rounds {
        turns
            .push(json!({"role": "system", "action": action, "content": format!("{id} {action}")}));
        let rated = json!({"role": "persona", "action": "FOLLOW_UP", "metadata": {"evaluation": evaluation}});
        turns.extend(Some(rated).filter(|_| !evaluation.is_empty()));
    }
    json!({
        "session_id": id,
        "persona": "Ada",
        "seed_question": {"question": "What is it?", "difficulty": "simple", "expected_action": "QUERY"},
        "turns": turns,
        "grade": {"grade": letter, "composite": composite, "qra_citations_total": 2},
        "resolution": "resolved",
    })
}

fn with(mut session: Value, changes: Value) -> Value {
    for (path, value) in changes.as_object().unwrap() {
        let slot = path.split('.').fold(&mut session, |at, key| match key.parse::<usize>() {
            Ok(index) => &mut at[index],
            Err(_) => &mut at[key],
        });
        *slot = value.clone();
    }
    session
}

fn jsonl(sessions: impl IntoIterator<Item = Value>) -> String {
    sessions.into_iter().map(|session| format!("{session}\n")).collect()
}

/// Each session, its issues, whether it is satisfied, and whether it is worth a rerun.
fn every_rule() -> Vec<(Value, Value, Value, bool)> {
    let (good, fair, bad) = (("A", 0.85), ("C", 0.55), ("F", 0.3));
    let [happy, wrong, open, unrated] =
        ["satisfactory", "wrong", "incomplete", ""].map(|rated| [("ANSWER", rated)]);
    let asks = [("CLARIFY", "incomplete"), ("ANSWER", "incomplete")];
    let mistaken = |id, changes, kind: &str| {
        let issues = json!(["wrong_answer", format!("wrong_answer:{kind}")]);
        (with(session(id, bad, &wrong), changes), issues, json!(false), true)
    };
    let row = |session, changes, issues: &[&str], satisfied: bool, rerun| {
        (with(session, changes), json!(issues), json!(satisfied), rerun)
    };
    let no_source = json!({"grade.qra_citations_total": 0});
    vec![
        row(
            session("best", ("A+", 0.95), &happy),
            json!({"grade.scores": {"depth": 3, "tone": 2}}),
            &[],
            true,
            false,
        ),
        row(
            session("caught", good, &[("ANSWER", "flaw_caught")]),
            no_source.clone(),
            &[],
            true,
            false,
        ),
        row(
            session("unrated", ("B", 0.78), &unrated),
            json!({"grade.dimensions": {"accuracy": 0.5}}),
            &[],
            true,
            false,
        ),
        row(session("low", ("B", 0.77), &unrated), json!({}), &[], false, true),
        row(
            session("unsourced", good, &unrated),
            no_source.clone(),
            &["zero_qra_citations"],
            false,
            true,
        ),
        row(session("pleased", good, &happy), no_source, &["zero_qra_citations"], true, false),
        row(
            session("retrieved", good, &happy),
            json!({"grade.qra_citations_total": 0, "turns.1.metadata": {"qra_count": 3}}),
            &[],
            true,
            false,
        ),
        row(
            session("refused", good, &[("NO_MATCH", "satisfactory")]),
            json!({"grade.qra_citations_total": 0, "seed_question.expected_action": "NO_MATCH"}),
            &[],
            true,
            false,
        ),
        row(
            session("asks", good, &asks),
            json!({"seed_question.target_control": "AC-2"}),
            &["over_clarification"],
            false,
            true,
        ),
        row(
            session("must-ask", good, &asks),
            json!({"seed_question.target_control": "SV-1", "seed_question.expected_action": "CLARIFY", "turns.0.action": "CLARIFY"}),
            &[],
            false,
            false,
        ),
        row(
            session("shadow", good, &open),
            json!({"shadow_delta": {"first_composite": 0.9, "final_composite": 0.7}}),
            &["self_grade_regression"],
            false,
            true,
        ),
        row(
            session("sinks", good, &[open[0], open[0]]),
            json!({"turns.1.metadata.self_grade_final.composite": 0.9, "turns.3.metadata.self_grade_final.composite": 0.6}),
            &["self_grade_regression"],
            false,
            true,
        ),
        row(
            session("dips", good, &open),
            json!({"shadow_delta": {"first_composite": 0.88}}),
            &[],
            false,
            false,
        ),
        row(session("partial", good, &open), json!({"resolution": "partial"}), &[], false, true),
        row(
            session("missed", fair, &[("ANSWER", "flaw_missed")]),
            json!({"resolution": "ambiguous"}),
            &[],
            false,
            true,
        ),
        row(
            session("gap", bad, &wrong),
            json!({"resolution": "no_coverage", "seed_question.target_control": "SV-9", "seed_question.difficulty": "complex"}),
            &["wrong_answer", "coverage_gap"],
            false,
            false,
        ),
        mistaken(
            "weighed",
            json!({"grade.lean4_error_taxonomy": {"a": 0.1, "invalid_deduction": 0.7}}),
            "invalid_deduction",
        ),
        mistaken(
            "named",
            json!({"grade.reasoning_sound": false, "grade.error_type": "rule_misapplication"}),
            "rule_misapplication",
        ),
        mistaken(
            "made-up",
            json!({"grade.reasoning_sound": false, "grade.error_type": "odd", "grade.hallucinated_facts": ["x"]}),
            "fact_hallucination",
        ),
        mistaken(
            "omits",
            json!({"grade.reasoning_sound": false, "grade.missing_evidence": ["x"]}),
            "information_omission",
        ),
        mistaken(
            "sound",
            json!({"grade.reasoning_sound": true, "grade.missing_evidence": ["x"]}),
            "insufficient_premise",
        ),
        (
            with(
                session("broken", ("F", 0.0), &unrated),
                json!({"grade.source": "ungraded_fallback"}),
            ),
            json!([]),
            Value::Null,
            false,
        ),
        (json!({"grade": null}), json!(["zero_qra_citations"]), json!(false), true),
    ]
}

fn project() -> Project {
    Project::new().with_file("s.jsonl", jsonl(every_rule().into_iter().map(|row| row.0)))
}

#[test]
fn every_rule_gives_its_issues_satisfaction_and_rerun() {
    let found = project().run("diagnose s.jsonl").exits(0).json();
    let mut candidates = Vec::new();
    for (place, (_, issues, satisfied, rerun)) in every_rule().into_iter().enumerate() {
        let one = &found["sessions"][place];
        let got = json!([
            one["issues"],
            one["satisfied"],
            one["rerun_eligible"],
            one["rerun_reason"] != ""
        ]);
        assert_eq!(got, json!([issues, satisfied, rerun, rerun]), "{one}");
        candidates.extend(rerun.then(|| one["session_id"].clone()));
    }
    assert_eq!(found["rerun_candidates"], json!(candidates));
    // 22 composites sum to 14.2, and 6 of 22 are satisfied.
    let summary = json!({
        "total": 23, "pass": 14, "warn": 1, "fail": 6, "ungraded": 2,
        "avg_composite": 0.645, "satisfied_rate": 0.273,
        "grades": {"?": 2, "A": 11, "A+": 1, "B": 2, "C": 1, "F": 6},
        "resolutions": {"ambiguous": 1, "no_coverage": 1, "partial": 1, "resolved": 19, "unknown": 1},
    });
    assert_eq!(found["summary"], summary);
    // 17 messages in 6 sessions, and 49 in 16.
    let turns = json!({"avg_turns_satisfied": 2.8, "avg_turns_unsatisfied": 3.1, "optimal_turns_estimate": 3});
    assert_eq!(found["turn_stats"], turns);
    assert_eq!(found["sessions"][11]["delta"], json!({"first": 0.9, "final": 0.6, "change": -0.3}));
    let blank = ["session_id", "persona", "difficulty", "grade", "resolution"]
        .map(|key| &found["sessions"][22][key]);
    assert_eq!(json!(blank), json!(["unknown", "unknown", "medium", "?", "unknown"]));

    let issues = found["systemic_issues"].as_array().unwrap();
    let issue = |name: &str| issues.iter().find(|seen| seen["issue"] == name).unwrap();
    assert_eq!(json!([issues[0]["issue"], issues[0]["count"]]), json!(["wrong_answer", 6]));
    assert_eq!(issue("coverage_gap")["controls"], json!(["SV-9"]));
    let severities = [
        "zero_qra_citations",
        "over_clarification",
        "self_grade_regression",
        "wrong_answer",
        "wrong_answer:invalid_deduction",
        "coverage_gap",
    ];
    assert_eq!(
        severities.map(|name| issue(name)["severity"].as_str().unwrap()),
        ["critical", "high", "high", "medium", "low", "medium"]
    );
    let causes = found["causes"].as_array().unwrap();
    assert_eq!(causes[0]["sessions"], json!(["must-ask", "dips", "partial"]));
    assert_eq!(causes.iter().map(|cause| cause["count"].as_u64().unwrap()).sum::<u64>(), 16);
}

#[test]
fn an_issue_of_most_sessions_is_systemic_and_no_reason_to_rerun() {
    let unsourced = |id| {
        with(session(id, ("C", 0.5625), &[("ANSWER", "")]), json!({"grade.qra_citations_total": 0}))
    };
    let sourced = session("c", ("C", 0.5625), &[("ANSWER", "")]);
    let project = Project::new()
        .with_file("half.jsonl", jsonl([unsourced("a"), sourced]))
        .with_file("more.jsonl", jsonl([unsourced("b")]));
    let half = project.run("diagnose half.jsonl").json();
    assert_eq!(half["rerun_candidates"], json!(["a", "c"]));
    assert_eq!(half["summary"]["avg_composite"], 0.562);
    assert_eq!(half["turn_stats"]["optimal_turns_estimate"], 4);
    let most = project.run("diagnose half.jsonl more.jsonl").json();
    assert_eq!(most["rerun_candidates"], json!(["c"]));
    assert!(
        most["systemic_issues"][0]["is_systemic"] == true
            && most["systemic_issues"][0]["systemic_route"].is_string()
    );
}

#[test]
fn the_charts_hold_the_dimensions_that_were_scored() {
    let project = project();
    assert_eq!(project.run("data s.jsonl -o all").exits(0).stdout.lines().count(), 5);
    let radar = json!({"series": {
        "#1 Ada": {"depth": 3.0, "tone": 2.0, "accuracy": 0.0},
        "#3 Ada": {"depth": 0.0, "tone": 0.0, "accuracy": 0.5},
    }});
    assert_eq!(project.read_json("all/radar.json"), radar);
    let simple = json!({"?": 1, "A": 11, "A+": 1, "B": 2, "C": 1, "F": 5});
    assert_eq!(
        project.read_json("all/heatmap.json"),
        json!({"complex": {"F": 1}, "simple": simple, "unknown": {"?": 1}})
    );
    assert_eq!(project.read_json("all/grade_distribution.json")["metrics"]["F"], 6);
    assert_eq!(project.read_json("all/resolution_distribution.json")["metrics"]["resolved"], 19);
    assert_eq!(
        project.read_json("all/issue_distribution.json")["metrics"]["zero_qra_citations"],
        3
    );
    assert_eq!(project.run("data s.jsonl -o one -c heatmap").stdout, "one/heatmap.json\n");
    project.run("data s.jsonl -o none -c pie").exits(2).tells("radar");
}

#[test]
fn the_report_has_every_section_and_keeps_text_as_text() {
    let hostile = json!({"persona": "A|B", "turns.1.content": "<script>x</script>\n# Title"});
    let project = project().with_file(
        "x.jsonl",
        jsonl([with(session("x", ("F", 0.1), &[("ANSWER", "wrong")]), hostile)]),
    );
    let report = project
        .run("report s.jsonl")
        .exits(0)
        .says("23 sessions: 14 PASS (61%), 1 WARN (4%), 6 FAIL (26%)");
    let report = report.says("| 2 | Ada | simple | none | A | 0.850 | resolved | 3 | CAUGHT | 0 |");
    report
        .says("Dimensions: depth 3, tone 2")
        .says("Score change: 0.900 to 0.600")
        .says("## Issues")
        .says("## Turns");
    let page = project
        .run("diagnose x.jsonl -f md")
        .says("| A\\|B |")
        .says("> &lt;script>x&lt;/script>\n> \\# Title");
    assert!(!page.stdout.contains("<script"));
    project.run("report s.jsonl -f junit").exits(2).tells("markdown, json or console");
}

#[test]
fn a_file_as_people_save_it_gives_the_same_and_a_wrong_path_is_an_error() {
    let project = project();
    let (clean, text) = (project.run("diagnose s.jsonl").stdout, project.read("s.jsonl"));
    let saved = format!(
        "\u{feff}{}",
        text.replace('\n', "\r\n\r\n").replace("\"satisfactory\"", "\"Satisfactory\"")
    );
    project.write("talks/sessions_2.jsonl", saved + "{\"cut\": \n[1]\n");
    project.write("talks/sessions_1.jsonl", &text[..text.find('\n').unwrap()]);
    let ran = project
        .run("diagnose talks")
        .exits(0)
        .tells("sessions_2.jsonl:47 is left out")
        .tells(":48 is left out");
    assert_eq!(ran.stdout, clean);
    project.run("diagnose typo.jsonl").exits(2).tells("typo.jsonl");
    project.run("diagnose typo").exits(2).tells("typo");
    project.write("empty/none.jsonl", "\n");
    project.run("diagnose empty/none.jsonl").exits(1).tells("no sessions");
    project.run("diagnose empty").exits(1).tells("sessions_*.jsonl");
}

#[test]
fn a_limit_ends_where_further_rounds_gain_too_little() {
    let lasting = |rounds: usize, last| {
        let mut all = vec![("ANSWER", "incomplete"); rounds - 1];
        all.push(("ANSWER", last));
        session("s", ("B", 0.7), &all)
    };
    let simple = [
        (10, 1, "satisfactory"),
        (6, 2, "satisfactory"),
        (1, 4, "satisfactory"),
        (3, 5, "incomplete"),
    ];
    let mut sessions: Vec<_> = simple
        .iter()
        .flat_map(|(count, rounds, last)| vec![lasting(*rounds, *last); *count])
        .collect();
    sessions.push(with(
        lasting(3, "flaw_caught"),
        json!({"persona": "Bo", "seed_question.difficulty": "flawed"}),
    ));
    let project = Project::new().with_file("s.jsonl", jsonl(sessions));
    let found = project.run("optimize s.jsonl").exits(0).json();
    assert_eq!(found["recommended_max_rounds"], json!({"flawed": 3, "simple": 2}));
    assert_eq!(found["limits"][0]["gain_by_round"], json!([0.5, 0.3, 0.0, 0.05, 0.0]));
    // Two calls in each of the 2 + 3 × 3 rounds past the limit.
    assert_eq!(
        json!([found["calls_saved"], found["limits"][0]["lost"], found["data_points"]]),
        json!([22, 0.05, 21])
    );
    assert_eq!(
        found["per_persona"]["Bo"],
        json!({"avg_turns": 7.0, "sessions": 1, "recommended_max_rounds": 3})
    );
    assert_eq!(
        project.run("optimize s.jsonl --tolerance 0").json()["recommended_max_rounds"]["simple"],
        4
    );
}
