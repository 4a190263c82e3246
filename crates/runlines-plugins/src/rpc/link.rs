use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use reqwest::header::HeaderMap;
use runlines_agent::process::LineProcess;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use super::inbox::{Inbox, TaskChannels, Update};
use super::{Endpoint, RpcError, sse, stdio};

pub(crate) struct Request<'a> {
    pub(crate) method: &'a str,
    pub(crate) params: Value,
    /// Used over HTTP only.
    pub(crate) headers: HeaderMap,
    pub(crate) progress: Option<&'a (dyn Fn(&str) + Sync)>,
}

impl<'a> Request<'a> {
    pub(crate) fn new(method: &'a str, params: Value) -> Self {
        Self { method, params, headers: HeaderMap::new(), progress: None }
    }
}

enum Wire {
    Stdio,
    Streamable(Arc<Endpoint>),
    /// Where messages are posted. The answers come on the event stream.
    Sse(Arc<Endpoint>),
}

/// One connection. Dropping it closes it in the background.
pub(crate) struct Link {
    wire: Wire,
    inbox: Arc<Inbox>,
    next_id: AtomicU64,
    stop: CancellationToken,
    stopped: CancellationToken,
}

impl Link {
    pub(crate) fn stdio(command: Command) -> Result<Self, RpcError> {
        let process = LineProcess::start(command).map_err(|e| RpcError::Other(e.to_string()))?;
        Ok(Self::start(Wire::Stdio, |channels| stdio::serve(process, channels)))
    }

    pub(crate) fn streamable(endpoint: Endpoint) -> Self {
        let endpoint = Arc::new(endpoint);
        Self::start(Wire::Streamable(Arc::clone(&endpoint)), |channels| endpoint.serve(channels))
    }

    pub(crate) async fn sse(endpoint: Endpoint) -> Result<Self, RpcError> {
        let (events, endpoint) = sse::open(endpoint).await?;
        let endpoint = Arc::new(endpoint);
        Ok(Self::start(Wire::Sse(Arc::clone(&endpoint)), |channels| {
            sse::serve(events, endpoint, channels)
        }))
    }

    fn start<F>(wire: Wire, serve: impl FnOnce(TaskChannels) -> F) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let (inbox, posted) = Inbox::new();
        let (inbox, stop, stopped) =
            (Arc::new(inbox), CancellationToken::new(), CancellationToken::new());
        let serving = serve(TaskChannels { inbox: Arc::clone(&inbox), posted, stop: stop.clone() });
        let finished = stopped.clone().drop_guard();
        tokio::spawn(async move {
            serving.await;
            drop(finished);
        });
        Self { wire, inbox, next_id: 1.into(), stop, stopped }
    }

    /// Dropping the future cancels the request.
    pub(crate) async fn request(&self, request: Request<'_>) -> Result<Value, RpcError> {
        let Request { method, mut params, headers, progress } = request;
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        if progress.is_some() {
            params["_meta"]["progressToken"] = id.into();
        }
        let mut updates = self.inbox.expect(id)?;
        // Without sessions, closing the response is what cancels.
        let hangs_up =
            matches!(self.wire, Wire::Streamable(_)) && headers.contains_key("mcp-method");
        let announce = !hangs_up && !matches!(method, "initialize" | "server/discover");
        let _pending = Pending { inbox: &self.inbox, id, announce };
        let message = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let sending = async {
            match self.send(message, headers).await {
                Err(error) => self.inbox.answer(id, Err(error)),
                Ok(()) if matches!(self.wire, Wire::Streamable(_)) => {
                    let reason = "the server's response ended without an answer";
                    self.inbox.answer(id, Err(RpcError::Other(reason.into())));
                }
                Ok(()) => {}
            }
            std::future::pending().await
        };
        let receiving = async {
            loop {
                match (updates.recv().await, progress) {
                    (Some(Update::Answer(answer)), _) => return answer,
                    (Some(Update::Progress(text)), Some(report)) => report(&text),
                    (Some(Update::Progress(_)), None) => {}
                    (None, _) => return Err(RpcError::Ended("the connection closed".into())),
                }
            }
        };
        tokio::select! { answer = receiving => answer, never = sending => never }
    }

    /// Ends a handshake. Later HTTP requests name the `version` that was agreed.
    pub(crate) async fn initialized(&self, version: &str) -> Result<(), RpcError> {
        if let Wire::Streamable(endpoint) = &self.wire {
            endpoint.agree_on(version);
        }
        let message = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        self.send(message, HeaderMap::new()).await
    }

    /// Takes the notifications that belong to no request, where they need a stream of their own.
    pub(crate) async fn listen(&self) {
        if let Wire::Streamable(endpoint) = &self.wire {
            let _ = endpoint.listen(&self.inbox).await;
        }
    }

    pub(crate) fn is_stale(&self) -> bool {
        self.inbox.stale.load(Ordering::Relaxed)
    }

    /// Requests in flight go on; the next one gets a new connection.
    pub(crate) fn retire(&self) {
        self.inbox.stale.store(true, Ordering::Relaxed);
    }

    /// Whether the tools have changed since this was last asked.
    pub(crate) fn take_tools_changed(&self) -> bool {
        self.inbox.tools_changed.swap(false, Ordering::Relaxed)
    }

    pub(crate) async fn close(&self) {
        self.inbox.end("the plugin was closed".into());
        self.stop.cancel();
        self.stopped.cancelled().await;
    }

    async fn send(&self, message: Value, headers: HeaderMap) -> Result<(), RpcError> {
        let (Wire::Streamable(endpoint) | Wire::Sse(endpoint)) = &self.wire else {
            self.inbox.post(message);
            return Ok(());
        };
        let sent = endpoint.post(&message, headers, &self.inbox).await;
        if matches!(sent, Err(RpcError::Expired | RpcError::Other(_))) {
            self.retire();
        }
        sent
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

struct Pending<'a> {
    inbox: &'a Inbox,
    id: u64,
    announce: bool,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if self.inbox.forget(self.id).is_some() && self.announce {
            let (method, params) = ("notifications/cancelled", json!({"requestId": self.id}));
            self.inbox.post(json!({"jsonrpc": "2.0", "method": method, "params": params}));
        }
    }
}
