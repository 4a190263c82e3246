use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::runner::Job;
use super::stand_in::{GitHub, State};
use super::{assert_has, queries, shop};

#[test]
fn a_pull_request_is_compared_with_the_last_run_of_its_base_branch() {
    let is_broken = Arc::new(AtomicBool::new(false));
    let broken = is_broken.clone();
    let (project, _model) = shop(queries(&["refund", "known"]), move |said| {
        let fails = said == "known" || broken.load(Ordering::Relaxed);
        if fails { "All sales are final.".into() } else { "fine".into() }
    });
    let github = GitHub::start();
    Job::pull_request(1).play(&project, &github).exits(1);
    assert_has(&github.comment(), &["the agent failed", "`main` has no baseline yet"]);

    Job::push(1, "main").with("args", "--runs 10").play(&project, &github).exits(1);
    Job::pull_request(2).play(&project, &github).exits(0);
    assert_has(
        &github.comment(),
        &[
            "✅ runlines `shop`: the gate passes",
            "last complete run on `main`, of commit `ba5e001`.",
            "(https://github.example/acme/shop/actions/runs/1)",
            "Not shown to be worse than in the baseline: 1 failed case",
        ],
    );

    // Each of these baselines would let the broken agent pass.
    is_broken.store(true, Ordering::Relaxed);
    Job::push(3, "other").play(&project, &github).exits(1);
    let (lenient, zip) = github.state().artifacts.last().unwrap().clone();
    for change in (0..120).map(|n| match n {
        0 => json!({"head_branch": "main", "id": 0}),
        1 => json!({"head_branch": "main", "head_repository_id": 666}),
        _ => json!({}),
    }) {
        let (mut copy, mut state) = (lenient.clone(), github.state());
        copy["id"] = state.artifacts.len().into();
        copy["workflow_run"].as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        state.artifacts.push((copy, zip.clone()));
    }
    github.state().failures = vec![502];
    for run in [4, 5] {
        Job::pull_request(run).play(&project, &github).exits(1);
    }
    let comment = github.comment();
    assert_has(
        &comment,
        &[
            "❌ runlines `shop`: worse than the baseline",
            "Commit `ba5e005` · [Download the report](https://github.example/artifacts/",
            "#### Failed: `refund`",
            "and 10 of 10 in the baseline",
            "> - **user** `refund`\n> - **agent** `All sales are final.`",
            "Cost of a trial: `$0.0035` to `$0.0035`",
        ],
    );
    assert!(!comment.contains("`known`"), "{comment}");
    assert!(github.api.requests().iter().any(|seen| seen.path.ends_with("&page=2")));
    let downloads = github.storage.requests();
    assert_eq!(downloads.len(), 3);
    assert!(downloads.iter().all(|seen| !seen.headers.contains_key("authorization")));
}

#[test]
fn a_baseline_that_cannot_be_fetched_lets_no_run_pass() {
    let (project, _model) = shop(queries(&["refund"]), |_| "fine".into());
    let github = GitHub::start();
    Job::push(1, "main").play(&project, &github).exits(0);
    let sound = github.state().artifacts.clone();
    type Harm = fn(&mut State);
    let harms: [(Harm, &str); 4] = [
        (|state| state.failures = vec![403], "the token needs `actions: read`"),
        (|state| state.failures = vec![500; 3], "GitHub answered 500"),
        (|state| state.artifacts[1].0["expired"] = true.into(), "it has expired"),
        (|state| state.artifacts[1].1[60] ^= 1, "could not be fetched"),
    ];
    for (harm, told) in harms {
        github.state().artifacts.clone_from(&sound);
        harm(&mut github.state());
        let ended = Job::pull_request(2).play(&project, &github).exits(3);
        assert_eq!(ended.output("exit-code"), "3");
        assert_has(&github.comment(), &["no verdict", "Compared with nothing", told]);
    }
    Job::pull_request(2).with("baseline", "false").play(&project, &github).exits(0);
    assert_has(&github.comment(), &["the gate passes", "Compared with nothing"]);

    project.run("run -o baseline.json --format baseline").exits(0);
    Job::pull_request(2).with("args", "--against=baseline.json").play(&project, &github).exits(0);
    assert_has(&github.comment(), &["The baseline is that of `--against`", "NO CHANGE"]);
}

#[test]
fn only_a_complete_real_run_of_a_branch_becomes_a_baseline() {
    let (project, _model) = shop(queries(&["refund", "return"]), |_| "fine".into());
    let github = GitHub::start();
    for (job, code, is_kept) in [
        (Job::push(1, "main").with("args", "--max-calls 1"), 3, false),
        (Job::push(1, "main").with("args", "--mock"), 0, false),
        (Job::push(1, "main").with("args", "--shard 1/2"), 0, false),
        (Job::pull_request(1), 0, false),
        (Job::push(2, "main"), 0, true),
    ] {
        let ended = job.play(&project, &github).exits(code);
        assert_eq!(!ended.output("baseline-file").is_empty(), is_kept, "{}", ended.log);
    }
    Job::pull_request(3).play(&project, &github).exits(0);
    assert_has(
        &github.comment(),
        &["`ba5e002`, which is not the commit that this change is based on"],
    );
}
