use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::rpc::{Link, Request, RpcError};

const STATELESS_VERSION: &str = "2026-07-28";
const HANDSHAKE_VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// An older server may leave a method that it does not know unanswered.
const PROBE_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// Every request says who asks, and in which version.
    Stateless,
    /// That was settled once, at the start.
    Handshake,
}

/// A connection whose dialect is known.
pub(crate) struct Peer {
    pub(crate) link: Arc<Link>,
    dialect: Dialect,
    /// The protocol version in use.
    pub(crate) version: Option<String>,
    pub(super) has_tools: bool,
    _listener: JoinSet<()>,
}

impl Peer {
    /// For a process that needs no negotiation.
    pub(crate) fn plain(link: Link) -> Self {
        let (link, _listener) = (Arc::new(link), JoinSet::new());
        Self { link, dialect: Dialect::Handshake, version: None, has_tools: true, _listener }
    }

    /// Starts with `first`. A server that does not know the stateless dialect gets the handshake.
    pub(super) async fn negotiate(link: Link, first: Dialect) -> Result<Self, RpcError> {
        let (dialect, greeting) = match first {
            Dialect::Stateless => detect(&link).await?,
            Dialect::Handshake => (first, handshake(&link).await?),
        };
        let (link, tools) = (Arc::new(link), &greeting["capabilities"]["tools"]);
        let mut listener = JoinSet::new();
        // The old Python SDK sends news of changed tools without having declared that it would.
        if tools["listChanged"] == true || dialect == Dialect::Handshake {
            listener.spawn(listen(Arc::clone(&link), dialect));
        }
        let version = greeting["protocolVersion"].as_str().unwrap_or(STATELESS_VERSION);
        let (version, has_tools) = (Some(version.to_owned()), !tools.is_null());
        Ok(Self { link, dialect, version, has_tools, _listener: listener })
    }

    pub(super) fn is_stateless(&self) -> bool {
        self.dialect == Dialect::Stateless
    }

    pub(super) async fn request(&self, request: Request<'_>) -> Result<Value, RpcError> {
        self.link.request(if self.is_stateless() { stamped(request) } else { request }).await
    }
}

async fn detect(link: &Link) -> Result<(Dialect, Value), RpcError> {
    let mut probe = std::pin::pin!(discover(link));
    match timeout(PROBE_PATIENCE, &mut probe).await {
        Ok(Ok(Some(greeting))) => Ok((Dialect::Stateless, greeting)),
        Ok(Ok(None)) => Ok((Dialect::Handshake, handshake(link).await?)),
        Ok(Err(error)) => Err(error),
        Err(_) => match handshake(link).await {
            Ok(greeting) => Ok((Dialect::Handshake, greeting)),
            // It was only slow to start, and has since taken the probe as our choice.
            Err(error) => match timeout(PROBE_PATIENCE, probe).await {
                Ok(Ok(Some(greeting))) => Ok((Dialect::Stateless, greeting)),
                _ => Err(error),
            },
        },
    }
}

/// The server's description of itself, if it speaks the stateless dialect.
async fn discover(link: &Link) -> Result<Option<Value>, RpcError> {
    let speaks_ours = |greeting: &Value| {
        let versions = greeting["supportedVersions"].as_array();
        versions.is_some_and(|versions| versions.contains(&STATELESS_VERSION.into()))
    };
    match link.request(stamped(Request::new("server/discover", json!({})))).await {
        Ok(greeting) => Ok(Some(greeting).filter(speaks_ours)),
        Err(error) if link.is_stale() => Err(error),
        Err(_) => Ok(None),
    }
}

async fn handshake(link: &Link) -> Result<Value, RpcError> {
    let params =
        json!({"protocolVersion": HANDSHAKE_VERSIONS[0], "capabilities": {}, "clientInfo": us()});
    let greeting = link.request(Request::new("initialize", params)).await?;
    let version = &greeting["protocolVersion"];
    let Some(version) = HANDSHAKE_VERSIONS.iter().find(|known| version == *known) else {
        return Err(RpcError::Other(format!("it speaks MCP version {version}, which is unknown")));
    };
    match link.initialized(version).await {
        // A server that only answers requests may refuse a notification.
        Ok(()) | Err(RpcError::Status { .. }) => Ok(greeting),
        Err(error) => Err(error),
    }
}

async fn listen(link: Arc<Link>, dialect: Dialect) {
    if dialect == Dialect::Handshake {
        return link.listen().await;
    }
    let params = json!({"notifications": {"toolsListChanged": true}});
    let _ = link.request(stamped(Request::new("subscriptions/listen", params))).await;
}

fn us() -> Value {
    json!({"name": "runlines", "version": env!("CARGO_PKG_VERSION")})
}

fn stamped(mut request: Request<'_>) -> Request<'_> {
    request.params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": STATELESS_VERSION,
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": us(),
    });
    mirror(&mut request.headers, "mcp-protocol-version", STATELESS_VERSION);
    mirror(&mut request.headers, "mcp-method", request.method);
    if let Some(name) = request.params["name"].as_str() {
        mirror(&mut request.headers, "mcp-name", name);
    }
    request
}

/// Repeats a part of the body in a header, in Base64 if a header would change it.
pub(super) fn mirror(headers: &mut HeaderMap, name: &str, text: &str) {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text == text.trim()
        && !text.starts_with("=?base64?");
    let text = match is_plain {
        true => text.to_owned(),
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(text)),
    };
    if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(text)) {
        headers.insert(name, value);
    }
}
