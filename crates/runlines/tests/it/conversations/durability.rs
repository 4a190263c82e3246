use std::collections::HashSet;
use std::process::Command;
use std::time::Duration;

use runlines_engine::event::rebuild_requests;
use runlines_engine::run::StoredRun;
use runlines_testkit::{Answer, Seen};
use serde_json::Value;

use crate::support::models::{rulings, talks, usual};
use crate::support::waiting::until;
use crate::support::{Project, Ran};

const PARALLELISM: usize = 4;

fn one_failure(seen: &Seen) -> Answer {
    match seen.model == "grader" && seen.last_text().contains("Opener 3.") {
        true => rulings(seen, "no", ""),
        false => usual(seen),
    }
}

/// All that must not depend on how a run was disturbed.
fn result_of(project: &Project) -> (Vec<String>, [Value; 3], Vec<Value>) {
    let report = project.run("report --format json").exits(0).json();
    let folders = std::fs::read_dir(project.last_run().unwrap().join("conversations")).unwrap();
    let mut folders: Vec<_> = folders.map(|entry| entry.unwrap().path()).collect();
    folders.sort();
    let files = folders.iter().map(|folder| {
        let state = project.read_json(folder.join("state.json"));
        [project.read(folder.join("transcript.md")).into(), state["grade"].clone()].into()
    });
    (
        project.messages(),
        ["summary", "spend", "exit_code"].map(|key| report[key].clone()),
        files.collect(),
    )
}

fn journaled_requests(project: &Project) -> HashSet<Value> {
    let Some(run) = project.last_run().map(|dir| StoredRun::open(&dir).unwrap()) else {
        return HashSet::new();
    };
    let histories: Vec<_> = run.trials().map(|trial| run.history(trial.id).unwrap()).collect();
    let requests = histories.iter().flat_map(|history| rebuild_requests(history));
    requests.map(|(_, body)| serde_json::from_str(&body).unwrap()).collect()
}

#[test]
fn a_run_killed_100_times_ends_as_an_undisturbed_one() {
    let suite = format!("{}run: {{parallelism: {PARALLELISM}}}", talks(24));
    let (calm, calm_server) = Project::served(&suite, one_failure);
    calm.run("run").exits(1);
    let sent: HashSet<_> = calm_server.requests().into_iter().map(|seen| seen.body).collect();
    assert_eq!(journaled_requests(&calm), sent, "every request is rebuilt exactly");

    let (mut kills, mut random) = (0, fastrand::Rng::with_seed(7));
    while kills < 100 {
        let (project, server) =
            Project::served(&suite, |seen| one_failure(seen).after(Duration::from_millis(2)));
        let (mut kept, mut kills_of_run) = (HashSet::new(), 0);
        let finished = loop {
            let before = server.requests().len();
            let mut child = project
                .command([if project.last_run().is_some() { "resume" } else { "run" }])
                .spawn()
                .unwrap();
            // Some kills land while the process starts, and the rest after a few calls.
            let wanted = before + random.usize(..16).saturating_sub(3);
            let ended = std::cell::RefCell::new(&mut child);
            until(|| {
                server.requests().len() >= wanted
                    || ended.borrow_mut().try_wait().unwrap().is_some()
            });
            std::thread::sleep(Duration::from_micros(random.u64(..15_000)));
            child.kill().unwrap();
            let ran = Ran::from(child.wait_with_output().unwrap());
            assert!(
                server.requests()[before..].iter().all(|seen| !kept.contains(&seen.body)),
                "a kept call was repeated"
            );
            if ran.code != -1 {
                break ran;
            }
            (kept, kills_of_run) = (journaled_requests(&project), kills_of_run + 1);
        };
        finished.exits(1);
        assert_eq!(result_of(&project), result_of(&calm));
        assert!(server.requests().len() <= sent.len() + kills_of_run * PARALLELISM);
        kills += kills_of_run;
    }
}

/// Runs `script` in a shell, where `$0` is the binary, and then resumes the run with room to spare.
fn stops_and_resumes(shell: &[&str], script: &str) {
    let suite = talks(40);
    let (calm, _calm_server) = Project::served(&suite, one_failure);
    calm.run("run").exits(1);
    let (project, server) = Project::served(
        &suite.replace("name: talks", "name: talks\nrun: {parallelism: 2}"),
        one_failure,
    );
    let mut command = Command::new(shell[0]);
    command.args(&shell[1..]).args(["-c", script, env!("CARGO_BIN_EXE_runlines")]);
    let ran =
        Ran::from(command.current_dir(project.path("")).env("URL", server.url()).output().unwrap());
    assert_ne!(ran.tells("the journal cannot be written").code, 0);
    assert!((1..360).contains(&server.requests().len()), "{} calls", server.requests().len());
    project.run("resume").exits(1);
    assert_eq!(result_of(&project), result_of(&calm));
    assert!(server.requests().len() <= 360 + 2);
}

#[test]
fn a_journal_that_cannot_grow_stops_the_run_and_leaves_it_resumable() {
    stops_and_resumes(&["sh"], r#"trap '' XFSZ; ulimit -f 600; exec "$0" run"#);
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_full_disk_stops_the_run_and_leaves_it_resumable() {
    let script = r#"mkdir small && mount -t tmpfs -o size=600k none small || exit 0
        "$0" run --output-dir small; code=$?; cp -r small runs; exit $code"#;
    stops_and_resumes(&["unshare", "--map-root-user", "--mount", "sh"], script);
}

#[test]
fn the_journal_grows_with_the_talk_and_not_with_its_square() {
    let size = |turns: u32| {
        let suite = talks(1).replace("max_turns: 6", &format!("max_turns: {turns}"));
        let (project, _server) = Project::served(&suite, usual);
        std::fs::metadata(project.run("run").exits(0).run_dir().join("run.db")).unwrap().len()
    };
    assert!(size(200) <= 12 * size(20));
}
