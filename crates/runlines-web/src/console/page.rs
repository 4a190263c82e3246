//! The console's page. Its scripts draw it from the routes that any client can use.

use axum::Json;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse};
use runlines_report::html;
use serde_json::json;

use super::refusal::{Body, Refusal, Reply};

macro_rules! embedded {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../assets/console/", $name)))),*]
    };
}

const FILES: [(&str, &str); 7] = embedded!(
    "console.css",
    "main.js",
    "dom.js",
    "chats.js",
    "talk.js",
    "progress.js",
    "plugins.js"
);
const HEAD: &str = r#"<link rel="stylesheet" href="/console/console.css">
<script type="module" src="/console/main.js"></script>"#;

pub(super) async fn page() -> Result<Html<String>, Refusal> {
    let body = include_str!("../../assets/console/page.html");
    html::shell("Console", HEAD, body).map(Html).map_err(Refusal::new)
}

pub(super) async fn file(Path(name): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    let (_, text) = FILES.iter().find(|(known, _)| *known == name).ok_or(StatusCode::NOT_FOUND)?;
    let kind = if name.ends_with(".css") { "text/css" } else { "text/javascript" };
    Ok(([(CONTENT_TYPE, format!("{kind}; charset=utf-8"))], *text))
}

pub(super) async fn markdown(text: Body<String>) -> Reply {
    let Json(text) = text?;
    let html = tokio::task::spawn_blocking(move || html::markdown(&text)).await;
    Ok(Json(json!({"html": html.map_err(Refusal::new)?})))
}
