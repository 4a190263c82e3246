use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, Query, State};
use runlines_engine::run::JournalPosition;
use runlines_report::html::{Filter, Front, experiments};
use serde_json::json;

use super::library::{Library, Reply, page};

const PATIENCE: Duration = Duration::from_millis(700);

pub(super) async fn overview(
    State(library): State<Arc<Library>>,
    Path(name): Path<String>,
    Query(filter): Query<Filter>,
) -> Reply {
    library.answer(move |library| show(library, &name, &filter)).await
}

fn show(library: &Library, name: &str, filter: &Filter) -> Reply {
    let dir = library.find(name)?;
    let journal_position = JournalPosition::of(&dir)?;
    // A large run has its first screen ready, and the rest follows.
    let kept = Front::kept(&dir, journal_position);
    let found =
        library.surveys.get(&dir, if kept.is_some() { Duration::ZERO } else { PATIENCE })?;
    let mut values = json!({
        "run": name,
        "filter": filter,
        "front": kept,
        "is_reading": found.is_reading,
        "experiments": experiments(&dir),
    });
    if let Some(survey) = found.survey {
        values["front"] = json!(survey.front);
        values["charts"] = survey.charts.clone();
        values["choices"] = survey.choices();
        match filter.terms().is_empty() {
            true => values["listing"] = survey.listing(filter),
            false => values["search"] = survey.search(&library.open(&dir)?, filter)?,
        }
    }
    page("app/run.html", values)
}
