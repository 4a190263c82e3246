use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use bytes::Bytes;
use runlines_core::env::Env;
use runlines_core::locked;
use runlines_core::suite::{SpanDelivery, Suite};
use runlines_import::{ImportError, MAX_OTLP_BYTES, RawSpan, otlp_spans};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::Inbox;
use crate::PrepareError;
use crate::event::Party;

/// Where an exporter sends unless it is told otherwise.
const USUAL_PORT: u16 = 4318;
const JSON: &str = "application/json";

type Inboxes = Arc<Mutex<HashMap<String, Weak<Inbox>>>>;
type Refusal = (StatusCode, String);

/// A run and its experiments listen on one fixed port at once, so they share its server.
static SERVERS: Mutex<BTreeMap<u16, Weak<Server>>> = Mutex::new(BTreeMap::new());

pub(crate) struct Receiver {
    server: Arc<Server>,
    wait: Duration,
}

struct Server {
    address: String,
    inboxes: Inboxes,
    _task: AbortOnDropHandle<std::io::Result<()>>,
}

impl Server {
    async fn on(port: u16) -> std::io::Result<Arc<Self>> {
        if let Some(server) = locked(&SERVERS).get(&port).and_then(Weak::upgrade) {
            return Ok(server);
        }
        let listener = TcpListener::bind(("127.0.0.1", port)).await?;
        let (bound, inboxes) = (listener.local_addr()?, Inboxes::default());
        let app = Router::new()
            .route("/v1/traces", post(receive))
            .route("/v1/{signal}", post(async |headers: HeaderMap, _: Bytes| accepted(&headers)))
            .layer(DefaultBodyLimit::max(MAX_OTLP_BYTES))
            .with_state(Arc::clone(&inboxes));
        let task = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, app).into_future()));
        let server = Arc::new(Self { address: format!("http://{bound}"), inboxes, _task: task });
        locked(&SERVERS).insert(bound.port(), Arc::downgrade(&server));
        Ok(server)
    }
}

impl Receiver {
    /// `None` unless the suite asks for spans and has an agent to send them.
    pub(crate) async fn start(suite: &Suite) -> Result<Option<Self>, PrepareError> {
        let (settings, usual_port) = match (&suite.run.otlp, suite.target.facts().spans) {
            (None, _) | (_, SpanDelivery::Never) => return Ok(None),
            (Some(settings), SpanDelivery::AnnouncedPort) => (settings, 0),
            (Some(settings), SpanDelivery::UsualPort) => (settings, USUAL_PORT),
        };
        let port = settings.port.unwrap_or(usual_port);
        let server = Server::on(port).await.map_err(|error| {
            let message = format!("cannot take spans on port {port}: {error}; set `run.otlp_port`");
            PrepareError::new(Party::Target, message)
        })?;
        let wait = Duration::try_from_secs_f64(settings.wait_seconds).unwrap_or_default();
        Ok(Some(Self { server, wait }))
    }

    /// `env`, with the variables that lead an OpenTelemetry SDK here.
    pub(crate) fn announced_in(&self, env: &Env) -> Env {
        let traces = format!("{}/v1/traces", self.server.address);
        let added = [
            ("OTEL_EXPORTER_OTLP_ENDPOINT", self.server.address.as_str()),
            ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &traces),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"),
            ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http/protobuf"),
            ("OTEL_BSP_SCHEDULE_DELAY", "20"),
        ];
        env.iter().chain(added).collect()
    }

    /// A trace of its own. Its spans are kept for as long as the inbox is.
    pub(crate) fn open(&self) -> Arc<Inbox> {
        let inbox = Arc::new(Inbox::new(self.wait));
        let mut inboxes = locked(&self.server.inboxes);
        if inboxes.len() == inboxes.capacity() {
            inboxes.retain(|_, inbox| inbox.strong_count() > 0);
        }
        inboxes.insert(inbox.trace_id.clone(), Arc::downgrade(&inbox));
        inbox
    }
}

async fn receive(
    State(inboxes): State<Inboxes>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response, Refusal> {
    let answer = accepted(&headers);
    let spans = tokio::task::spawn_blocking(move || decode(&headers, body)).await;
    let spans = spans.map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))??;
    let mut by_trace = HashMap::<_, Vec<_>>::new();
    spans
        .into_iter()
        .for_each(|span| by_trace.entry(span.trace_id.clone()).or_default().push(span));
    for (trace_id, spans) in by_trace {
        let inbox = locked(&inboxes).get(&trace_id).and_then(Weak::upgrade);
        if let Some(inbox) = inbox {
            inbox.deliver(spans);
        }
    }
    Ok(answer)
}

fn decode(headers: &HeaderMap, body: Bytes) -> Result<Vec<RawSpan>, Refusal> {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let body = match header(CONTENT_ENCODING).to_ascii_lowercase().as_str() {
        "" | "identity" => body,
        "gzip" => {
            let mut inflated = Vec::new();
            let reader = flate2::read::MultiGzDecoder::new(&body[..]);
            let read = reader.take(MAX_OTLP_BYTES as u64 + 1).read_to_end(&mut inflated);
            read.map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
            inflated.into()
        }
        _ => return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, "only gzip is understood".into())),
    };
    otlp_spans(&body, header(CONTENT_TYPE)).map_err(|error| match error {
        ImportError::TooLarge { .. } => (StatusCode::PAYLOAD_TOO_LARGE, error.to_string()),
        ImportError::ContentType(_) => (StatusCode::UNSUPPORTED_MEDIA_TYPE, error.to_string()),
        _ => (StatusCode::BAD_REQUEST, error.to_string()),
    })
}

/// An empty message, in the encoding of the request.
fn accepted(headers: &HeaderMap) -> Response {
    match headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(JSON.as_bytes()))
    {
        true => ([(CONTENT_TYPE, JSON)], "{}").into_response(),
        false => ([(CONTENT_TYPE, "application/x-protobuf")], "").into_response(),
    }
}
