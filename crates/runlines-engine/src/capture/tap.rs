use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use runlines_core::locked;
use serde_json::Value;
use tokio_util::task::TaskTracker;

use crate::calls::{KeyHasher, Meter};
use crate::event::{CallKey, ModelCall, Party};
use crate::target::ModelCalls;
use crate::trial::Halt;

/// Where one process's calls arrive. They belong to the turn that is listening.
pub(crate) struct Tap(Option<Arc<Slot>>);

#[derive(Default)]
pub(super) struct Slot(Mutex<Option<Arc<CapturedTurn>>>);

/// The calls of one try at one turn.
pub(super) struct CapturedTurn {
    pub(super) meter: Arc<Meter>,
    /// Replies still being read, which the agent may have stopped waiting for.
    pub(super) reading: TaskTracker,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// How often each request was answered, so that a repeated one gets a reply of its own.
    repeats: HashMap<CallKey, u32>,
    /// The keys of requests that failed, for their next tries.
    returned: HashMap<CallKey, Vec<CallKey>>,
    calls: ModelCalls,
    halt: Option<Halt>,
}

pub(crate) struct Listening(Option<(Arc<Slot>, Arc<CapturedTurn>)>);

impl Tap {
    pub(super) fn new(slot: Arc<Slot>) -> Self {
        Self(Some(slot))
    }

    pub(super) fn unconnected() -> Self {
        Self(None)
    }

    /// Begins a turn, if the budget has room for one.
    pub(crate) async fn listen(&self, meter: &Arc<Meter>) -> Result<Listening, Halt> {
        meter.count(0).await?;
        Ok(Listening(self.0.clone().map(|slot| {
            let turn = CapturedTurn {
                meter: Arc::clone(meter),
                reading: TaskTracker::new(),
                seen: Mutex::default(),
            };
            let turn = Arc::new(turn);
            *locked(&slot.0) = Some(Arc::clone(&turn));
            (slot, turn)
        })))
    }
}

impl Slot {
    pub(super) fn turn(&self) -> Option<Arc<CapturedTurn>> {
        locked(&self.0).clone()
    }
}

impl Listening {
    /// Ends the turn. `None` without a proxy. An error here stands even if the agent swallowed it.
    pub(crate) async fn finish(self, wait_for_replies: bool) -> Result<Option<ModelCalls>, Halt> {
        let Some((slot, turn)) = self.0 else { return Ok(None) };
        *locked(&slot.0) = None;
        turn.reading.close();
        if wait_for_replies && !turn.reading.is_empty() {
            let limit = turn.meter.patience(Party::Target).timeout;
            if tokio::time::timeout(limit, turn.reading.wait()).await.is_err() {
                turn.with_calls(|calls| {
                    calls.add_unread("a model's reply had not ended with the turn")
                });
            }
        }
        let Seen { calls, halt, .. } = std::mem::take(&mut *locked(&turn.seen));
        // From here on, a late reply must not follow the trial's verdict into the journal.
        locked(&turn.seen).halt = Some(Halt::Paused);
        halt.map_or(Ok(Some(calls)), Err)
    }
}

impl CapturedTurn {
    /// Names a request by its meaning, whatever its spacing and order of keys.
    pub(super) fn name(&self, path: &str, body: &[u8]) -> CallKey {
        let document = serde_json::from_slice::<Value>(body).map(|mut document| {
            document.sort_all_objects();
            document
        });
        let document = document.unwrap_or_else(|_| String::from_utf8_lossy(body).into());
        KeyHasher::of(&(self.meter.recorder.record().message_count(), path, document))
    }

    pub(super) fn take_key(&self, name: CallKey) -> CallKey {
        let mut seen = locked(&self.seen);
        if let Some(key) = seen.returned.get_mut(&name).and_then(Vec::pop) {
            return key;
        }
        let repeats = seen.repeats.entry(name).or_default();
        *repeats += 1;
        KeyHasher::of(&(name, *repeats))
    }

    /// The request failed, so the SDK's next try takes its place.
    pub(super) fn return_key(&self, name: CallKey, key: CallKey) {
        locked(&self.seen).returned.entry(name).or_default().push(key);
    }

    /// Adds to what was seen of the turn.
    pub(super) fn with_calls(&self, add: impl FnOnce(&mut ModelCalls)) {
        add(&mut locked(&self.seen).calls);
    }

    pub(super) fn halt(&self, halt: Halt) {
        locked(&self.seen).halt.get_or_insert(halt);
    }

    pub(super) fn is_over(&self) -> bool {
        matches!(locked(&self.seen).halt, Some(Halt::Paused))
    }

    /// Keeps a reply, unless the turn is over.
    pub(super) fn keep(&self, call: ModelCall, request: String) -> Result<(), Halt> {
        let seen = locked(&self.seen);
        match seen.halt {
            Some(Halt::Paused) => Ok(()),
            _ => self.meter.keep(call, request),
        }
    }
}
