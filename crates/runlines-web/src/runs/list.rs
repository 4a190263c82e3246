//! All runs, with the trend of each suite.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Query, State};
use runlines_report::html::experiments;
use runlines_report::words::near;
use serde::Deserialize;
use serde_json::{Value, json};

use super::library::{Library, Reply, page};

const RUNS_ON_A_PAGE: usize = 50;
/// What is not read by then is read when the page asks again.
pub(super) const TIME_FOR_A_PAGE: Duration = Duration::from_millis(500);

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Choice {
    suite: String,
    from: usize,
}

pub(super) async fn runs(
    State(library): State<Arc<Library>>,
    Query(choice): Query<Choice>,
) -> Reply {
    library.answer(move |library| list(library, &choice)).await
}

fn list(library: &Library, choice: &Choice) -> Reply {
    let deadline = Instant::now() + TIME_FOR_A_PAGE;
    let mut listed = Vec::new();
    let mut all = library.runs().enumerate().skip(choice.from);
    for (_, (name, dir)) in all.by_ref() {
        match library.fronts.get(&dir, deadline) {
            Ok(Some(front)) if !choice.suite.is_empty() && front.suite != choice.suite => continue,
            front => listed.push((name, front)),
        }
        if listed.len() == RUNS_ON_A_PAGE {
            break;
        }
    }
    let runs = listed.iter().enumerate().map(|(place, (name, front))| match front {
        Ok(Some(front)) => {
            let baseline = listed[place + 1..].iter().find(|(_, earlier)| {
                matches!(earlier, Ok(Some(earlier)) if earlier.is_baseline_for(front))
            });
            let (baseline, is_whole) = (baseline.map(|(name, _)| name), front.is_whole_and_real());
            json!({"name": name, "front": front, "baseline": baseline, "is_whole": is_whole})
        }
        Ok(None) => json!({"name": name}),
        Err(problem) => json!({"name": name, "problem": problem.message()}),
    });
    let folders = library.folders.now();
    let values = json!({
        "folders": Vec::from_iter(folders.iter().map(|dir| near(dir).to_string_lossy())),
        "suite": choice.suite,
        "runs": Vec::from_iter(runs),
        "searches": (choice.from == 0).then(|| super::searches::listed(library, &choice.suite)),
        "from": choice.from,
        "next": all.next().map(|(place, _)| place),
        "has_experiments": !loose(library).is_empty(),
    });
    page("app/runs.html", values)
}

/// The experiments that belong to no run, such as a convergence on recorded sessions.
fn loose(library: &Library) -> Vec<Value> {
    library.folders.now().iter().flat_map(|dir| experiments(dir)).collect()
}

pub(super) async fn loose_experiments(State(library): State<Arc<Library>>) -> Reply {
    let show =
        |library: &Library| page("app/experiments.html", json!({"experiments": loose(library)}));
    library.answer(show).await
}
