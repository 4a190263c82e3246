use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, Weak};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use runlines_agent::python::ROUTES_VARIABLE;
use runlines_core::env::Env;
use runlines_core::{Spend, locked};
use runlines_llm::Endpoints;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::agent_request::AgentRequest;
use super::bedrock::BedrockAccess;
use super::forward::{Destination, refusal};
use super::reply_body::MAX_BODY_BYTES;
use super::routes::{Provider, Route};
use super::tap::{Slot, Tap};
use super::{exchange, outside_turn, websocket};
use crate::event::Party;
use crate::prepared::Preparation;
use crate::trial::Halt;

const OUTSIDE_A_TURN: &str = "--replay has no recording of a model call that is made outside a \
    turn, as at import; make the call within the agent's function";
const OVER_A_SOCKET: &str = "--replay has no recording of model calls over a WebSocket; let the \
    agent use HTTP, or set `capture: false` to run it live";

/// Gives each process addresses of its own, `/TOKEN/ROUTE/…`, so that a call is known by its
/// path. It forwards only to the addresses that the process would have used itself.
pub(super) struct Proxy {
    shared: Arc<Shared>,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

struct Shared {
    address: String,
    routes: Vec<Route>,
    env: Env,
    bedrock: Option<Arc<BedrockAccess>>,
    endpoints: Endpoints,
    /// Whether a run is replayed, so that nothing may be forwarded.
    replays: bool,
    between_turns: Arc<Mutex<Spend>>,
    taps: Mutex<HashMap<String, Weak<Slot>>>,
}

/// What a request's path says.
struct Addressed<'a> {
    slot: Arc<Slot>,
    route: &'a Route,
    /// The start of the path, which the agent was given, and the rest with its query.
    base: &'a str,
    below: &'a str,
}

impl Proxy {
    pub(super) async fn start(
        routes: Vec<Route>,
        env: &Env,
        preparation: &Preparation<'_>,
    ) -> Result<Self, String> {
        let failed = |error| format!("cannot start the capture proxy: {error}");
        let listener = TcpListener::bind("127.0.0.1:0").await.map_err(failed)?;
        let shared = Arc::new(Shared {
            address: format!("http://{}", listener.local_addr().map_err(failed)?),
            routes,
            env: env.clone(),
            bedrock: BedrockAccess::of(env).map(Arc::new),
            endpoints: preparation.endpoints.clone(),
            replays: preparation.replays,
            between_turns: Arc::clone(&preparation.between_turns),
            taps: Mutex::default(),
        });
        let app = Router::new().fallback(handle).with_state(Arc::clone(&shared));
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let server = tokio::spawn(axum::serve(listener, app).into_future());
        Ok(Self { shared, _server: AbortOnDropHandle::new(server) })
    }

    /// A new tap, and the variables that lead to it.
    pub(super) fn connect(&self) -> (Tap, Vec<(&'static str, String)>) {
        let random = || RandomState::new().hash_one(0);
        let token = format!("{:016x}{:016x}", random(), random());
        let Shared { address, routes, env, taps, .. } = &*self.shared;
        let (mut variables, mut pairs) = (Vec::new(), Vec::new());
        for (number, route) in routes.iter().enumerate() {
            let url = format!("{address}/{token}/{number}{}", route.suffix());
            pairs.extend(route.address(env).map(|upstream| (upstream, url.clone())));
            variables.push((route.variable, url));
        }
        variables.push((ROUTES_VARIABLE, serde_json::json!(pairs).to_string()));
        let (slot, mut taps) = (Arc::new(Slot::default()), locked(taps));
        if taps.len() == taps.capacity() {
            taps.retain(|_, slot| slot.strong_count() > 0);
        }
        taps.insert(token, Arc::downgrade(&slot));
        (Tap::new(slot), variables)
    }
}

impl Shared {
    fn find<'a>(&'a self, path: &'a str) -> Option<Addressed<'a>> {
        let (token, rest) = path.strip_prefix('/')?.split_once('/')?;
        let slot = locked(&self.taps).get(token)?.upgrade()?;
        let (number, rest) = rest.split_at(rest.find('/')?);
        let route = self.routes.get(number.parse::<usize>().ok()?)?;
        let below = rest.strip_prefix(route.suffix())?;
        let is_below = below.starts_with('/') && !below.contains("/..");
        is_below.then(|| Addressed { slot, route, base: &path[..path.len() - below.len()], below })
    }

    fn destination(&self, to: &Addressed<'_>, request: &AgentRequest) -> Option<Destination> {
        let is_socket = websocket::is_handshake(&request.headers);
        Some(Destination {
            client: if is_socket { self.endpoints.http1() } else { self.endpoints.http() },
            url: to.route.url(to.below, &request.headers, &self.env)?,
            variable: to.route.variable,
            proxy_url: format!("{}{}", self.address, to.base),
            bedrock: self.bedrock.clone().filter(|_| to.route.provider == Provider::Bedrock),
        })
    }
}

async fn handle(State(shared): State<Arc<Shared>>, mut incoming: Request) -> Response {
    let upgrade = hyper::upgrade::on(&mut incoming);
    let (parts, body) = incoming.into_parts();
    let Some(to) = parts.uri.path_and_query().and_then(|path| shared.find(path.as_str())) else {
        return refusal(StatusCode::NOT_FOUND, "this address belongs to no running trial");
    };
    let Ok(body) = axum::body::to_bytes(body, MAX_BODY_BYTES).await else {
        return refusal(StatusCode::PAYLOAD_TOO_LARGE, "the request is over the size limit");
    };
    let turn = to.slot.turn();
    let swapped = match turn.as_ref().map_or(Ok(None), |turn| turn.swapped(to.below, &body)) {
        Ok(swapped) => swapped,
        Err(why) => return refusal(StatusCode::BAD_REQUEST, &why),
    };
    let (to, body) = match &swapped {
        Some((new, _)) => (Addressed { below: &new.path, ..to }, new.body.to_string().into()),
        None => (to, body),
    };
    let request = AgentRequest::new(parts.method, to.below, parts.headers, body);
    let turn = turn.filter(|_| !request.is_trace_upload());
    let listener = turn.clone().zip(swapped.as_ref());
    let noted = |response: Response| {
        if let Some((turn, (_, parts))) = listener.filter(|_| response.status().is_success()) {
            turn.note_answered(parts);
        }
        response
    };
    if shared.replays {
        return noted(replay(turn, request).await);
    }
    let Some(destination) = shared.destination(&to, &request) else {
        let message =
            format!("runlines cannot tell the provider's address from {}", to.route.variable);
        return refusal(StatusCode::BAD_REQUEST, &message);
    };
    match turn {
        _ if websocket::is_handshake(&request.headers) => {
            websocket::pass_through(&request, &destination, upgrade, &to.slot).await
        }
        Some(turn) => noted(exchange::answer(turn, request, Some(destination)).await),
        None => outside_turn::forward(&request, &destination, &shared.between_turns).await,
    }
}

/// Forwards nothing.
async fn replay(turn: Option<Arc<super::tap::CapturedTurn>>, request: AgentRequest) -> Response {
    match turn {
        _ if request.is_trace_upload() => StatusCode::NO_CONTENT.into_response(),
        turn if websocket::is_handshake(&request.headers) => {
            turn.iter().for_each(|turn| turn.halt(Halt::error(Party::Target, OVER_A_SOCKET)));
            refusal(StatusCode::BAD_REQUEST, OVER_A_SOCKET)
        }
        Some(turn) => exchange::answer(turn, request, None).await,
        None => refusal(StatusCode::BAD_REQUEST, OUTSIDE_A_TURN),
    }
}
