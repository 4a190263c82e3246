//! `AGENTS.md` and the Claude Code plugin.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::Project;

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
