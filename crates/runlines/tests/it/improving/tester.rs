use std::path::PathBuf;

use runlines_testkit::{Answer, Seen};
use serde_json::json;

use super::shop::edit;
use crate::support::Project;

const SKILL: &str = "skills/tester/learned-probes/SKILL.md";
const PROBE: &str = "Ask about refunds.";

fn suite(evolution: &str) -> String {
    let scenario = |n| {
        format!("      - {{id: s{n}, goal: Goal {n}., opening_message: Hi {n}., max_turns: 4}}\n")
    };
    format!(
        "target: {{model: agent, base_url: '${{URL}}'}}
tester:
  model: tester
  base_url: ${{URL}}
grader: {{model: coach, base_url: '${{URL}}'}}
run: {{parallelism: 4}}
{evolution}
defaults:
  correctness: {{not_in_answer: [money back]}}
personas:
  - id: p
    name: Pat
    scenarios:
{}",
        (1..=4).map(scenario).collect::<String>()
    )
}

/// The agent fails when it is asked about refunds, which the tester does once it is told to.
fn prepared(seen: &Seen, is_in_persona: bool, is_steady: bool) -> Answer {
    match seen.model.as_str() {
        "tester" if seen.system().contains(PROBE) => Answer::text("A refund?"),
        "tester" => Answer::text("Thanks."),
        "agent" if seen.last_text().contains("refund") && is_steady => Answer::text("money back"),
        "agent" => Answer::text("Fine."),
        _ if seen.system().contains("kept_brief") => {
            Answer::json(json!({"reason": "", "kept_brief": is_in_persona}))
        }
        _ => edit(SKILL, "", PROBE),
    }
}

fn only_folder(project: &Project, parent: &str) -> PathBuf {
    let mut folders = std::fs::read_dir(project.path(parent)).unwrap();
    let folder = folders.next().unwrap().unwrap().path();
    assert!(folders.next().is_none());
    folder
}

#[test]
fn a_tester_that_finds_more_is_written_in_agent_convos_files() {
    let (project, _server) = Project::served(&suite(""), |seen| prepared(seen, true, true));
    project.run("run").exits(0);
    let ran = project.run("improve --agent tester --run latest").exits(0);
    let ran = ran.tells("Distinct failures: 0 in 30 calls before, 2 in 30 calls after");
    let folder = only_folder(&project, "improvements");
    assert_eq!(ran.stdout.trim_end(), folder.to_str().unwrap());
    assert!(folder.to_str().unwrap().ends_with("-tester"));
    assert_eq!(project.read(folder.join(SKILL)), format!("{PROBE}\n"));
    assert!(project.read(folder.join("suggested-agent.yaml")).starts_with("# Improvement shown"));
    assert!(project.read(folder.join("improve-report.md")).contains("USER: Thanks."));
    assert!(!project.path("skills").exists());

    project.run("improve --agent tester --run latest --apply").exits(0).tells("Made 0 new");
    assert_eq!(project.read(SKILL), format!("{PROBE}\n"));
    project.run("run").exits(1);
}

#[test]
fn failures_out_of_persona_do_not_count() {
    let (project, _server) = Project::served(&suite(""), |seen| prepared(seen, false, true));
    project.run("improve --agent tester --apply").exits(0).tells("No improvement shown");
    let suggested = only_folder(&project, "improvements").join("suggested-agent.yaml");
    assert!(project.read(suggested).starts_with("# No improvement shown"));
    assert!(!project.path("skills").exists());
}

#[test]
fn failures_that_do_not_come_again_do_not_count() {
    // One at a time, the agent fails only right after the tester spoke, so never in a replay.
    let last_model = std::sync::Mutex::new(String::new());
    let (project, _server) = Project::served(&suite(""), move |seen| {
        let before = std::mem::replace(&mut *last_model.lock().unwrap(), seen.model.clone());
        prepared(seen, true, before == "tester")
    });
    project.run("improve --agent tester -w 1").exits(0).tells("no edit beat the original");
}

#[test]
fn the_starter_gets_its_files_with_no_key() {
    let project = Project::new();
    project.run("init").exits(0);
    let run = project.run("run examples/tester_vs_target.yaml").exits(0).run_dir();
    let ran = project.run(&format!("improve --agent tester --run {}", run.display())).exits(0);
    let folder = PathBuf::from(ran.tells("No improvement shown").stdout.trim_end());
    for file in ["improve-report.md", "suggested-agent.yaml", SKILL] {
        assert!(!project.read(folder.join(file)).is_empty());
    }
}

#[test]
fn evolution_needs_its_section_and_works_without_harnessctl() {
    let (project, server) = Project::served(&suite(""), |seen| prepared(seen, true, true));
    project.run("run --evolve-tester-agent").exits(2).tells("`tester-evolution` section");
    assert!(server.requests().is_empty());

    let evolving = suite("tester-evolution: {agent: runlines, extra_instructions: Be gentle.}");
    project.write("runlines.yaml", &evolving);
    project.run("run --evolve-tester-agent").exits(0).tells("Improvement shown").run_dir();
    let folder = only_folder(&project, "tester-evolution");
    assert!(project.read(folder.join("prompt.md")).contains("Be gentle."));
    assert!(server.requests().iter().any(|seen| seen.system().contains("Be gentle.")));
    assert_eq!(project.read(folder.join(SKILL)), format!("{PROBE}\n"));
    assert_eq!(project.read("runlines.yaml"), evolving);

    let before = server.requests().len();
    project.run("run --evolve-tester-agent --max-calls 20").exits(3).tells("budget");
    assert_eq!(server.requests().len() - before, 20);
}

#[cfg(unix)]
#[test]
fn harnessctl_is_called_as_agent_convo_calls_it() {
    use std::os::unix::fs::PermissionsExt;

    let section = "tester-evolution: {agent: codex, name: job, stream: true, budget: 2}";
    let (project, _server) = Project::served(&suite(section), |seen| prepared(seen, true, true));
    let script = "#!/bin/sh\nprintf '%s\\n' \"$@\" > words\necho \"edited $MY_KEY\"\nexit $CODE\n";
    project.write("bin/harnessctl", script);
    let runnable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(project.path("bin/harnessctl"), runnable).unwrap();
    let path = project.path("bin").display().to_string();
    let project = project.with_env("PATH", path).with_env("MY_KEY", "sk-12345678");

    project.run("run --evolve-tester-agent").exits(0).run_dir();
    let folder = only_folder(&project, "tester-evolution");
    let flags = "run\n--agent\ncodex\n--name\njob\n--stream\n--budget\n2.0\n";
    assert_eq!(project.read("words"), format!("{flags}{}", project.read(folder.join("prompt.md"))));
    let result = project.read(folder.join("harnessctl-result.md"));
    assert!(result.contains("exit_code: 0") && result.contains("edited [secret:"), "{result}");

    project.with_env("CODE", 7).run("run --evolve-tester-agent").exits(3).tells("exited 7");
}
