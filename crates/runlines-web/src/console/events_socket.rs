//! `/ws/events`: a client talks in chats, and hears those that it follows.

use std::sync::Arc;

use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use runlines_agent::guard::Approval;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::console_state::{ConsoleState, Said};
use super::frames::{self, frame};
use super::inbox::{Inbox, Next};
use super::refusal::Refusal;
use crate::server::MOST_BYTES_IN;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Order {
    UserMessage(Said),
    Cancel { session_id: Option<String> },
    Subscribe { session_id: String },
    Unsubscribe { session_id: String },
    Approve { session_id: String, approval_id: u64, approval: Approval },
}

struct Client {
    console_state: Arc<ConsoleState>,
    inbox: Arc<Inbox>,
    /// The chat in which it last spoke.
    spoke_in: Option<String>,
}

pub(super) async fn open(
    State(console_state): State<Arc<ConsoleState>>,
    upgrade: WebSocketUpgrade,
) -> Response {
    let client =
        Client { inbox: console_state.hub.inbox(frames::of_event), console_state, spoke_in: None };
    bounded(upgrade).on_upgrade(|socket| client.serve(socket))
}

pub(super) fn bounded(upgrade: WebSocketUpgrade) -> WebSocketUpgrade {
    upgrade.max_message_size(MOST_BYTES_IN).max_frame_size(MOST_BYTES_IN)
}

/// The next message as JSON, or `None` once the client has gone. Safe to cancel.
pub(super) async fn received<T: DeserializeOwned>(
    socket: &mut WebSocket,
) -> Option<Result<T, Refusal>> {
    loop {
        if let message @ (Message::Text(_) | Message::Binary(_)) = socket.recv().await?.ok()? {
            let read = serde_json::from_slice(&message.into_data());
            return Some(read.map_err(|why| Refusal::new(format!("cannot read that: {why}"))));
        }
    }
}

impl Client {
    async fn serve(mut self, mut socket: WebSocket) {
        let mut notices = self.console_state.harness.plugins().changes();
        loop {
            let outgoing = tokio::select! {
                order = received(&mut socket) => match order {
                    Some(Ok(order)) => self.obey(order).await.map(|()| Vec::new()),
                    Some(Err(refusal)) => Err(refusal),
                    None => return,
                },
                next = self.inbox.next() => match next {
                    Next::Frame(text) => Ok(vec![text]),
                    Next::Behind(id) => self.catch_up(&id).inspect_err(|_| self.inbox.leave(&id)),
                },
                notice = notices.recv() => {
                    Ok(notice.iter().map(|notice| frames::of_notice(notice).to_string()).collect())
                }
            };
            let error = |refusal: Refusal| frame("error", json!({"message": refusal.why}));
            for text in outgoing.unwrap_or_else(|refusal| vec![error(refusal).to_string()]) {
                if socket.send(Message::text(text)).await.is_err() {
                    return;
                }
            }
        }
    }

    async fn obey(&mut self, order: Order) -> Result<(), Refusal> {
        let harness = &self.console_state.harness;
        match order {
            Order::UserMessage(said) => {
                let id = self.console_state.chat_for(&said)?;
                self.spoke_in.replace(id.clone()).inspect(|earlier| harness.cancel(earlier));
                self.inbox.follow(&id);
                self.console_state.begin(&id, said.request(None)).await?;
            }
            Order::Cancel { session_id } => {
                session_id.as_ref().or(self.spoke_in.as_ref()).inspect(|id| harness.cancel(id));
            }
            Order::Subscribe { session_id } => {
                self.inbox.join(&self.console_state.chat(&session_id)?.id)
            }
            Order::Unsubscribe { session_id } => self.inbox.leave(&session_id),
            Order::Approve { session_id, approval_id, approval } => {
                self.console_state.approve(&session_id, approval_id, approval)?;
            }
        }
        Ok(())
    }

    /// The whole state of a chat, from which its events go on.
    fn catch_up(&self, id: &str) -> Result<Vec<String>, Refusal> {
        let (harness, chat) = (&self.console_state.harness, self.console_state.chat(id)?);
        // Nothing here awaits and the server has one thread, so no event is lost or told twice.
        let missed_end = self.inbox.catch_up(id);
        let draft = harness.draft(id);
        let state = json!({
            "session_id": id,
            "title": chat.title,
            "messages": self.console_state.messages(id)?,
            "running": draft.is_some(),
            "partial": draft.unwrap_or_default(),
            "approval": harness.open_approval(id),
            "plans": harness.stored().plans(&chat)?,
        });
        Ok([frame("snapshot", state).to_string()].into_iter().chain(missed_end).collect())
    }
}
