use super::examples::in_shell;
use super::pages::root;
use crate::support::Project;

/// Follows the page as a reader does: saves its files, makes its edits, runs its commands, and
/// finds the output that it shows.
#[test]
fn the_tutorial_leads_from_an_agent_to_a_gated_pull_request() {
    let page = fs_err::read_to_string(root().join("docs/tutorial.md")).unwrap();
    let (project, mut output, mut last_command) = (Project::new(), String::new(), "");
    for block in page.split("```").skip(1).step_by(2) {
        let (language, text) = block.split_once('\n').unwrap();
        match language {
            "python" | "yaml" => project.write(&text.lines().next().unwrap()[2..], text),
            "diff" => {
                let (old, new) = text.trim_end().split_once('\n').unwrap();
                let agent = project.read("agent.py");
                assert!(agent.contains(&old[1..]), "{old}");
                project.write("agent.py", agent.replace(&old[1..], &new[1..]));
            }
            "sh" => {
                let (command, code) = text.split_once("# exits ").unwrap_or((text, "0"));
                let ran = in_shell(&project, command).exits(code.trim().parse().unwrap());
                (output, last_command) = (ran.stderr + &ran.stdout, command.trim());
            }
            _ => text.lines().for_each(|line| assert!(output.contains(line), "{line}\n{output}")),
        }
    }
    assert_eq!(last_command, "runlines run --against baseline.json");
    let workflow = project.read(".github/workflows/runlines.yml");
    assert!(workflow.contains("args: --against baseline.json\n"), "{workflow}");
}
