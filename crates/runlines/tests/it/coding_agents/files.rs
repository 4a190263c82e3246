//! `AGENTS.md`, the Claude Code plugin, the Action and the workflows.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Project, Ran};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn read(path: &str) -> String {
    fs_err::read_to_string(in_repository(path)).unwrap()
}

#[test]
fn init_makes_agents_md_and_adds_to_one_that_exists_only_once_and_if_asked() {
    let project = Project::new();
    project.run("init").exits(0).says("AGENTS.md");
    assert!(project.read("AGENTS.md").contains("runlines run examples/tester_vs_target.yaml"));

    let own = "\u{feff}# Rules\r\nBe kind.";
    let project = Project::with_suite("name: s").with_file("AGENTS.md", own);
    project.run("init --workflow --force").exits(0);
    project.run("init --force").exits(0).tells("--agents-md adds");
    assert_eq!(project.read("AGENTS.md"), own);
    project.run("init --agents-md").exits(0);
    let added = project.read("AGENTS.md");
    assert!(added.starts_with(&format!("{own}\r\n\r\n## ")) && added.contains("run runlines.yaml"));
    assert!(!added.replace("\r\n", "").contains('\n'));
    project.run("init --agents-md").exits(0).tells("Kept AGENTS.md");
    assert_eq!(project.read("AGENTS.md"), added);
}

#[test]
fn the_commands_of_agents_md_work() {
    let project = Project::with_failing_demo_run(".");
    project.run("init --agents-md").exits(0);
    let text = project.read("AGENTS.md").replace("CASE", "fraudster/switch-orders");
    let commands = text.lines().filter_map(|line| line.strip_prefix("runlines "));
    let codes = commands.map(|line| project.run(line.split('#').next().unwrap()).code);
    assert_eq!(codes.collect::<Vec<_>>(), [0, 1, 0, 0, 0, 2]);
}

#[test]
fn the_plugin_has_this_version_and_its_skills_name_real_commands_and_a_valid_suite() {
    let json = |path| serde_json::from_str::<Value>(&read(path)).unwrap();
    assert_eq!(json(".claude-plugin/marketplace.json")["plugins"][0]["source"], "./claude-plugin");
    assert_eq!(
        json("claude-plugin/.claude-plugin/plugin.json")["version"],
        env!("CARGO_PKG_VERSION")
    );
    let skill = |name| read(&format!("claude-plugin/skills/{name}/SKILL.md"));
    let onboard = skill("onboard");
    let suite = onboard.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let project = Project::with_suite(suite);
    project.run("validate").exits(0).says("2 cases");
    for name in ["onboard", "check", "converge"] {
        assert!(skill(name).starts_with(&format!("---\nname: {name}\ndescription: ")));
        for command in skill(name).split('`').filter_map(|code| code.strip_prefix("runlines ")) {
            project.run(&format!("{command} --help")).exits(0);
        }
    }
}

#[test]
fn the_action_gives_the_exit_code_the_annotations_and_the_report() {
    let project = Project::with_failing_demo_run(".");
    let bin = Path::new(env!("CARGO_BIN_EXE_runlines")).parent().unwrap();
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    for (suite, flags, code) in [
        ("", "", 1),
        ("runlines.yaml", "--case customer*\n--runs 2", 0),
        ("$(touch x).yaml", "", 2),
    ] {
        project.write("outputs", "");
        let mut step = Command::new("bash");
        step.arg(in_repository(".github/action/run.sh")).current_dir(project.path("")).env_clear();
        step.env("RUNNER_TEMP", project.path("")).env("GITHUB_OUTPUT", project.path("outputs"));
        step.envs([("PATH", &*path), ("GITHUB_ACTIONS", "true")]);
        step.envs([("INPUT_SUITE", suite), ("INPUT_ARGS", flags)]);
        let ran = Ran::from(step.output().unwrap()).exits(code);
        assert_eq!(ran.stderr.matches("::error file=").count(), usize::from(code == 1), "{ran:?}");
        let outputs = project.read("outputs");
        assert!(outputs.starts_with(&format!("exit-code={code}\n")));
        let run_dir = outputs.lines().find_map(|line| line.strip_prefix("run-dir="));
        assert_eq!(
            run_dir.is_some_and(|dir| Path::new(dir).join("report.html").is_file()),
            code < 2
        );
    }
    assert!(!project.path("x").exists());
}

#[test]
#[ignore = "needs actionlint"]
fn actionlint_passes_the_workflows_that_init_writes() {
    let project = Project::new();
    project.run("init --workflow").exits(0);
    project.run("init --runner agent:answer").exits(0);
    let tools = Path::new(&std::env::var("RUNLINES_TEST_PEERS").unwrap()).join("actionlint/bin");
    let mut lint = Command::new(tools.join("actionlint"));
    lint.arg("-shellcheck")
        .arg(tools.join("shellcheck"))
        .current_dir(project.path(".github/workflows"));
    Ran::from(lint.args(["runlines.yml", "agentci.yml"]).output().unwrap()).exits(0);
}
