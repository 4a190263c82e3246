//! The run viewer.

use std::path::PathBuf;

use axum::Router;

pub(crate) fn router(_runs_dir: PathBuf) -> Router {
    Router::new()
}
