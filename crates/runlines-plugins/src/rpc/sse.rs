use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::Response;
use sse_stream::{Sse, SseByteStream};

use super::http::check_size;
use super::inbox::Inbox;
use super::inbox::TaskChannels;
use super::{Endpoint, RpcError};

/// A response's server-sent events, each of limited size.
pub(super) struct Events(BoxStream<'static, Result<Sse, RpcError>>);

impl Events {
    pub(super) fn new(response: Response) -> Self {
        let unparsed = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&unparsed);
        let chunks = response.bytes_stream().map(move |chunk| {
            let chunk = chunk?;
            check_size(counter.fetch_add(chunk.len(), Ordering::Relaxed))?;
            Ok::<_, RpcError>(chunk)
        });
        let events = SseByteStream::new(chunks)
            .inspect_ok(move |_| unparsed.store(0, Ordering::Relaxed))
            .map_err(|error| RpcError::Other(format!("the event stream broke: {error}")));
        Self(events.boxed())
    }

    pub(super) async fn deliver_all(mut self, inbox: &Inbox) -> Result<(), RpcError> {
        while let Some(event) = self.0.try_next().await? {
            inbox.deliver(&event.data.unwrap_or_default());
        }
        Ok(())
    }
}

/// Opens the legacy transport's one stream, and gives the endpoint that it names for messages.
pub(super) async fn open(mut endpoint: Endpoint) -> Result<(Events, Endpoint), RpcError> {
    let mut events = endpoint.events().await?;
    while let Some(Sse { event, data, .. }) = events.0.try_next().await? {
        if event.as_deref() == Some("endpoint") {
            let named = endpoint.url.join(data.unwrap_or_default().trim()).ok();
            // The headers contain keys, which are for this origin alone.
            let named = named.filter(|url| url.origin() == endpoint.url.origin());
            let elsewhere = "it asks for messages to be sent to another origin";
            endpoint.url = named.ok_or(RpcError::Other(elsewhere.into()))?;
            return Ok((events, endpoint));
        }
    }
    Err(RpcError::Other("it is not an MCP event stream: no `endpoint` event came".into()))
}

pub(super) async fn serve(events: Events, endpoint: Arc<Endpoint>, channels: TaskChannels) {
    let inbox = Arc::clone(&channels.inbox);
    tokio::select! {
        ended = events.deliver_all(&inbox) => {
            inbox.end(ended.err().map_or("the server closed its stream".into(), |e| e.to_string()));
        }
        () = endpoint.serve(channels) => {}
    }
}
