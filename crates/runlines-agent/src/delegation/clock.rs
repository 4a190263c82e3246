//! The time that counts against a subagent's limit.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout};

/// Stands still while a call waits for permission: the user's time is not the subagent's.
#[derive(Default)]
pub(crate) struct Clock {
    pauses: watch::Sender<u32>,
}

/// The clock goes on when the last of these is dropped.
pub(crate) struct Pause<'a>(&'a Clock);

impl Clock {
    pub(crate) fn pause(&self) -> Pause<'_> {
        self.pauses.send_modify(|count| *count += 1);
        Pause(self)
    }

    pub(super) async fn sleep(&self, mut left: Duration) {
        let mut pauses = self.pauses.subscribe();
        while pauses.wait_for(|count| *count == 0).await.is_ok() {
            let since = Instant::now();
            if timeout(left, pauses.wait_for(|count| *count > 0)).await.is_err() {
                return;
            }
            left = left.saturating_sub(since.elapsed());
        }
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        self.0.pauses.send_modify(|count| *count -= 1);
    }
}
