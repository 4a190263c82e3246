//! Stored chats over HTTP. PyHarness calls them sessions.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use runlines_harness::USUAL_PATIENCE;
use runlines_tools::chats::{Chat, DEFAULT_NAMESPACE};
use serde::Deserialize;
use serde_json::{Value, json};

use super::console_state::{ConsoleState, Said};
use super::refusal::{Body, Refusal, Reply};

const USUAL_PAGE: usize = 50;
const USUAL_HITS: usize = 5;

#[derive(Deserialize)]
pub(super) struct Page {
    namespace: Option<String>,
    limit: Option<usize>,
    offset: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct Renaming {
    title: String,
}

#[derive(Deserialize)]
pub(super) struct Search {
    query: String,
    session_id: Option<String>,
    limit: Option<usize>,
}

pub(super) async fn chat(
    State(console_state): State<Arc<ConsoleState>>,
    said: Body<Said>,
) -> Reply {
    let Json(said) = said?;
    let id = console_state.chat_for(&said)?;
    let report =
        console_state.begin(&id, said.request(Some(USUAL_PATIENCE))).await?.ended().await?;
    let mut reply = json!({
        "session_id": id,
        "status": report.status,
        "message_count": console_state.chat(&id)?.message_count,
        "reply": report.answer,
    });
    if let Some(why) = report.cut {
        reply["cut"] = why.into();
    }
    if let Some(error) = report.error {
        reply["error"] = error.into();
    }
    Ok(Json(reply))
}

pub(super) async fn list(
    State(console_state): State<Arc<ConsoleState>>,
    page: Result<Query<Page>, QueryRejection>,
) -> Reply {
    let Query(Page { namespace, limit, offset }) = page?;
    let namespace = namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE);
    let (limit, offset) = (limit.unwrap_or(USUAL_PAGE), offset.unwrap_or(0));
    let chats = console_state.harness.chats().list(namespace, limit, offset)?;
    Ok(Json(json!({"sessions": chats.iter().map(heading).collect::<Value>()})))
}

pub(super) async fn read(
    State(console_state): State<Arc<ConsoleState>>,
    Path(id): Path<String>,
) -> Reply {
    let chat = console_state.chat(&id)?;
    let mut reply = heading(&chat);
    reply["messages"] = console_state.messages(&id)?.into();
    reply["memory"] = chat.metadata.into();
    Ok(Json(reply))
}

pub(super) async fn rename(
    State(console_state): State<Arc<ConsoleState>>,
    Path(id): Path<String>,
    renaming: Body<Renaming>,
) -> Reply {
    match renaming?.title.trim() {
        "" => return Err(Refusal::new("the title is empty")),
        title => console_state.harness.chats().rename(&id, title)?,
    }
    Ok(Json(heading(&console_state.chat(&id)?)))
}

pub(super) async fn delete(
    State(console_state): State<Arc<ConsoleState>>,
    Path(id): Path<String>,
) -> Reply {
    console_state.harness.leave(&id);
    Ok(Json(json!({"deleted": console_state.harness.chats().delete(&id)?})))
}

pub(super) async fn clear(State(console_state): State<Arc<ConsoleState>>) -> Reply {
    console_state.leave_all();
    Ok(Json(json!({"status": "ok", "cleared_count": console_state.harness.chats().clear()?})))
}

pub(super) async fn plan(
    State(console_state): State<Arc<ConsoleState>>,
    Path(id): Path<String>,
) -> Reply {
    for chat in console_state.harness.chats().list(DEFAULT_NAMESPACE, usize::MAX, 0)? {
        let plans = console_state.harness.stored().plans(&chat)?;
        if let Some(plan) = plans.iter().find(|plan| plan.plan_id == id) {
            return Ok(Json(json!(plan)));
        }
    }
    Err(Refusal::new(format!("there is no plan `{id}`")))
}

pub(super) async fn search(
    State(console_state): State<Arc<ConsoleState>>,
    search: Body<Search>,
) -> Reply {
    let Json(Search { query, session_id, limit }) = search?;
    let (store, words) = (console_state.harness.chats().clone(), query.clone());
    let within = session_id.filter(|id| !id.is_empty());
    let search = move || store.search(&words, within.as_deref(), limit.unwrap_or(USUAL_HITS));
    let hits = tokio::task::spawn_blocking(search).await.map_err(Refusal::new)??;
    let results = hits.iter().map(|hit| {
        json!({
            "session_id": hit.chat_id,
            "index": hit.index,
            "role": hit.role,
            "content": hit.content,
            "snippet": hit.snippet,
            "rank": hit.rank,
        })
    });
    Ok(Json(json!({"query": query, "count": hits.len(), "results": results.collect::<Value>()})))
}

fn heading(chat: &Chat) -> Value {
    json!({
        "session_id": chat.id,
        "namespace": chat.namespace,
        "title": chat.title,
        "created_at": chat.created_at,
        "updated_at": chat.updated_at,
        "message_count": chat.message_count,
    })
}
