use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use runlines_core::suite::SwapPart;
use runlines_core::{Spend, locked};
use runlines_llm::wire::EditableRequest;
use serde_json::Value;
use tokio_util::task::TaskTracker;

use super::faults::CapturedFaults;
use super::swap::TurnSwaps;
use crate::calls::{CapturedRequest, KeyHasher, ModelCaller};
use crate::event::{CallKey, ModelCall, Party};
use crate::target::ModelCalls;
use crate::trial::Halt;

const SOCKET: &str = "the agent had a WebSocket open to its provider, which runlines passes through \
    unread. Let it use HTTP, or set `capture: false` and have it list its calls";

/// Where one process's calls arrive. They belong to the turn that is listening.
pub(crate) struct Tap(Option<Arc<Slot>>);

#[derive(Default)]
pub(super) struct Slot {
    turn: Mutex<Option<Arc<CapturedTurn>>>,
    /// Each open WebSocket has a clone.
    sockets: Arc<()>,
}

/// The calls of one try at one turn.
pub(super) struct CapturedTurn {
    pub(super) caller: Arc<ModelCaller>,
    pub(super) faults: Arc<CapturedFaults>,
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
    /// The recorded calls that a replay has served.
    served: HashSet<usize>,
    has_socket: bool,
    calls: ModelCalls,
    swaps: TurnSwaps,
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
    pub(crate) async fn listen(
        &self,
        caller: &Arc<ModelCaller>,
        faults: &Arc<CapturedFaults>,
    ) -> Result<Listening, Halt> {
        caller.limits.count(0).await?;
        faults.begin_turn(&caller.recorder);
        Ok(Listening(self.0.clone().map(|slot| {
            let has_socket = Arc::strong_count(&slot.sockets) > 1;
            let swaps = TurnSwaps::of(caller.recorder.trial_runner.prepared.suite().target.swap());
            let turn = CapturedTurn {
                caller: Arc::clone(caller),
                faults: Arc::clone(faults),
                reading: TaskTracker::new(),
                seen: Seen { has_socket, swaps, ..Seen::default() }.into(),
            };
            let turn = Arc::new(turn);
            *locked(&slot.turn) = Some(Arc::clone(&turn));
            (slot, turn)
        })))
    }
}

impl Slot {
    pub(super) fn turn(&self) -> Option<Arc<CapturedTurn>> {
        locked(&self.turn).clone()
    }

    /// Every turn that overlaps the life of the result has calls that cannot be read.
    pub(super) fn open_socket(&self) -> Arc<()> {
        self.turn().iter().for_each(|turn| locked(&turn.seen).has_socket = true);
        Arc::clone(&self.sockets)
    }
}

impl Listening {
    /// Ends the turn. `None` without a proxy. An error here stands even if the agent swallowed it.
    pub(crate) async fn finish(self, wait_for_replies: bool) -> Result<Option<ModelCalls>, Halt> {
        let Some((slot, turn)) = self.0 else { return Ok(None) };
        *locked(&slot.turn) = None;
        turn.reading.close();
        if wait_for_replies && !turn.reading.is_empty() {
            let limit = turn.caller.limits.patience(Party::Target).timeout;
            if tokio::time::timeout(limit, turn.reading.wait()).await.is_err() {
                turn.with_calls(|calls| {
                    calls.add_unread("a model's reply had not ended with the turn")
                });
            }
        }
        let Seen { mut calls, halt, has_socket, swaps, .. } =
            std::mem::take(&mut *locked(&turn.seen));
        calls.missed_swaps = swaps.missed;
        if has_socket {
            calls.add_unread(SOCKET);
            // As one call of unknown cost, which the trial takes from there when the turn ends.
            let uncounted = &turn.caller.recorder.trial_runner.prepared.between_turns;
            *locked(uncounted) += Spend::of_call(None, None);
        }
        // From here on, a late reply must not follow the trial's verdict into the journal.
        locked(&turn.seen).halt = Some(Halt::Paused);
        halt.map_or(Ok(Some(calls)), Err)
    }
}

impl CapturedTurn {
    /// The request with the target's swaps, if they change it.
    pub(super) fn swapped(
        &self,
        path: &str,
        body: &[u8],
    ) -> Result<Option<(EditableRequest, Vec<SwapPart>)>, String> {
        let swap = self.caller.recorder.trial_runner.prepared.suite().target.swap();
        let Some(swap) = swap.filter(|swap| swap.parts().next().is_some()) else { return Ok(None) };
        let Some(mut request) = EditableRequest::read(path, body) else { return Ok(None) };
        let changed = locked(&self.seen).swaps.apply(swap, &mut request);
        let changed = changed.inspect_err(|why| self.halt(Halt::error(Party::Target, why)))?;
        Ok((!changed.is_empty()).then_some((request, changed)))
    }

    /// Only an answered call counts, since an agent may fall back on another model.
    pub(super) fn note_answered(&self, swapped: &[SwapPart]) {
        locked(&self.seen).swaps.missed.retain(|part| !swapped.contains(part));
    }

    /// Names a request by its meaning, whatever its spacing and order of keys.
    pub(super) fn name(&self, path: &str, body: &[u8]) -> CallKey {
        let document = serde_json::from_slice::<Value>(body).map(|mut document| {
            document.sort_all_objects();
            document
        });
        let document = document.unwrap_or_else(|_| String::from_utf8_lossy(body).into());
        KeyHasher::of(&(self.caller.recorder.record().message_count(), path, document))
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

    pub(super) fn replayed(&self, request: &CapturedRequest<'_>) -> Result<ModelCall, Halt> {
        self.caller.replay.answer_captured(request, &mut locked(&self.seen).served)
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
            _ => Ok(self.caller.recorder.note_call(call, request)?),
        }
    }
}
