//! The routes of PyHarness's second, smaller server.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use runlines_harness::{ChatEvent, Happening, USUAL_PATIENCE};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::console::console_state::{ConsoleState, Said};
use crate::console::events_socket::{bounded, received};
use crate::console::inbox::{Inbox, Next};
use crate::console::refusal::{Body, Refusal, Reply};

pub(crate) async fn health(State(console_state): State<Arc<ConsoleState>>) -> Json<Value> {
    Json(json!({"status": "ok", "models": [console_state.harness.model()]}))
}

pub(crate) async fn chat(
    State(console_state): State<Arc<ConsoleState>>,
    said: Body<Said>,
) -> Reply {
    let Json(mut reply) =
        crate::console::sessions::chat(State(console_state.clone()), said).await?;
    reply["messages"] =
        console_state.messages(reply["session_id"].as_str().unwrap_or_default())?.into();
    Ok(Json(reply))
}

pub(crate) async fn open(
    State(console_state): State<Arc<ConsoleState>>,
    upgrade: WebSocketUpgrade,
) -> Response {
    let client = Client { inbox: console_state.hub.inbox(frames), console_state, chat_id: None };
    bounded(upgrade).on_upgrade(|socket| client.serve(socket))
}

fn frames(ChatEvent { what, chat_id, .. }: &ChatEvent) -> Vec<Value> {
    match what {
        Happening::Text { text } => vec![json!({"type": "delta", "text": text})],
        Happening::TurnEnded(report) => vec![json!({
            "type": "end",
            "session_id": chat_id,
            "status": report.status,
            "reply": report.answer,
            "error": report.error,
        })],
        _ => Vec::new(),
    }
}

struct Client {
    console_state: Arc<ConsoleState>,
    inbox: Arc<Inbox>,
    chat_id: Option<String>,
}

impl Client {
    async fn serve(mut self, mut socket: WebSocket) {
        loop {
            let outgoing = tokio::select! {
                order = received(&mut socket) => match order {
                    Some(Ok(order)) => self.obey(order).await,
                    Some(Err(refusal)) => Err(refusal),
                    None => return,
                },
                next = self.inbox.next() => Ok(match next {
                    Next::Frame(text) => Some(text),
                    // The end of the turn contains the whole reply.
                    Next::Behind(id) => self.inbox.catch_up(&id),
                }),
            };
            let error = |refusal: Refusal| json!({"type": "error", "message": refusal.why});
            if let Some(text) = outgoing.unwrap_or_else(|refusal| Some(error(refusal).to_string()))
                && socket.send(Message::text(text)).await.is_err()
            {
                return;
            }
        }
    }

    async fn obey(&mut self, order: Value) -> Result<Option<String>, Refusal> {
        if order["action"] == "reset" {
            if let Some(id) = self.chat_id.take() {
                self.inbox.leave(&id);
                self.console_state.harness.cancel(&id);
            }
            return Ok(Some(json!({"type": "reset_ok"}).to_string()));
        }
        let mut said = Said::deserialize(order).map_err(Refusal::new)?;
        said.session_id = said.session_id.or(self.chat_id.clone());
        let id = self.console_state.chat_for(&said)?;
        let left = self.chat_id.replace(id.clone()).filter(|earlier| *earlier != id);
        left.inspect(|earlier| self.inbox.leave(earlier));
        self.inbox.follow(&id);
        self.console_state.begin(&id, said.request(Some(USUAL_PATIENCE))).await?;
        Ok(None)
    }
}
