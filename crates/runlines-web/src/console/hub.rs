//! From the chats' events to the clients that follow them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use runlines_core::locked;
use runlines_harness::{ChatEvent, Happening, Listener};

use super::inbox::{Dialect, Inbox};

#[derive(Default)]
pub struct Hub {
    inboxes: Mutex<Vec<Weak<Inbox>>>,
    /// For each chat in a turn, what the model has written that is not stored yet.
    writing: Mutex<HashMap<String, String>>,
}

impl Hub {
    pub fn listener(self: &Arc<Self>) -> Listener {
        let hub = self.clone();
        Arc::new(move |event| hub.hear(&event))
    }

    /// It gets events until it is dropped.
    pub(super) fn inbox(&self, dialect: Dialect) -> Arc<Inbox> {
        let inbox = Arc::new(Inbox::new(dialect));
        let mut inboxes = locked(&self.inboxes);
        inboxes.retain(|other| other.strong_count() > 0);
        inboxes.push(Arc::downgrade(&inbox));
        inbox
    }

    /// `None` unless the chat is in a turn.
    pub(super) fn written(&self, chat_id: &str) -> Option<String> {
        locked(&self.writing).get(chat_id).cloned()
    }

    fn hear(&self, event: &ChatEvent) {
        if event.subagent.is_none() {
            let (mut writing, id) = (locked(&self.writing), &event.chat_id);
            match &event.what {
                Happening::Text { text } => writing.entry(id.clone()).or_default().push_str(text),
                Happening::UserMessage { .. }
                | Happening::Retrying { .. }
                | Happening::ToolCalled { .. } => drop(writing.insert(id.clone(), String::new())),
                Happening::TurnEnded(_) => drop(writing.remove(id)),
                _ => {}
            }
        }
        locked(&self.inboxes).iter().filter_map(Weak::upgrade).for_each(|inbox| inbox.offer(event));
    }
}
