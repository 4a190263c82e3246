//! `/console/view`: a page says what it wants to see, and gets each part of it that changes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use serde_json::{Map, Value, json};

use super::console_state::ConsoleState;
use super::events_socket::{bounded, received};
use super::refusal::Refusal;
use super::view::{self, Tail, Wish};

/// Asking the store whether it has changed costs microseconds, and also sees other processes.
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
/// A process that dies writes nothing, so now and then the view is read anyway.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A page whose view is slow to read takes at most one part in this many of the server's time.
const SHARE: u32 = 5;

struct Page {
    console_state: Arc<ConsoleState>,
    wish: Wish,
    /// The parts as the page has them.
    sent: HashMap<&'static str, Value>,
    tail: Tail,
    /// The store's revision when it was last read.
    read: Option<((u64, i64), Instant)>,
}

pub(super) async fn open(
    State(console_state): State<Arc<ConsoleState>>,
    upgrade: WebSocketUpgrade,
) -> Response {
    bounded(upgrade).on_upgrade(|mut socket| async move {
        if let Some(Ok(wish)) = received(&mut socket).await {
            let (sent, tail, read) = Default::default();
            Page { console_state, wish, sent, tail, read }.serve(socket).await;
        }
    })
}

impl Page {
    async fn serve(mut self, mut socket: WebSocket) {
        let mut closing = self.console_state.hub.closing.subscribe();
        loop {
            let (is_last, started) = (*closing.borrow(), Instant::now());
            let mut changes = Map::new();
            let trouble = self.read_changes(&mut changes).await.err().map(|refusal| refusal.why);
            self.offer("trouble", json!(trouble), &mut changes);
            let pause = SHORTEST_PAUSE.max(started.elapsed() * (SHARE - 1));
            let frame = (!changes.is_empty()).then(|| Value::from(changes).to_string());
            if let Some(frame) = frame
                && socket.send(Message::text(frame)).await.is_err()
            {
                return;
            }
            if is_last {
                return;
            }
            tokio::select! {
                wish = received(&mut socket) => match wish {
                    Some(Ok(wish)) => self.grant(wish),
                    _ => return,
                },
                () = tokio::time::sleep(pause) => {}
                _ = closing.changed() => {}
            }
        }
    }

    fn grant(&mut self, wish: Wish) {
        if (&wish.chat, wish.markdown) != (&self.wish.chat, self.wish.markdown) {
            self.tail = Tail::default();
            self.sent.remove("chat");
        }
        (self.wish, self.read) = (wish, None);
    }

    async fn read_changes(&mut self, changes: &mut Map<String, Value>) -> Result<(), Refusal> {
        let harness = self.console_state.harness.clone();
        self.offer("agent", view::agent(&harness), changes);
        let revision = harness.chats().revision()?;
        let last = self.read.take().filter(|(read, _)| *read == revision);
        if last.is_some_and(|(_, at)| at.elapsed() < LONGEST_PAUSE) {
            self.read = last;
            return Ok(());
        }
        if self.wish.query.trim().is_empty() {
            self.offer("found", Value::Null, changes);
        } else if last.is_none() {
            let (store, wish) = (harness.chats().clone(), self.wish.clone());
            let found = tokio::task::spawn_blocking(move || view::found(&store, &wish)).await;
            self.offer("found", found.map_err(Refusal::new)??, changes);
        }
        self.offer("chats", view::chats(&harness, &self.wish)?, changes);
        let (chat, talk) = view::chat(&harness, &self.wish, &mut self.tail)?;
        self.offer("chat", chat, changes);
        changes.extend(talk.map(|talk| ("talk".into(), talk)));
        self.read = Some((revision, Instant::now()));
        Ok(())
    }

    fn offer(&mut self, part: &'static str, now: Value, changes: &mut Map<String, Value>) {
        if self.sent.get(part) != Some(&now) {
            changes.insert(part.into(), now.clone());
            self.sent.insert(part, now);
        }
    }
}
