use std::sync::Mutex;

use runlines_core::locked;

use super::shop::{MARKUP, last_run_name, shop};
use crate::import::public_data;
use crate::support::browser::browse;
use crate::support::models::{talks_in_order, usual};
use crate::support::waiting::until;
use crate::support::{Project, Serving};

#[test]
#[ignore = "needs Chromium, RUNLINES_TEST_NODE_DIR and RUNLINES_TEST_DATA"]
fn tau_bench_is_filtered_compared_and_labelled_by_keyboard() {
    let log = std::fs::read(public_data("tau-bench/gpt-4o-airline.json")).unwrap();
    let project = Project::new().with_file("tau.json", log);
    let dir = project.run("import tau.json").exits(0).run_dir();
    let app = Serving::start(&project, "");
    browse("tau.mjs", &[("URL", &app.url)]);
    let labels = project.read_json(dir.join("labels.json"));
    assert_eq!(labels["labels"], serde_json::json!({"000002": "fail"}));
}

#[test]
#[ignore = "needs Chromium and RUNLINES_TEST_NODE_DIR"]
fn the_file_and_the_app_keep_markup_as_text_and_pass_the_audit() {
    let (project, _models) = shop();
    project.run("report -o report.html").exits(0);
    let first = last_run_name(&project);
    project.run("run -n 1").exits(3);
    let (app, file) = (Serving::start(&project, ""), project.path("report.html"));
    let file = format!("file://{}", file.display());
    browse("shop.mjs", &[("URL", &app.url), ("FILE", &file), ("RUN", &first), ("MARKUP", MARKUP)]);
}

#[test]
#[ignore = "needs Chromium and RUNLINES_TEST_NODE_DIR"]
fn a_live_run_is_watched_to_its_end() {
    let gates = tempfile::tempdir().unwrap();
    let (dir, calls) = (gates.path().to_owned(), Mutex::new(0));
    // The second trial's second reply waits until the browser has seen the run half done.
    let (project, _models) = Project::served(&talks_in_order(2), move |seen| {
        *locked(&calls) += usize::from(seen.model == "agent");
        if *locked(&calls) == 5 {
            until(|| dir.join("go").exists());
        }
        usual(seen)
    });
    let app = Serving::start(&project, "");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            until(|| gates.path().join("start").exists());
            project.run("run").exits(0);
        });
        browse("live.mjs", &[("URL", &app.url), ("GATES", gates.path().to_str().unwrap())]);
    });
}
