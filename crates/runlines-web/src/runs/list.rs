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
const TIME_FOR_A_PAGE: Duration = Duration::from_millis(500);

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
    let mut runs: Vec<Value> = Vec::new();
    let mut all = library.runs().enumerate().skip(choice.from);
    for (_, (name, dir)) in all.by_ref() {
        match library.fronts.get(&dir, deadline) {
            Ok(Some(front)) if !choice.suite.is_empty() && front.suite != choice.suite => continue,
            Ok(front) => {
                let second =
                    front.as_ref().and_then(|front| front.created_at).map(|t| t.as_second());
                runs.push(json!({"name": name, "front": front, "second": second}));
            }
            Err(problem) => runs.push(json!({"name": name, "problem": problem.message()})),
        }
        if runs.len() == RUNS_ON_A_PAGE {
            break;
        }
    }
    let values = json!({
        "folder": near(&library.dir).to_string_lossy(),
        "suite": choice.suite,
        "runs": runs,
        "from": choice.from,
        "next": all.next().map(|(place, _)| place),
        "has_experiments": !experiments(&library.dir).is_empty(),
    });
    page("app/runs.html", values)
}

/// Those that belong to no run, such as a convergence on recorded sessions.
pub(super) async fn loose_experiments(State(library): State<Arc<Library>>) -> Reply {
    let show = |library: &Library| {
        page("app/experiments.html", json!({"experiments": experiments(&library.dir)}))
    };
    library.answer(show).await
}
