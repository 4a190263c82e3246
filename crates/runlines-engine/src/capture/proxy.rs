use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, Weak};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use axum::serve::ListenerExt;
use runlines_agent::python::ROUTES_VARIABLE;
use runlines_core::env::Env;
use runlines_core::{Spend, locked};
use runlines_llm::Endpoints;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::charge::relay_between_turns;
use super::relay::{Outgoing, refusal, relay};
use super::tap::{Slot, Tap};
use crate::prepared::Preparation;

pub(crate) const MAX_BODY_BYTES: usize = 32 << 20;
const OUTSIDE_A_TURN: &str = "--replay has no recording of a model call that is made outside a \
    turn, as at import; make the call within the agent's function";

pub(super) struct Provider {
    name: &'static str,
    /// The variables that SDKs read its address from.
    url_variables: &'static [&'static str],
    default_url: &'static str,
    /// What its SDKs expect at the end of the address.
    suffix: &'static str,
}

pub(super) const PROVIDERS: [Provider; 2] = [
    Provider {
        name: "openai",
        url_variables: &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        default_url: "https://api.openai.com/v1",
        suffix: "/v1",
    },
    Provider {
        name: "anthropic",
        url_variables: &["ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"],
        default_url: "https://api.anthropic.com",
        suffix: "",
    },
];

/// Gives each process an address of its own, `/TOKEN/PROVIDER/…`, so that a call is known by its
/// path. It forwards only to the two addresses that the process would have used itself.
pub(super) struct Proxy {
    address: String,
    routes: Arc<Routes>,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

struct Routes {
    upstreams: [String; 2],
    endpoints: Endpoints,
    /// Whether a run is replayed, so that nothing may be forwarded.
    replays: bool,
    between_turns: Arc<Mutex<Spend>>,
    taps: Mutex<HashMap<String, Weak<Slot>>>,
}

impl Proxy {
    pub(super) async fn start(env: &Env, preparation: &Preparation<'_>) -> Result<Self, String> {
        let failed = |error| format!("cannot start the capture proxy: {error}");
        let listener = TcpListener::bind("127.0.0.1:0").await.map_err(failed)?;
        let address = format!("http://{}", listener.local_addr().map_err(failed)?);
        let upstreams = PROVIDERS.map(|provider| {
            let chosen = provider.url_variables.iter().find_map(|name| env.get(name));
            chosen.unwrap_or(provider.default_url).trim_end_matches('/').to_owned()
        });
        let routes = Arc::new(Routes {
            upstreams,
            endpoints: preparation.endpoints.clone(),
            replays: preparation.replays,
            between_turns: Arc::clone(&preparation.between_turns),
            taps: Mutex::default(),
        });
        let app = Router::new().fallback(handle).with_state(Arc::clone(&routes));
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let server = tokio::spawn(axum::serve(listener, app).into_future());
        Ok(Self { address, routes, _server: AbortOnDropHandle::new(server) })
    }

    /// A new tap, and the variables that lead to it.
    pub(super) fn connect(&self) -> (Tap, Vec<(&'static str, String)>) {
        let random = || RandomState::new().hash_one(0);
        let token = format!("{:016x}{:016x}", random(), random());
        let slot = Arc::new(Slot::default());
        let urls = PROVIDERS.map(|provider| {
            format!("{}/{token}/{}{}", self.address, provider.name, provider.suffix)
        });
        let variables = PROVIDERS.iter().zip(&urls).flat_map(|(provider, url)| {
            provider.url_variables.iter().map(move |name| (*name, url.clone()))
        });
        let routes: Vec<_> = self.routes.upstreams.iter().zip(&urls).collect();
        let routes = (ROUTES_VARIABLE, serde_json::json!(routes).to_string());
        let variables = variables.chain([routes]).collect();
        let mut taps = locked(&self.routes.taps);
        if taps.len() == taps.capacity() {
            taps.retain(|_, slot| slot.strong_count() > 0);
        }
        taps.insert(token, Arc::downgrade(&slot));
        (Tap::new(slot), variables)
    }
}

impl Routes {
    /// The tap, the path below the provider's address, and the whole upstream URL.
    fn find(&self, path: &str) -> Option<(Arc<Slot>, String, String)> {
        let (token, rest) = path.strip_prefix('/')?.split_once('/')?;
        let slot = locked(&self.taps).get(token)?.upgrade()?;
        PROVIDERS.iter().zip(&self.upstreams).find_map(|(provider, upstream)| {
            let below = rest.strip_prefix(provider.name)?.strip_prefix(provider.suffix)?;
            let is_below = below.starts_with('/') && !below.contains("/..");
            is_below.then(|| (Arc::clone(&slot), below.to_owned(), format!("{upstream}{below}")))
        })
    }
}

async fn handle(State(routes): State<Arc<Routes>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let Some((slot, path, url)) = parts.uri.path_and_query().and_then(|p| routes.find(p.as_str()))
    else {
        return refusal(StatusCode::NOT_FOUND, "this address belongs to no running trial");
    };
    let Ok(body) = axum::body::to_bytes(body, MAX_BODY_BYTES).await else {
        return refusal(StatusCode::PAYLOAD_TOO_LARGE, "the request is over the size limit");
    };
    let turn = slot.turn();
    if turn.is_none() && routes.replays {
        return refusal(StatusCode::BAD_REQUEST, OUTSIDE_A_TURN);
    }
    let client = routes.endpoints.http();
    let outgoing =
        Outgoing { client, method: parts.method, path, url, headers: parts.headers, body };
    match turn {
        Some(_) => relay(turn, outgoing).await,
        None => relay_between_turns(outgoing, &routes.between_turns).await,
    }
}
