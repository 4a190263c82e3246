//! From the chats' events to the clients that follow them.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use runlines_core::locked;
use runlines_harness::{ChatEvent, Listener};
use tokio::sync::watch;

use super::inbox::{Dialect, Inbox};

/// How long a server that stops waits for its pages.
const CLOSING_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Hub {
    inboxes: Mutex<Vec<Weak<Inbox>>>,
    /// Each open page holds a receiver.
    pub(super) closing: watch::Sender<bool>,
}

impl Hub {
    pub fn listener(self: &Arc<Self>) -> Listener {
        let hub = self.clone();
        Arc::new(move |event| hub.hear(&event))
    }

    /// Lets the open pages learn how things ended.
    pub async fn close(&self) {
        self.closing.send_replace(true);
        let _ = tokio::time::timeout(CLOSING_TIME, self.closing.closed()).await;
    }

    /// It gets events until it is dropped.
    pub(super) fn inbox(&self, dialect: Dialect) -> Arc<Inbox> {
        let inbox = Arc::new(Inbox::new(dialect));
        let mut inboxes = locked(&self.inboxes);
        inboxes.retain(|other| other.strong_count() > 0);
        inboxes.push(Arc::downgrade(&inbox));
        inbox
    }

    fn hear(&self, event: &ChatEvent) {
        locked(&self.inboxes).iter().filter_map(Weak::upgrade).for_each(|inbox| inbox.offer(event));
    }
}
