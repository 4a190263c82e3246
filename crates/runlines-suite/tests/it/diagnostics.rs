use crate::support::refusal;

#[test]
fn an_unknown_key_gets_its_line_and_the_nearest_key() {
    let expected = "suite.yaml:4: unknown key `expected_in_anwser`
  4 |       expected_in_anwser: [x]
    |       ^^^^^^^^^^^^^^^^^^
hint: did you mean `expected_in_answer`?";
    assert_eq!(
        refusal("queries:\n  - query: q\n    correctness:\n      expected_in_anwser: [x]\n"),
        expected
    );
}

#[test]
fn each_mistake_is_named_on_its_line() {
    let in_query = [
        ("expected_in_answer: [x]", "belongs under `correctness`"),
        ("correctness: {regex_match: '(a'}", "not a valid regular expression"),
        ("correctness: {json_schema: {type: objekt}}", "not a valid JSON Schema"),
        ("correctness: {llm_judge: [{rule: r, threshold: 4}]}", "from 0 to 1, found 4"),
        (
            "correctness: {safety_check: {rule: r, context_file: gone.md}}",
            "gone.md: cannot be read",
        ),
        ("correctness: {expected_in_answer: ['']}", "empty term"),
        ("path: {match_mode: strikt}", "did you mean `strict`?"),
        ("path: {max_tool_calls: -1}", "out of range"),
        ("path: {order: [a after b]}", "two tools"),
        ("path: {tool_args: [{tool: t, args: {a: {contain: x}}}]}", "did you mean `contains`?"),
        (
            "span_assertions: [{selector: {kind: TOOL, name: t}, asserts: [{type: not_contains, field: name}]}]",
            "needs a `value`",
        ),
        ("query: again", "given twice"),
        ("description: '{{ b }}'\n  vars: {a: 1}", "no variable `b`"),
        ("verify: 'echo {{ a }}'\n  vars: {a: 1}", "as a list"),
    ];
    let at_top = [
        ("target: {model: m, middleware: [a.b]}", "`runner`"),
        ("target: {model: m, command: c}", "both"),
        ("target: {command: c, system_prompt: p}", "does not apply"),
        ("tester: {model: m, skills: [gone]}", "SKILL.md"),
        ("runner: app.run", "module:function"),
        ("version: 2\nnovelty: 1", "upgrade"),
        ("run: {count: 0}", "from 1 to"),
        ("scenarios: [{goal: g}]", "no tester"),
        ("scenarios: [{turns: [t], grades: {pass: [p]}}]\ntarget: {model: real}", "no grader"),
        ("scenarios: [{id: a, turns: [t]}, {id: a, turns: [u]}]", "already used"),
    ];
    for (indent, mistakes) in [("  ", &in_query[..]), ("", &at_top[..])] {
        for (line, expected) in mistakes {
            let message = refusal(&format!("queries:\n- query: q\n{indent}{line}\n"));
            assert!(
                message.starts_with("suite.yaml:3: ") && message.contains(expected),
                "{message}"
            );
        }
    }
}

#[test]
fn a_literal_credential_is_refused_and_not_shown() {
    for target in [
        "{model: m, headers: {X-Api-Key: sk-hush12345}}",
        "{model: m, base_url: 'https://me:sk-hush12345@example.test'}",
        "{http: {url: 'https://example.test/?a=1&token=sk-hush12345'}}",
        "{command: c, env: {DB_PASSWORD: '${P:-sk-hush12345}'}}",
        "{model: m, api_key_env: sk-hush12345}",
        "{model: m, api_key: sk-hush12345}",
    ] {
        let message = refusal(&format!("target: {target}\nqueries: [{{query: q}}]"));
        assert!(message.starts_with("suite.yaml:1: ") && !message.contains("hush"), "{message}");
    }
}

#[test]
fn limits_are_enforced() {
    let level = |n: usize| format!("a{}: &a{} [{}]\n", n + 1, n + 1, format!("*a{n}, ").repeat(9));
    let bomb = format!("a0: &a0 x\n{}", (0..12).map(level).collect::<String>());
    assert!(refusal(&bomb).contains("with its aliases expanded"));
    assert!(refusal(&format!("a: {}{}", "[".repeat(99), "]".repeat(99))).contains("64 deep"));
    let chain: String = (0..99).map(|n| format!("a{}: &a{} [*a{n}]\n", n + 1, n + 1)).collect();
    assert!(refusal(&format!("a0: &a0 x\n{chain}")).contains("64 deep"));
}

#[test]
fn text_pasted_from_a_page_is_refused_with_the_cause() {
    assert!(refusal("```yaml\nname: a\n```\n").contains("remove the ``` lines"));
    assert!(refusal("name:\u{a0}a\nrun:\n  count: 1\n").contains("no-break spaces"));
}

#[test]
fn a_diagnostic_holds_no_escape_sequence() {
    assert!(!refusal("\"\\e[2J\": 1").contains('\x1b'));
}

#[test]
fn patterns_that_would_hide_nothing_are_refused() {
    let suite = |staging| {
        format!("staging: {staging}\nqueries: [{{query: Hi, correctness: {{exact_match: ok}}}}]")
    };
    assert!(refusal(&suite("{redact_patterns: ['ACC-[0-9]+']}")).contains("would store the text"));
    for harmless in ["true", "{redact_patterns: []}"] {
        assert_eq!(crate::support::loaded(&suite(harmless)).suite.cases.len(), 1);
    }
}
