//! What waits to be sent to one client. A chat never waits for it.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;

use runlines_core::locked;
use runlines_harness::{ChatEvent, Happening};
use serde_json::Value;
use tokio::sync::Notify;

const MOST_QUEUED_BYTES: usize = 1 << 20;

/// The frames that stand for an event. The last of a `TurnEnded` must say that the turn is over.
pub(super) type Dialect = fn(&ChatEvent) -> Vec<Value>;

pub(super) struct Inbox {
    dialect: Dialect,
    queue: Mutex<Queue>,
    filled: Notify,
}

#[derive(Default)]
struct Queue {
    frames: VecDeque<String>,
    bytes: usize,
    chats: HashMap<String, Standing>,
}

enum Standing {
    Current,
    /// Its events are dropped until the client has caught up from the store.
    Behind {
        /// The frame that ended the latest turn, for which a client may be waiting.
        missed_end: Option<String>,
    },
}

#[derive(Debug, PartialEq)]
pub(super) enum Next {
    Frame(String),
    /// The client lacks events of this chat, until [`Inbox::catch_up`] is called.
    Behind(String),
}

impl Inbox {
    pub(super) fn new(dialect: Dialect) -> Self {
        Self { dialect, queue: Mutex::default(), filled: Notify::new() }
    }

    /// From now on.
    pub(super) fn follow(&self, chat_id: &str) {
        locked(&self.queue).chats.entry(chat_id.into()).or_insert(Standing::Current);
    }

    /// From its first message.
    pub(super) fn join(&self, chat_id: &str) {
        locked(&self.queue).chats.insert(chat_id.into(), Standing::Behind { missed_end: None });
        self.filled.notify_one();
    }

    pub(super) fn leave(&self, chat_id: &str) {
        locked(&self.queue).chats.remove(chat_id);
    }

    /// Takes the chat's events again, and gives the end of a turn that was missed.
    pub(super) fn catch_up(&self, chat_id: &str) -> Option<String> {
        match locked(&self.queue).chats.insert(chat_id.into(), Standing::Current)? {
            Standing::Behind { missed_end } => missed_end,
            Standing::Current => None,
        }
    }

    pub(super) fn offer(&self, event: &ChatEvent) {
        let Queue { frames, bytes, chats } = &mut *locked(&self.queue);
        let Some(standing) = chats.get_mut(&event.chat_id) else { return };
        if matches!(standing, Standing::Current) && *bytes >= MOST_QUEUED_BYTES {
            *standing = Standing::Behind { missed_end: None };
        }
        match (standing, &event.what) {
            (Standing::Current, _) => {
                let new = (self.dialect)(event).into_iter().map(|frame| frame.to_string());
                frames.extend(new.inspect(|frame| *bytes += frame.len()));
            }
            (Standing::Behind { missed_end }, Happening::TurnEnded(_)) => {
                *missed_end = (self.dialect)(event).last().map(Value::to_string);
            }
            (Standing::Behind { missed_end }, Happening::UserMessage { .. }) => *missed_end = None,
            (Standing::Behind { .. }, _) => {}
        }
        self.filled.notify_one();
    }

    /// Safe to cancel.
    pub(super) async fn next(&self) -> Next {
        loop {
            match self.take() {
                Some(next) => return next,
                None => self.filled.notified().await,
            }
        }
    }

    fn take(&self) -> Option<Next> {
        let mut queue = locked(&self.queue);
        if let Some(frame) = queue.frames.pop_front() {
            queue.bytes -= frame.len();
            return Some(Next::Frame(frame));
        }
        let behind = queue.chats.iter().find(|(_, at)| matches!(at, Standing::Behind { .. }));
        behind.map(|(id, _)| Next::Behind(id.clone()))
    }
}

#[cfg(test)]
mod tests {
    use runlines_harness::{TurnReport, TurnStatus};
    use serde_json::json;

    use super::*;

    #[test]
    fn an_unread_inbox_stops_growing_and_keeps_the_end_of_the_turn() {
        let inbox = Inbox::new(|event| vec![json!(event)]);
        let offer = |what| inbox.offer(&ChatEvent { what, chat_id: "a".into(), subagent: None });
        inbox.follow("a");
        (0..5000).for_each(|_| offer(Happening::Text { text: "x".repeat(1000) }));
        let (status, spend) = (TurnStatus::Answered, Default::default());
        offer(Happening::TurnEnded(TurnReport {
            status,
            answer: "!".into(),
            cut: None,
            error: None,
            spend,
        }));
        assert!(locked(&inbox.queue).bytes < MOST_QUEUED_BYTES + 2000);

        let after_frames =
            std::iter::from_fn(|| inbox.take()).find(|n| !matches!(n, Next::Frame(_)));
        assert_eq!(after_frames, Some(Next::Behind("a".into())));
        assert!(inbox.catch_up("a").unwrap().contains("turn_ended"));
        assert_eq!(inbox.take(), None);
        offer(Happening::Text { text: "again".into() });
        assert!(matches!(inbox.take(), Some(Next::Frame(frame)) if frame.contains("again")));
    }
}
