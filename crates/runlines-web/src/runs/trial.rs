use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use runlines_analysis::ExperimentFolder;
use runlines_analysis::labels::Labels;
use runlines_engine::event::rebuild_requests;
use runlines_report::html::Filter;
use runlines_report::words::resume_command;
use serde::Deserialize;
use serde_json::{Value, json};

use super::library::{Library, Reply, page, talk};
use super::problem::Problem;

#[derive(Deserialize)]
pub(super) struct Other {
    /// The run of the second trial, if it is another.
    run: Option<String>,
}

pub(super) async fn conversation(
    State(library): State<Arc<Library>>,
    Path((name, id)): Path<(String, String)>,
    Query(filter): Query<Filter>,
) -> Reply {
    let show = move |library: &Library| {
        let run = library.open(&library.find(&name)?)?;
        let talk = talk(&run, &id)?;
        let labels = Labels::of_run(&run.dir).ok().flatten();
        let shrunk =
            ExperimentFolder::below(&run.dir, &format!("shrink-{}", talk.id())).load::<Value>();
        let values = json!({
            "run": name,
            "suite": run.suite.name,
            "query": filter.in_url(),
            "is_live": run.is_live,
            "resume": resume_command(&run.dir),
            "talk": talk.view("trial", &filter.terms()),
            "siblings": talk.siblings(&run)?,
            "label": labels.and_then(|labels| labels.of_trial(talk.id())),
            "shrunk": shrunk.ok().flatten().map(|result| json!({"result": result})),
        });
        page("app/trial.html", values)
    };
    library.answer(show).await
}

pub(super) async fn side_by_side(
    State(library): State<Arc<Library>>,
    Path((name, id, other_id)): Path<(String, String, String)>,
    Query(other): Query<Other>,
    Query(filter): Query<Filter>,
) -> Reply {
    let show = move |library: &Library| {
        let other_name = other.run.as_ref().unwrap_or(&name);
        let run = library.open(&library.find(&name)?)?;
        let other_run = library.open(&library.find(other_name)?)?;
        let pair = talk(&run, &id)?.beside(&talk(&other_run, &other_id)?, "pair");
        let values = json!({
            "run": name,
            "runs": [&name, other_name],
            "suite": run.suite.name,
            "query": filter.in_url(),
            "pair": pair,
        });
        page("app/trial.html", values)
    };
    library.answer(show).await
}

/// The body of a call's request, byte for byte.
pub(super) async fn request(
    State(library): State<Arc<Library>>,
    Path((name, id, number)): Path<(String, String, usize)>,
) -> Reply {
    let show = move |library: &Library| {
        let run = library.open(&library.find(&name)?)?;
        let history = run.history(talk(&run, &id)?.id())?;
        let call = rebuild_requests(&history).into_iter().nth(number.wrapping_sub(1));
        let (_, body) =
            call.ok_or_else(|| Problem::missing(format!("This trial has no call {number}.")))?;
        Ok(([(CONTENT_TYPE, "text/plain; charset=utf-8")], body).into_response())
    };
    library.answer(show).await
}
