use std::sync::Arc;

use axum::Router;
use axum::extract::Path;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use runlines_app::results::RunsFolders;

use super::library::{Library, Reply};
use super::problem::Problem;
use super::{compare, labelling, list, run, searches, trial};

pub(crate) fn router(folders: RunsFolders) -> Router {
    Router::new()
        .route("/", get(list::runs))
        .route("/compare", get(compare::compare))
        .route("/experiments", get(list::loose_experiments))
        .route("/runs/{run}", get(run::overview))
        .route("/runs/{run}/trials/{trial}", get(trial::conversation))
        .route("/runs/{run}/trials/{trial}/beside/{other}", get(trial::side_by_side))
        .route("/runs/{run}/trials/{trial}/requests/{call}", get(trial::request))
        .route("/runs/{run}/label", get(labelling::next))
        .route("/runs/{run}/label/{trial}", get(labelling::ask).post(labelling::give))
        .route("/searches/{name}", get(searches::search))
        .route("/assets/{name}", get(asset))
        .with_state(Arc::new(Library::new(folders)))
}

async fn asset(Path(name): Path<String>) -> Reply {
    let (media_type, text) = runlines_report::html::asset(&name)
        .ok_or_else(|| Problem::missing(format!("There is no file {name}.")))?;
    Ok(([(CONTENT_TYPE, media_type)], text).into_response())
}
