use crate::support::Project;
use crate::support::waiting::{is_running, until};

/// Leaves a process in a session of its own, whose parent has ended.
const DETACH: &str = "(setsid sh -c 'echo $$ > pid.part; mv pid.part pid; exec sleep 100' \
                      </dev/null >/dev/null 2>&1 &); until [ -e pid ]; do sleep 0.01; done";

fn project(agent: &str, commands: &str) -> Project {
    Project::with_suite(&format!(
        "target: {{command: [sh, agent.sh], capture: false}}\n\
         queries: [{{query: Hi, correctness: {{regex_match: .}}, {commands}}}]"
    ))
    .with_file("agent.sh", format!("read line; {agent}; echo '{{\"reply\": \"ok\"}}'"))
}

fn kill_once_there_is(project: &Project, file: &str) {
    let mut run = project.command(["run"]).spawn().unwrap();
    until(|| project.path(file).exists());
    run.kill().unwrap();
    run.wait().unwrap();
}

#[test]
fn a_child_in_a_session_of_its_own_ends_with_its_trial() {
    let project = project(DETACH, "");
    project.run("run").exits(0);
    until(|| !is_running(&project.read("pid")));
}

#[test]
fn a_child_in_a_session_of_its_own_ends_when_runlines_is_killed() {
    let project = project(&format!("{DETACH}; sleep 60"), "");
    kill_once_there_is(&project, "pid");
    until(|| !is_running(&project.read("pid")));
}

#[test]
fn a_teardown_that_a_kill_skipped_runs_at_resume() {
    let commands = "setup: [sh, up.sh], teardown: [sh, down.sh]";
    let hang_once = "test -e hung || { touch hung; sleep 60; }";
    for (agent, down, log) in
        [(hang_once, "true", "up\ndown 1\nup\ndown 3\n"), ("true", hang_once, "up\ndown 1\n")]
    {
        let project = project(agent, commands)
            .with_file("up.sh", "echo up >> log; grep -c . log > $RUNLINES_SCRATCH/made")
            .with_file(
                "down.sh",
                format!("{down}; echo down $(cat $RUNLINES_SCRATCH/made) >> log"),
            );
        kill_once_there_is(&project, "hung");
        project.run("resume").exits(0);
        project.run("resume").exits(0);
        assert_eq!(project.read("log"), log);
    }
}
