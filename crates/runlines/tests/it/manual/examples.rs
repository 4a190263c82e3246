use runlines_testkit::{Answer, Server};

use super::pages::{blocks, pages, root};
use crate::support::Project;

pub(super) fn in_shell(project: &Project, line: &str) -> crate::support::Ran {
    let line = format!("runlines() {{ \"$0\" \"$@\"; }}; {line}");
    let inner = project.command([]);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &line]).arg(inner.get_program()).current_dir(project.path("")).env_clear();
    shell.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.output().unwrap().into()
}

#[test]
fn the_readmes_suite_runs_with_the_readmes_commands() {
    let readme = fs_err::read_to_string(root().join("README.md")).unwrap();
    let server = Server::start(|seen| match seen.schema() {
        None => Answer::text("I bought shoes 45 days ago."),
        Some(_) => {
            let mut ruled = serde_json::json!({});
            for (key, ruling) in [("c1", "yes"), ("c2", "no")] {
                ruled[key] =
                    serde_json::json!({"quote": "30 days", "reason": "", "ruling": ruling});
            }
            Answer::json(ruled)
        }
    });
    let project = Project::with_suite(blocks(&readme, "yaml")[0])
        .with_file("my_agent.py", "def answer(message):\n    return 'You have 30 days.'\n")
        .with_env("OPENAI_BASE_URL", server.url())
        .with_env("OPENAI_API_KEY", "none");
    let commands =
        blocks(&readme, "sh").into_iter().find(|block| block.starts_with("runlines run"));
    for line in commands.unwrap().lines() {
        in_shell(&project, line).exits(0);
    }
}

/// Arguments are read in order, so `--help` is reached only if all before it are accepted.
#[test]
fn every_command_line_is_accepted() {
    let project = Project::new();
    let mut lines = 0;
    for (_, page) in pages() {
        for block in blocks(&page, "sh") {
            for line in block.replace("\\\n", " ").lines().filter(|l| l.starts_with("runlines ")) {
                let ends = [" #", " >", " |", " &"].iter().filter_map(|end| line.find(end));
                let command = &line[..ends.min().unwrap_or(line.len())];
                let ran = in_shell(&project, &format!("{command} --help"));
                let needs_feature = ran.stderr.contains("cluster");
                assert!(ran.code == 0 || needs_feature, "{line}\n{}", ran.stderr);
                lines += 1;
            }
        }
    }
    assert!(lines > 30);
}

#[test]
fn every_suite_and_part_of_one_is_valid() {
    const NEEDED: [(&str, &str); 4] = [
        ("target:", "{model: 'fake:agent'}"),
        ("tester:", "{model: 'fake:tester'}"),
        ("grader:", "{model: 'fake:grader'}"),
        ("queries:", "[{query: Hi, correctness: {exact_match: Hello}}]"),
    ];
    let mut suites = 0;
    for (file, page) in pages() {
        for block in blocks(&page, "yaml") {
            let has = |key: &str| block.lines().any(|line| line.starts_with(key));
            if !(NEEDED.iter().any(|(key, _)| has(key)) || has("personas:")) {
                continue;
            }
            let lacking =
                NEEDED.iter().filter(|(key, _)| !(has(key) || *key == "target:" && has("runner:")));
            let rest: String = lacking.map(|(key, value)| format!("{key} {value}\n")).collect();
            let ran = Project::with_suite(&format!("{block}{rest}"))
                .with_file("questions.csv", "query,expected_in_answer\nHi,Hello\n")
                .with_file("prompt.md", "Help.")
                .with_file("strict.md", "Refuse.")
                .with_file("policy.md", "Be kind.")
                .with_file("cities.csv", "city\nOslo\n")
                .run("validate");
            assert_eq!(ran.code, 0, "{}:\n{block}\n{}", file.display(), ran.stderr);
            suites += 1;
        }
    }
    assert!(suites > 10);
}
