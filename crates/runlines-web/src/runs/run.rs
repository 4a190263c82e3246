use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, Query, State};
use runlines_engine::run::JournalPosition;
use runlines_report::html::{Filter, Front, experiments};
use runlines_report::words::resume_command;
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
    // While a changed run is read again, the kept screen is the newer of the two.
    let surveyed = found.survey.as_ref().map(|survey| &survey.front);
    let current = surveyed.filter(|front| front.journal_position == journal_position);
    let front = current.or(kept.as_ref()).or(surveyed);
    let baseline = front.and_then(Front::compared_with).filter(|id| library.find(id).is_ok());
    let mut values = json!({
        "run": name,
        "filter": filter,
        "query": filter.in_url(),
        "front": front,
        "baseline": baseline,
        "resume": resume_command(&dir),
        "is_reading": found.is_reading,
        "experiments": experiments(&dir),
    });
    if let Some(survey) = &found.survey {
        values["charts"] = survey.charts.clone();
        values["choices"] = survey.choices();
        values["rule_trials"] = survey.rule_trials();
        match filter.terms().is_empty() {
            true => values["listing"] = survey.listing(filter),
            false => values["search"] = survey.search(&library.open(&dir)?, filter)?,
        }
    }
    page("app/run.html", values)
}
