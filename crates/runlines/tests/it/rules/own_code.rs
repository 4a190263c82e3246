use super::{checks_of, counts, no_grader, shop};
use crate::support::Project;

const CHECKS: &str = r#"
import os, time
def calls(c):
    call = c.tool_calls[0]
    return (call.tool_name, call["arguments"], call.error, call.reply) == ("refund", {"id": 1}, None, 1)
def words(c): return c.answer == c["messages"][-1].content == "Done."
async def reason(c): return f"wrong in {c.case}"
def asserts(c): assert c.answer == "x", "not x"
def silent(c): pass
def raises(c): c.tools
def exits(c): os._exit(0)
def hangs(c): time.sleep(60)
def balanced(c): return open(os.environ["RUNLINES_SCRATCH"] + "/books").read() == "0\n"
"#;

#[test]
fn only_true_passes_a_python_check_and_a_broken_check_never_fails_the_agent() {
    let expected = [
        ("calls", "pass", ""),
        ("reason", "fail", "wrong in reason"),
        ("asserts", "fail", "not x"),
        ("silent", "error", "it returned None"),
        ("raises", "error", "there is no `tools`"),
        ("exits", "error", "the process ended"),
        ("hangs", "error", "did not end"),
        ("words", "pass", ""),
    ];
    let case = |(name, ..): (&str, _, _)| {
        format!("  - {{id: {name}, query: 'refund 1, Done.', check: 'checks:{name}'}}\n")
    };
    let (project, _server) = shop(&format!("queries:\n{}", expected.map(case).concat()), no_grader);
    let project = project.with_file("checks.py", CHECKS);
    let report = project.run("run -w 1 --per-turn-timeout-seconds 5 --format json").exits(1).json();
    for ((_, checks), (name, status, why)) in checks_of(&report).zip(expected) {
        let message = checks[0]["message"].as_str().unwrap_or_default();
        assert!(checks[0]["status"] == status && message.contains(why), "{name}: {checks:?}");
    }
}

#[test]
fn a_check_that_cannot_be_imported_stops_the_run_before_any_call() {
    let (project, server) =
        shop("rules: [{id: r, check: 'checks:gone'}]\nqueries: [{query: Hi}]", no_grader);
    project
        .with_file("checks.py", CHECKS)
        .run("run")
        .exits(2)
        .tells("check: cannot import checks:gone");
    assert!(server.requests().is_empty());
}

#[test]
fn own_code_passes_a_rule_only_if_what_it_read_was_complete() {
    let suite = "
runner: agent:answer
queries: [{query: Hi}]
rules:
  - {id: words, check: 'checks:words'}
  - {id: calls, check: 'checks:no_calls'}
  - {id: state, verify: 'true'}
  - {id: stdin, verify: 'cat >/dev/null'}
";
    let project = Project::with_suite(suite)
        .with_file("agent.py", "def answer(q): return 'Done.'")
        .with_file("checks.py", format!("{CHECKS}def no_calls(c): return not c.tool_calls"));
    let report = project.run("run --format json").exits(3).json();
    assert_eq!(counts(&report), ["words 1 0 0", "calls 0 0 1", "state 1 0 0", "stdin 0 0 1"]);
}

#[test]
fn a_regrade_keeps_what_needed_the_state_and_runs_the_rest_again() {
    let rules = |verify: &str| {
        format!(
            "rules:\n  - {{id: books, check: 'checks:balanced'}}\n  - {{id: file, verify: '{verify} $RUNLINES_SCRATCH/books'}}\n\
             queries:\n  - {{query: a, setup: 'echo 0 >$RUNLINES_SCRATCH/books'}}\n  \
             - {{query: b, setup: 'echo 1 >$RUNLINES_SCRATCH/books'}}\n"
        )
    };
    let (project, _server) = shop(&rules("grep -q 0"), no_grader);
    let project = project.with_file("checks.py", CHECKS);
    for command in ["run", "regrade"] {
        let report = project.run(&format!("{command} --format json")).exits(1).json();
        assert_eq!(counts(&report), ["books 2 1 0", "file 2 1 0"]);
    }
    project.write("runlines.yaml", rules("test -f"));
    assert_eq!(counts(&project.run("regrade --format json").json()), ["books 2 1 0", "file 0 0 2"]);

    let (project, _server) = shop("queries: [{query: Done., check: 'checks:words'}]", no_grader);
    let project = project.with_file("checks.py", CHECKS);
    project.run("run").exits(0);
    project.write("checks.py", "def words(c): return False");
    project.run("regrade").exits(1);
}
