use std::sync::Arc;

use axum::extract::{Query, State};
use runlines_report::html::comparison;
use serde::Deserialize;
use serde_json::json;

use super::library::{Library, Reply, page};

const OFFERED_RUNS: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Sides {
    baseline: String,
    candidate: String,
}

pub(super) async fn compare(
    State(library): State<Arc<Library>>,
    Query(sides): Query<Sides>,
) -> Reply {
    library.answer(move |library| show(library, &sides)).await
}

fn show(library: &Library, Sides { baseline, candidate }: &Sides) -> Reply {
    let offered = library.runs().take(OFFERED_RUNS).map(|(name, dir)| {
        let known = runlines_engine::run::StoredRun::peek(&dir).ok();
        let (created_at, suite) =
            known.map(|(header, suite)| (header.created_at, suite.name)).unzip();
        json!({"name": name, "suite": suite, "created_at": created_at})
    });
    let mut values =
        json!({"baseline": baseline, "candidate": candidate, "offered": Vec::from_iter(offered)});
    if !baseline.is_empty() && !candidate.is_empty() {
        let (old, new) = (library.find(baseline)?, library.find(candidate)?);
        let surveys = [library.surveys.wait_for(&old)?, library.surveys.wait_for(&new)?];
        let runs = [&library.open(&old)?, &library.open(&new)?];
        values["comparison"] = comparison(runs, [&surveys[0], &surveys[1]])?;
        values["fronts"] = json!([surveys[0].front, surveys[1].front]);
    }
    page("app/compare.html", values)
}
