use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use runlines_core::locked;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;

use super::RpcError;

pub(super) enum Update {
    Progress(String),
    Answer(Result<Value, RpcError>),
}

/// Takes whatever the other side sends to the request that waits for it.
pub(super) struct Inbox {
    /// Or why no answer can come any more.
    waiting: Mutex<Result<HashMap<u64, UnboundedSender<Update>>, RpcError>>,
    outbox: UnboundedSender<Value>,
    /// New requests need a new connection.
    pub(super) stale: AtomicBool,
    pub(super) tools_changed: AtomicBool,
}

impl Inbox {
    /// Also gives the messages that are sent without waiting.
    pub(super) fn new() -> (Self, UnboundedReceiver<Value>) {
        let (outbox, posted) = unbounded_channel();
        let waiting = Mutex::new(Ok(HashMap::new()));
        (Self { waiting, outbox, stale: false.into(), tools_changed: false.into() }, posted)
    }

    pub(super) fn post(&self, message: Value) {
        let _ = self.outbox.send(message);
    }

    pub(super) fn expect(&self, id: u64) -> Result<UnboundedReceiver<Update>, RpcError> {
        let (sender, updates) = unbounded_channel();
        locked(&self.waiting).as_mut().map_err(|error| error.clone())?.insert(id, sender);
        Ok(updates)
    }

    /// Gives the request's sender, if it was still waiting.
    pub(super) fn forget(&self, id: u64) -> Option<UnboundedSender<Update>> {
        locked(&self.waiting).as_mut().ok()?.remove(&id)
    }

    /// Fails every request, waiting or yet to come.
    pub(super) fn end(&self, reason: String) {
        self.stale.store(true, Ordering::Relaxed);
        let error = RpcError::Ended(reason);
        let waiting = std::mem::replace(&mut *locked(&self.waiting), Err(error.clone()));
        for sender in waiting.unwrap_or_default().values() {
            let _ = sender.send(Update::Answer(Err(error.clone())));
        }
    }

    /// What is not JSON-RPC is dropped: servers do print banners.
    pub(super) fn deliver(&self, text: &str) {
        #[derive(Deserialize)]
        struct OnlyId {
            id: u64,
        }
        match serde_json::from_str(text) {
            Ok(Value::Array(batch)) => batch.into_iter().for_each(|message| self.route(message)),
            Ok(message) => self.route(message),
            Err(error) => {
                if let Ok(OnlyId { id }) = serde_json::from_str(text) {
                    self.answer(id, Err(error.into()));
                }
            }
        }
    }

    pub(super) fn answer(&self, id: u64, answer: Result<Value, RpcError>) {
        if let Some(sender) = self.forget(id) {
            let _ = sender.send(Update::Answer(answer));
        }
    }

    fn route(&self, mut message: Value) {
        let id = message["id"].clone();
        match (message["method"].as_str(), id.as_u64()) {
            (Some("notifications/progress"), _) => self.progress(&message["params"]),
            (Some("notifications/tools/list_changed"), _) => {
                self.tools_changed.store(true, Ordering::Relaxed);
            }
            (Some(_), _) if id.is_null() => {}
            (Some("ping"), _) => self.post(json!({"jsonrpc": "2.0", "id": id, "result": {}})),
            (Some(method), _) => {
                let error = json!({"code": -32601, "message": format!("{method} is not offered")});
                self.post(json!({"jsonrpc": "2.0", "id": id, "error": error}));
            }
            (None, Some(id)) if !message["error"].is_null() => {
                self.answer(id, Err(RpcError::answered(&message["error"])));
            }
            (None, Some(id)) if message.get("result").is_some() => {
                self.answer(id, Ok(message["result"].take()));
            }
            (None, _) => {}
        }
    }

    fn progress(&self, params: &Value) {
        let done = params["progress"].as_f64().unwrap_or_default();
        let text = match (params["message"].as_str(), params["total"].as_f64()) {
            (Some(message), _) => message.to_owned(),
            (None, Some(total)) => format!("{done} of {total}"),
            (None, None) => done.to_string(),
        };
        if let (Ok(waiting), Some(id)) = (&*locked(&self.waiting), params["progressToken"].as_u64())
            && let Some(sender) = waiting.get(&id)
        {
            let _ = sender.send(Update::Progress(text));
        }
    }
}

/// What the task that serves a connection needs.
pub(super) struct TaskChannels {
    pub(super) inbox: Arc<Inbox>,
    pub(super) posted: UnboundedReceiver<Value>,
    pub(super) stop: CancellationToken,
}
