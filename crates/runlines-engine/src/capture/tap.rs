use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use runlines_core::locked;
use runlines_core::trace::{Span, ToolUse, Trace};
use runlines_core::{Message, ToolResult};
use serde_json::Value;
use tokio_util::task::TaskTracker;

use crate::calls::{KeyHasher, Meter};
use crate::event::{CallKey, ModelCall, Party};
use crate::trial::Halt;

/// Where one process's calls arrive. They belong to the turn that is listening.
pub(crate) struct Tap(Option<Arc<Slot>>);

#[derive(Default)]
pub(super) struct Slot(Mutex<Option<Arc<Turn>>>);

/// The calls of one try at one turn.
pub(super) struct Turn {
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
    span: Span,
    /// Replies, and the tool results that later requests carried.
    messages: Vec<Message>,
    /// Whether a model call passed that could not be read.
    has_gaps: bool,
    halt: Option<Halt>,
}

pub(crate) struct Listening(Option<(Arc<Slot>, Arc<Turn>)>);

impl Tap {
    pub(super) fn new(slot: Arc<Slot>) -> Self {
        Self(Some(slot))
    }

    pub(super) fn unconnected() -> Self {
        Self(None)
    }

    /// Begins a turn, if the budget has room for one.
    pub(crate) async fn listen(&self, meter: &Arc<Meter>) -> Result<Listening, Halt> {
        meter.reserve(0).await?;
        Ok(Listening(self.0.clone().map(|slot| {
            let turn = Turn {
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
    pub(super) fn turn(&self) -> Option<Arc<Turn>> {
        locked(&self.0).clone()
    }
}

impl Listening {
    /// Ends the turn. The trace is `None` if no model call passed, since the agent may then have
    /// made them elsewhere. An error here stands even if the agent swallowed it.
    pub(crate) async fn finish(self, wait_for_replies: bool) -> Result<Option<Trace>, Halt> {
        let Some((slot, turn)) = self.0 else { return Ok(None) };
        *locked(&slot.0) = None;
        turn.reading.close();
        if wait_for_replies && !turn.reading.is_empty() {
            let limit = turn.meter.patience(Party::Target).timeout;
            let is_late = tokio::time::timeout(limit, turn.reading.wait()).await.is_err();
            locked(&turn.seen).has_gaps |= is_late;
        }
        let Seen { span, messages, has_gaps, halt, .. } = std::mem::take(&mut *locked(&turn.seen));
        // From here on, a late reply must not follow the trial's verdict into the journal.
        locked(&turn.seen).halt = Some(Halt::Paused);
        halt.map_or(Ok(()), Err)?;
        let spans = vec![Span { tool_calls: ToolUse::all_in(&messages), ..span }];
        Ok(match spans[0].llm_calls.is_empty() {
            true => None,
            false if has_gaps => Some(Trace { spans, ..Trace::words_only() }),
            false => Some(Trace::observed(spans)),
        })
    }
}

impl Turn {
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

    /// Takes the results that a request gives for this turn's tool calls.
    pub(super) fn saw_request(&self, messages: &[Message]) {
        let mut seen = locked(&self.seen);
        let latest = messages.iter().rev().take_while(|m| m.role != runlines_core::Role::Assistant);
        let mut results: Vec<ToolResult> =
            latest.flat_map(Message::tool_results).cloned().collect();
        results.reverse();
        seen.messages.extend(results.into_iter().map(Message::tool));
    }

    pub(super) fn saw_call(&self, call: &ModelCall) {
        let mut seen = locked(&self.seen);
        seen.span.llm_calls.extend(call.llm_call());
        seen.messages.extend(call.reply.as_ref().map(|reply| reply.message.clone()));
    }

    pub(super) fn saw_gap(&self) {
        locked(&self.seen).has_gaps = true;
    }

    pub(super) fn halt(&self, halt: Halt) {
        locked(&self.seen).halt.get_or_insert(halt);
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
