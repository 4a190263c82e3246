use std::path::PathBuf;

use runlines_testkit::{Answer, Seen};
use serde_json::Value;

use crate::support::Project;
use crate::support::models::{rulings, talks, usual};

fn one_failure(seen: &Seen) -> Answer {
    match seen.model == "grader" && seen.last_text().contains("Opener 3.") {
        true => rulings(seen, "no", ""),
        false => usual(seen),
    }
}

/// The latest run's report and files, without its name, its place and its timings.
pub(crate) fn result_of(project: &Project) -> (Value, Vec<String>, Vec<String>) {
    fn timeless(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                let varies = |key: &str| key.starts_with("run_") || key.ends_with("_ms");
                fields.retain(|key, _| !varies(key) && key != "since_last");
                fields.values_mut().for_each(timeless);
            }
            Value::Array(items) => items.iter_mut().for_each(timeless),
            _ => {}
        }
    }
    let mut report = project.run("report --format json").exits(0).json();
    timeless(&mut report);
    let folders = std::fs::read_dir(project.last_run().unwrap().join("conversations"));
    let mut folders: Vec<_> = folders.into_iter().flatten().map(|f| f.unwrap().path()).collect();
    folders.sort();
    let files = folders.iter().map(|folder| project.read(folder.join("transcript.md")));
    (report, project.messages(), files.collect())
}

fn shard(project: &Project, flags: &str) -> PathBuf {
    project.run(&format!("run --output-dir shards --shard {flags}")).run_dir()
}

fn merge(project: &Project, shards: &[&PathBuf]) -> crate::support::Ran {
    let shards = shards.iter().map(|shard| shard.to_str().unwrap());
    project.command(["merge"].into_iter().chain(shards)).output().unwrap().into()
}

const QUERIES: &str = "
agent: shop
queries:
  - {query: One?, correctness: {expected_in_answer: [one]}}
  - {query: Two?, correctness: {expected_in_answer: [two]}}
  - {query: Three?, correctness: {expected_in_answer: [three]}}
";

#[test]
fn eight_shards_from_eight_folders_merge_into_the_report_of_one_run() {
    let suite = talks(11) + "run: {count: 3, parallelism: 8}";
    let (whole, server) = Project::served(&suite, one_failure);
    whole.run("run").exits(1);
    let calls = server.requests().len();

    let machines: Vec<_> =
        (1..=8).map(|_| Project::with_suite(&suite).with_env("URL", server.url())).collect();
    let shards = machines.iter().zip(1..).map(|(machine, n)| shard(machine, &format!("{n}/8")));
    let shards: Vec<_> = shards.collect();
    assert_eq!(server.requests().len(), 2 * calls);

    // No suite, no address and no key.
    let gate = Project::new();
    merge(&gate, &shards.iter().rev().collect::<Vec<_>>()).exits(1).run_dir();
    assert_eq!(server.requests().len(), 2 * calls);
    let merged = result_of(&gate);
    assert_eq!((&merged.0["summary"]["trials"]["fail"], merged.2.len()), (&3.into(), 33));
    assert_eq!(merged, result_of(&whole));
}

#[test]
fn a_case_that_is_split_is_judged_by_all_its_trials() {
    let project = Project::with_suite(QUERIES).with_env("AGENTCI_MOCK_FLAKY", 1);
    project.run("run --mock -n 4 --fail-on-flaky").exits(1);
    let whole = result_of(&project);
    (1..=4).for_each(|n| drop(shard(&project, &format!("{n}/4 --mock -n 4 --fail-on-flaky"))));
    project.run("merge shards").exits(1).tells("FLAKY");
    assert_eq!(result_of(&project), whole);
}

#[test]
fn shards_that_make_no_whole_are_refused() {
    let project = Project::with_suite(QUERIES);
    let [a, b, c] = ["1/3", "2/3", "3/3"].map(|n| shard(&project, &format!("{n} --mock")));
    let refuses = |shards: &[&PathBuf], why| drop(merge(&project, shards).exits(2).tells(why));
    refuses(&[&a, &c], "missing from the 3 shards: 2");
    refuses(&[&a, &b, &c, &shard(&project, "2/3 --mock")], "shard 2/3 is given twice");
    refuses(&[&a, &b, &shard(&project, "3/4 --mock")], "one is shard 1/3 and the other 3/4");
    refuses(&[&a, &b, &shard(&project, "3/3 --mock -n 2")], "`run.count` differs");
    refuses(&[&a, &b, &shard(&project, "3/3 --mock --fail-on-warn")], "`run.fail_on_warn`");
    // The changed case is another shard's.
    project.write("runlines.yaml", QUERIES.replace("[one]", "[uno]"));
    refuses(&[&a, &b, &shard(&project, "3/3 --mock")], "their cases or baselines differ");
    assert_eq!(project.last_run(), None);
    refuses(&[&project.run("run --mock").run_dir()], "is not a shard");

    let (project, _server) = Project::served(&talks(2), usual);
    let shards = [&shard(&project, "1/2"), &shard(&project, "2/2 --model other")];
    merge(&project, &shards).exits(2).tells("`target.model` differs");
}

#[test]
fn a_shard_that_stopped_early_leaves_a_run_to_resume() {
    let (project, server) = Project::served(&talks(4), usual);
    shard(&project, "1/2");
    shard(&project, "2/2 --max-calls 5 -w 1");
    project.run("merge shards").exits(3).tells("shard 2/2 stopped early");
    project.run("resume").exits(0);
    assert_eq!(server.requests().len(), 4 * 9);
}

#[test]
fn a_merged_run_is_gated_on_a_baseline() {
    let (project, _server) = Project::served(&talks(4), one_failure);
    project.run("run --format baseline -o main.json").exits(1);
    (1..=2).for_each(|n| drop(shard(&project, &format!("{n}/2"))));
    project.run("merge shards --against main.json").exits(0);
}

#[test]
fn shards_may_outnumber_trials_and_are_numbered_from_one() {
    let project = Project::with_suite(QUERIES);
    for n in 1..=5 {
        let ran = project.run(&format!("run --mock --output-dir shards --shard {n}/5"));
        ran.exits(0).tells(&format!("This is shard {n}/5 alone"));
    }
    assert_eq!(project.run("merge shards --format json").exits(0).json()["summary"]["passed"], 3);
    project.run("run --mock -n 4 --shard 2/2 --dry-run").says("Shard 2/2 has 2 cases and 6 trials");
    for (bad, why) in [("0/5", "from 1 to 5"), ("6/5", "from 1 to 5"), ("2", "write it as 2/8")] {
        project.run(&format!("run --mock --shard {bad}")).exits(2).tells(why);
    }
}

#[test]
#[cfg(not(feature = "cluster"))]
fn a_build_without_the_cluster_says_how_to_get_one() {
    let project = Project::with_suite(QUERIES);
    for command in ["run --mock", "worker"] {
        project
            .run(&format!("{command} --cluster 127.0.0.1:1"))
            .exits(2)
            .tells("--features cluster");
    }
    assert_eq!(project.last_run(), None);
}
