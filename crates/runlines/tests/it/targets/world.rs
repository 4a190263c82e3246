use crate::support::Project;

fn project(setup: &str, verify: &str) -> Project {
    let suite = format!(
        "target: {{command: sh agent.sh}}\n\
         queries: [{{query: Refund me, setup: '{setup}', verify: '{verify}', teardown: 'echo $RUNLINES_TRIAL >> cleaned'}}]"
    );
    let agent = r#"read line; echo refunded >> "$RUNLINES_SCRATCH/db"; echo '{"reply": "Done"}'"#;
    Project::with_suite(&suite).with_file("agent.sh", agent)
}

#[test]
fn verify_sees_the_world_that_the_agent_left_and_the_conversation() {
    let verify = r#"grep -q Done && test "$(cat $RUNLINES_SCRATCH/db | xargs)" = "new refunded""#;
    let project = project("echo new > $RUNLINES_SCRATCH/db; sleep 100 &", verify);
    project.run("run -n 4").exits(0);
    assert_eq!(project.read("cleaned").lines().count(), 4);
}

#[test]
fn a_verify_that_says_no_is_a_failure_and_a_broken_command_is_an_error() {
    for (setup, verify, code, message) in [
        ("true", "echo no refund row; exit 1", 1, "verify: no refund row"),
        ("true", "no-such-program", 3, "check error: verify"),
        ("echo no database; exit 1", "true", 3, "check error: setup: no database"),
    ] {
        let project = project(setup, verify);
        project.run("run").exits(code).tells(message);
        assert_eq!(project.read("cleaned"), "000001\n");
    }
}
