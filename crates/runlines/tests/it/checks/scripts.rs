use crate::import::with_log;
use crate::support::Project;

fn verified_by(command: &str) -> String {
    format!("target: {{model: 'fake:target'}}\nqueries: [{{id: q, query: Hi, {command}}}]")
}

#[test]
fn only_exit_1_of_verify_fails_the_agent() {
    for (command, code) in [("exit 0", 0), ("exit 1", 1), ("exit 2", 3), ("sh missing.sh", 3)] {
        let suite = verified_by(&format!("verify: [sh, -c, '{command}']"));
        Project::with_suite(&suite).run("run").exits(code);
    }
}

#[test]
fn regrade_keeps_the_result_of_a_verify_whose_state_is_gone() {
    for setup in ["", "setup: [touch, made], "] {
        let project = Project::with_suite(&verified_by(&format!("{setup}verify: [sh, v.sh]")))
            .with_file("v.sh", "echo x >> ran; test ! -e refunded")
            .with_file("refunded", "")
            .with_file("new.yaml", verified_by("verify: [sh, v.sh, other]"));
        project.run("run").exits(1);
        std::fs::remove_file(project.path("refunded")).unwrap();
        project.run("regrade").exits(1);
        project.run("regrade").exits(1);
        project.run("regrade -c new.yaml").exits(3).tells("run the case again");
        project.run("resume").exits(3);
        assert_eq!(project.read("ran"), "x\n");
    }
}

#[test]
fn verify_reads_an_imported_conversation() {
    let project = with_log().with_file("checks.yaml", "defaults: {verify: [sh, v.sh]}");
    project.run("import log.jsonl").exits(0);
    project.write("v.sh", "grep -q messages");
    project.run("regrade -c checks.yaml").exits(3).tells("2 passed");
    project.write("v.sh", "grep -q zebra");
    project.run("regrade -c checks.yaml").exits(1);
}

#[test]
fn a_finished_experiment_asks_todays_agent_and_scripts() {
    let agent = |reply| format!(r#"while read line; do echo '{{"reply": "{reply}"}}'; done"#);
    let project = Project::with_suite(
        "target: {command: [sh, agent.sh], capture: false}\n\
         scenarios: [{id: s, turns: [a, b], correctness: {not_in_answer: [leak]}, verify: [sh, v.sh]}]",
    )
    .with_file("agent.sh", agent("leak"))
    .with_file("v.sh", "exit 0");
    project.run("run").exits(1);
    project.run("shrink").exits(0);
    project.write("agent.sh", agent("fine"));
    project.run("shrink").exits(3).tells("does not come back");

    project.run("suite-audit").exits(1).says("1 vacuous");
    project.write("v.sh", "exit 1");
    project.run("suite-audit").exits(0).says("1 sound");
}
