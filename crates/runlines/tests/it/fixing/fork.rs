use runlines_testkit::Answer;

use crate::support::Project;
use crate::support::models::{calls_to, talks, usual};

#[test]
fn a_fork_keeps_the_earlier_turns_and_pays_only_for_the_later_ones() {
    let (project, server) = Project::served(&talks(1), |seen| match seen.model.as_str() {
        "other" => Answer::text(format!("Other reply to {}", seen.last_text())),
        _ => usual(seen),
    });
    let source = project.run("run").exits(0).run_dir();
    let (source, before) = (source.display(), project.messages());
    let forked = project.run(&format!("fork {source} 1 --at 2 --message Why? -m other")).exits(0);
    assert_eq!(Some(forked.tells("Forked from").run_dir()), project.last_run());
    let after = project.messages();
    assert_eq!(after[..2], before[..2]);
    assert!(
        after[2].ends_with("Why?") && after[3].ends_with("Other reply to Why?") && after.len() == 6,
        "{after:?}"
    );
    assert_eq!([calls_to(&server, "agent").len(), calls_to(&server, "other").len()], [3, 2]);

    project.run(&format!("fork {source} p/s1 --at 3 -n 2")).exits(0).tells("2 trials");
    assert_eq!(calls_to(&server, "agent").len(), 5);
    project.run(&format!("fork {source} 1 --at 4")).exits(2).tells("has 3 turns");
    project.run(&format!("fork {source} 1 --at 0 --message x")).exits(2).tells("from 1");
    project.run(&format!("fork {source} 1 --at 4 --message More?")).exits(0);
    assert_eq!(project.messages().len(), 8);
    project.run("run").tells("no case changed");
}

#[test]
fn a_target_with_state_hears_the_earlier_messages_again() {
    let project = Project::with_failing_demo_run("runlines-demo");
    project.run("fork --at 5").exits(1).tells("sent again");
    project.run("fork latest 1 --at 3 --message Never-mind.").exits(0);
    assert!(project.messages()[9].contains("I need the email address"));
    project.run("fork latest 1 --at 1 -m gpt").exits(3).tells("The model was not tested");
}

#[test]
fn a_gate_on_the_latest_run_passes_over_forks() {
    let project = Project::with_failing_demo_run(".");
    project.run("fork --at 5").exits(1);
    project.run("compare latest").exits(2).tells("no earlier run");
    assert_eq!(project.run("run --against latest -f json").exits(0).json()["compared_cases"], 5);
}
