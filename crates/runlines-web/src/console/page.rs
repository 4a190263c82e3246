//! The console's page, and what its buttons do to a turn.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse};
use runlines_agent::guard::Approval;
use runlines_harness::TurnRequest;
use runlines_report::html;
use serde::Deserialize;
use serde_json::json;

use super::console_state::{ConsoleState, Said};
use super::refusal::{Body, Refusal, Reply};

macro_rules! embedded {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../assets/console/", $name)))),*]
    };
}

const FILES: [(&str, &str); 11] = embedded!(
    "console.css",
    "main.js",
    "dom.js",
    "view.js",
    "chats.js",
    "talk.js",
    "found.js",
    "approval.js",
    "composer.js",
    "progress.js",
    "plugins.js"
);
const HEAD: &str = r#"<link rel="stylesheet" href="/console/console.css">
<script type="module" src="/console/main.js"></script>"#;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Order {
    Send(Said),
    Retry { session_id: String },
    Stop { session_id: String },
    Approve { session_id: String, approval_id: u64, approval: Approval },
}

pub(super) async fn page() -> Result<Html<String>, Refusal> {
    let body = include_str!("../../assets/console/page.html");
    html::shell("Console", HEAD, body).map(Html).map_err(Refusal::new)
}

pub(super) async fn file(Path(name): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    let (_, text) = FILES.iter().find(|(known, _)| *known == name).ok_or(StatusCode::NOT_FOUND)?;
    let kind = if name.ends_with(".css") { "text/css" } else { "text/javascript" };
    Ok(([(CONTENT_TYPE, format!("{kind}; charset=utf-8"))], *text))
}

/// Answers once the order is carried out, so that a page forgets no text that was not stored.
pub(super) async fn obey(
    State(console_state): State<Arc<ConsoleState>>,
    order: Body<Order>,
) -> Reply {
    let id = match order?.0 {
        Order::Send(said) => {
            let id = console_state.chat_for(&said)?;
            console_state.begin(&id, said.request(None)).await?;
            id
        }
        Order::Retry { session_id } => {
            let request = TurnRequest { message: None, model: None, patience: None };
            console_state.begin(&session_id, request).await?;
            session_id
        }
        Order::Stop { session_id } => {
            console_state.harness.cancel(&session_id);
            session_id
        }
        Order::Approve { session_id, approval_id, approval } => {
            console_state.approve(&session_id, approval_id, approval)?;
            session_id
        }
    };
    Ok(Json(json!({"session_id": id})))
}
