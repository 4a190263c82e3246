use std::sync::atomic::{AtomicUsize, Ordering};

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use super::runner::Job;
use super::stand_in::{BOT, GitHub};
use super::{assert_has, queries, shop};

const HOSTILE: &str = "EVIL @octocat #123 GH-9 a/b#1 www.evil.example [EVIL](x) <img src=x> &amp; \
                       ``` EVIL ` \\`@octocat`` \n```\n# EVIL | --> :tada: $x$ \u{202e}";

/// Fails if GitHub would act on anything in `HOSTILE`. Gives the text of the code spans.
#[track_caller]
fn code_in(comment: &str) -> String {
    let (mut code, (marker, text)) = (String::new(), comment.split_once('\n').unwrap());
    assert!(marker.starts_with("<!-- runlines ") && !text.contains('\u{202e}'));
    for event in Parser::new_ext(text, Options::all()) {
        match event {
            Event::Code(span) => code += &format!("{span}\n"),
            Event::Text(words) => {
                let is_active = words.contains(['@', '#', '`', '<', '&', '$', '/', '\\', '|']);
                assert!(!is_active && !words.contains("GH-") && !words.contains("www"), "{words}");
            }
            Event::Start(Tag::Link { dest_url, .. }) => {
                assert!(dest_url.starts_with("https://github.example/"), "{dest_url}")
            }
            Event::Start(
                Tag::Heading { .. }
                | Tag::Paragraph
                | Tag::List(None)
                | Tag::Item
                | Tag::Strong
                | Tag::BlockQuote(None),
            )
            | Event::End(_) => {}
            other => panic!("{other:?} in:\n{comment}"),
        }
    }
    code
}

#[test]
fn each_job_updates_its_own_comment_on_any_page() {
    let (project, _model) = shop(queries(&["refund"]), |_| "fine".into());
    project.write("other.yaml", project.read("runlines.yaml"));
    let github = GitHub::start();
    let jobs = |run| {
        let job = || Job::pull_request(run).with("artifact", "");
        let [first, second] =
            ["gpt-4.1", "gpt-4-1"].map(|model| job().in_matrix(json!({"model": model})));
        [job(), job().with("suite", "other.yaml"), first, second]
    };
    jobs(1)[0].play(&project, &github).exits(0);
    let ours = github.comment();
    github.state().comments.clear();
    github.state().add_comment("mallory", &ours);
    github.state().add_comment(BOT, &format!("Another tool quotes:\n{ours}"));
    github.state().add_comment("gone", "");
    github.state().comments[2]["user"].take();
    (3..230).for_each(|_| drop(github.state().add_comment("ann", "Looks good.")));
    let foreign = github.state().comments.clone();

    for (run, shown) in [(2, "ba5e002"), (4, "ba5e004"), (3, "ba5e004")] {
        for job in jobs(run) {
            let ended = job.play(&project, &github).exits(0);
            assert_eq!(ended.summary.contains("ba5e003"), run == 3);
        }
        let comments = github.state().comments.clone();
        assert_eq!((&comments[..230], comments.len()), (&foreign[..], 234));
        comments[230..].iter().for_each(|own| assert_has(own["body"].as_str().unwrap(), &[shown]));
        assert_has(comments[233]["body"].as_str().unwrap(), &["runlines `shop` `gpt-4-1`:"]);
    }
}

#[test]
fn without_the_right_to_write_the_comment_goes_to_the_step_summary() {
    let (project, _model) = shop(queries(&["refund"]), |_| "no".into());
    let github = GitHub::start();
    github.state().is_read_only = true;
    let ended = Job::pull_request(1).play(&project, &github).exits(1);
    assert_has(&ended.summary, &["the agent failed", "**agent** `no`"]);
    assert_has(&ended.log, &["in the step summary instead", "`pull-requests: write`"]);
    Job::pull_request(1).with("args", "--mock").play(&project, &github).exits(0);

    github.state().is_read_only = false;
    let ended = Job::pull_request(1).with("comment", "false").play(&project, &github).exits(1);
    assert_has(&ended.summary, &["the agent failed"]);
    assert!(github.state().comments.is_empty());
}

#[test]
fn the_shortest_failure_is_shown_unless_a_longer_one_breaks_a_rule() {
    let mut suite = queries(&["plain", "rude"]);
    suite["rules"] = json!([{"id": "polite", "correctness": {"not_in_answer": ["idiot"]}}]);
    let calls = AtomicUsize::new(0);
    let (project, _model) = shop(suite, move |said| {
        match (calls.fetch_add(1, Ordering::Relaxed) / 2, said) {
            (1, _) => "No.",
            (2, "rude") => "I will not do that, you idiot.",
            _ => "I am afraid not.",
        }
        .into()
    });
    let github = GitHub::start();
    Job::pull_request(1).with("args", "--runs 3").play(&project, &github).exits(1);
    assert_has(
        &github.comment(),
        &[
            "`plain`\n> - **agent** `No.`",
            "`rude`\n> - **agent** `I will not do that, you idiot.`",
            "#### Broken rules\n\n- `polite`, in 1 of 6 conversations",
        ],
    );
}

#[test]
fn text_from_models_and_suites_stays_text_and_is_cut_to_size() {
    let long = format!("{HOSTILE} {} {}", "`".repeat(100), "界".repeat(600));
    let scenario = |n, turns| {
        let checks = json!({"expected_in_answer": [HOSTILE.replace("EVIL", "x")]});
        json!({"id": format!("@octocat#{n}"), "turns": vec![&long; turns], "correctness": checks})
    };
    let github = GitHub::start();
    for (cases, turns, told) in [(1, 1, "**agent**"), (12, 25, "more cases that failed.**")] {
        let scenarios = Vec::from_iter((0..cases).map(|n| scenario(n, turns)));
        let (project, _model) =
            shop(json!({"name": "@octocat <b>", "scenarios": scenarios}), str::to_owned);
        project.run("run --case @octocat#0 --format baseline -o old.json").exits(1);
        project.write("old.json", project.read("old.json").replace("@octocat#0", "@gone #1 <i> `"));
        let job = Job::pull_request(1).in_matrix(json!({"label": HOSTILE}));
        job.with("args", if cases == 1 { "--against old.json" } else { "" })
            .play(&project, &github)
            .exits(1);
        let comment = github.comment();
        assert_has(
            &code_in(&comment),
            &["EVIL @octocat #123 GH-9", "``` EVIL ` \\`@octocat`` ``` # EVIL"],
        );
        assert_has(&comment, &[told, "the agent failed", "[Download the report]"]);
        assert_eq!(comment.contains("lines left out"), cases > 1);
        assert!(comment.len() <= 65_536);
    }
}
