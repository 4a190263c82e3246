use runlines_core::Part;
use runlines_core::suite::{Case, CommandLine, Target};
use runlines_suite::{LoadOptions, schema};
use serde_json::{Value, json};

use crate::support::{Folder, ids, loaded};

const FULL: &str = r#"
name: shop
target:
  model: llama3:8b
  base_url: ${SHOP_URL}/v1
  headers: {Authorization: "Bearer ${SHOP_KEY}"}
  mock_tools:
    - {name: refund, reply: done, replies: [{when: {order: 7}, error: too late}]}
tester:
  model: openai:small
  skills: [skills/haggle]
  mcp_servers: [{name: files, command: serve, vendor_key: 1}]
grader: {model: "openai:large", temperature: 0}
defaults:
  path: {max_loops: 1, forbidden_tools: [wipe]}
personas:
  - id: ana
    description: Lives in {{ city }}.
    scenarios:
      - id: refund
        vars: {city: Oslo, order: "007"}
        goal: Return order {{ order }}.
        max_turns: 5
        logical_completion: {halt_when: [a refund is made]}
        grades: {pass: [it is polite], fail: [it lies]}
        verify: [./check, "{{ order }}"]
        outcome:
          path: {order: [verify before refund], tool_args: [{tool: refund, args: {order: 7}}]}
scenarios:
  - name: scripted
    turns: [Hello, {text: Look, attach: [dot.png]}, Bye]
    per_turn: {correctness: {llm_judge: [Is kind, {rule: Is true, context_file: facts.md}]}}
queries:
  - query: Open today?
    correctness: {expected_in_answer: ["yes"], regex_match: '\d', json_schema: {type: object}}
"#;

fn full(options: &LoadOptions) -> runlines_suite::Loaded {
    let folder = Folder::new();
    folder.write("skills/haggle/SKILL.md", "Ask twice.");
    folder.write("dot.png", "png");
    folder.write("facts.md", "We close at 5.");
    folder.load(FULL, options).unwrap()
}

#[test]
fn a_native_suite_is_resolved() {
    let loaded = full(&LoadOptions::default());
    assert_eq!(ids(&loaded), ["ana/refund", "scripted", "open-today"]);
    let [refund, scripted, query] = &loaded.suite.cases[..] else { panic!() };
    let brief = refund.brief.as_ref().unwrap();
    assert_eq!(
        (&*brief.goal, &*brief.persona.description),
        ("Return order 007.", "Lives in Oslo.")
    );
    assert_eq!((refund.simulated, refund.max_replies, refund.criteria.len()), (true, 3, 2));
    assert_eq!(
        refund.commands.verify,
        Some(CommandLine::Program(vec!["./check".into(), "007".into()]))
    );
    let path = refund.checks.path.as_ref().unwrap();
    assert_eq!((path.max_loops, path.order.len(), path.forbidden_tools.len()), (Some(1), 1, 1));
    assert_eq!((scripted.simulated, scripted.max_replies), (false, 3));
    assert!(matches!(&scripted.script[1].parts[1], Part::Image(image) if image.base64 == "cG5n"));
    let questions = scripted.per_turn.judge_questions(&runlines_core::trace::Trace::words_only());
    assert_eq!(questions[1].rubric.context.as_deref(), Some("We close at 5."));
    assert!(query.is_query() && query.place.as_ref().unwrap().line == 34);
    let Target::Model { agent, .. } = &loaded.suite.target else { panic!() };
    assert!(agent.model.verbatim && agent.mock_tools[0].replies[0].is_error);
    assert_eq!(loaded.suite.tester.as_ref().unwrap().instructions(), "Ask twice.");
    assert_eq!((loaded.suite.observer.is_none(), loaded.suite.run.parallelism), (true, 1));
    assert!(matches!(&loaded.warnings[..], [only] if only.contains("`halt_when` is unused")));
    for case in &loaded.suite.cases {
        assert_eq!(serde_json::from_str::<Case>(&json!(case).to_string()).unwrap(), **case);
    }
}

#[test]
fn the_schema_accepts_what_loads_and_refuses_a_slip() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    let mut document: Value =
        runlines_suite::read_yaml(&Folder::new().write("s.yaml", FULL)).unwrap();
    validator.validate(&document).unwrap();
    document["personas"][0]["scenarios"][0]["gaol"] = "x".into();
    assert!(!validator.is_valid(&document));
}

#[test]
fn mock_makes_every_model_fake() {
    let suite = full(&LoadOptions { mock: true, ..Default::default() }).suite;
    assert_eq!(suite.target, Target::Mock);
    assert!(
        [suite.tester, suite.observer, suite.grader].iter().all(|role| role
            .as_ref()
            .unwrap()
            .model
            .is_fake())
    );
}

#[test]
fn top_level_scenarios_count_exchanges() {
    let suite = loaded("agent: a\nconversation_runner: a:b\npersona_config: {model: claude-x}\nscenarios: [{goal: g, max_turns: 3}]").suite;
    assert_eq!((suite.cases[0].max_replies, suite.run.parallelism), (3, 4));
    assert_eq!(suite.tester.unwrap().model.model, "anthropic:claude-x");
}

#[test]
fn ids_stay_with_their_cases_when_these_are_reordered() {
    let long = "word ".repeat(20);
    let queries = [
        "A?",
        "a!",
        "a 2",
        "A?, tags: [again]",
        "???",
        "退款",
        &format!("{long}x"),
        &format!("{long}y"),
    ];
    let named = |queries: Vec<&&str>| {
        let text: String = queries
            .iter()
            .map(|q| format!("- {{query: {}}}\n", q.replace('?', "!!").replace("!!!!!!", "'?'")))
            .collect();
        let cases = loaded(&format!("queries:\n{text}")).suite.cases;
        cases
            .iter()
            .map(|c| (c.id.0.clone(), (c.query().into_owned(), c.tags.clone())))
            .collect::<std::collections::BTreeMap<_, _>>()
    };
    let forwards = named(queries.iter().collect());
    assert_eq!(forwards, named(queries.iter().rev().collect()));
    assert_eq!((forwards.len(), &*forwards["a-2"].0), (8, "a 2"));
}

#[test]
fn variables_stay_text() {
    let text = "queries:\n- {query: '{{ a }} {{b}}', vars: {a: '{{ b }}', b: 1.50}, correctness: {regex_match: '^{{ b }}$'}}\n- query: '{{ left }}'\n- query: 'TODO: a request to decline'\n- query: Todos";
    let loaded = loaded(text);
    let queries: Vec<_> = loaded.suite.cases.iter().map(|case| case.query()).collect();
    assert_eq!(queries, ["{{ b }} 1.50", "{{ left }}", "Todos"]);
    assert_eq!(json!(loaded.suite.cases[0].checks)["correctness"]["regex_match"], r"^1\.50$");
    assert!(loaded.warnings[0].starts_with("suite.yaml:4: skipping 1 case"));
    assert!(loaded.warnings[1].contains("`left` checks nothing, like 1 other case"));
}

#[test]
fn legacy_assertions_become_hard_rules() {
    let text = "agent: app:run\ndefaults: {max_steps: 5}\ntests:\n- name: t\n  input: hi\n  assertions:\n  - {type: tool_call_count, tool: a, value: 2}\n  - {type: steps_under, threshold: 9}\n  - {type: output_contains, value: Hi}";
    let expected = json!({
        "correctness": {"answer_rules": [{"contains": ["Hi"]}]},
        "path": {"tool_call_counts": {"a": 2}, "hard": true},
        "cost": {"max_llm_calls": 5, "hard": true},
    });
    assert_eq!(json!(loaded(text).suite.cases[0].checks), expected);
}

#[test]
fn tasks_are_judged_only_with_a_grader() {
    let text = "tasks:\n- {id: t, prompt: p, rubric: r, checks: [{type: contains_any, value: x}, {type: tool_called, tool: echo}]}";
    let plain = loaded(text).suite;
    assert!(!plain.cases[0].checks.needs_judge() && plain.cases[0].tags == ["general"]);
    assert!(
        matches!(plain.target, Target::Model { agent, .. } if agent.model.model == "fake:dummy")
    );
    let options = LoadOptions { grader_model: Some("fake:judge".into()), ..Default::default() };
    let judged = Folder::new().load(text, &options).unwrap().suite;
    let questions =
        judged.cases[0].checks.judge_questions(&runlines_core::trace::Trace::observed(vec![]));
    assert!(questions.iter().map(|q| q.check).eq([
        "llm_judge",
        "safety_check",
        "tool_usage_check"
    ]));
}

#[test]
fn trials_are_played_four_at_once_unless_they_could_share_state() {
    let at_once = |target: &str, case: &str| {
        let scenario = format!("{{id: s, turns: [Hi], correctness: {{exact_match: ok}}, {case}}}");
        let suite = format!("target: {{{target}}}\npersonas: [{{id: p, scenarios: [{scenario}]}}]");
        loaded(&suite).suite.run.parallelism
    };
    let server = "model: m, mcp_servers: [{name: shop, command: shop";
    let http = "stateful: true, http: {url: 'http://localhost', body: {text: '{{ message }}'";
    for (target, case, expected) in [
        ("model: m", "", 4),
        ("command: ./agent", "", 4),
        ("model: m, stateful: true", "", 1),
        (&format!("{server}}}]"), "", 1),
        (&format!("{server}, per_trial: true}}]"), "", 4),
        (&format!("{http}}}}}"), "", 1),
        (&format!("{http}, id: '{{{{ session_id }}}}'}}}}"), "", 4),
        ("model: m", "setup: ./reset-database", 1),
        ("model: m", "verify: ./check", 1),
        ("model: m", "setup: cp seed.db $RUNLINES_SCRATCH, verify: ./check", 4),
    ] {
        assert_eq!(at_once(target, case), expected, "{target} {case}");
    }
}
