use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use runlines_core::env::Env;
use runlines_core::suite::{Api, ModelSpec};

use crate::client::Learned;
use crate::limiter::Limiter;
use crate::route::{Route, setting_not_in};
use crate::{Client, SetupError, http};

/// What a run's clients share: connections, a limiter for each endpoint, and what each server has
/// refused. Cheap to clone.
#[derive(Clone)]
pub struct Endpoints(Arc<Shared>);

struct Shared {
    env: Env,
    http: OnceLock<reqwest::Client>,
    by_address: Mutex<HashMap<String, Endpoint>>,
}

#[derive(Default)]
struct Endpoint {
    limiter: Arc<Limiter>,
    models: HashMap<(String, Api), Arc<Learned>>,
}

impl Endpoints {
    pub fn new(env: Env) -> Self {
        Self(Arc::new(Shared { env, http: OnceLock::new(), by_address: Mutex::default() }))
    }

    /// It follows no redirect to another origin, and reaches loopback without a proxy.
    pub fn http(&self) -> reqwest::Client {
        self.0.http.get_or_init(|| http::client(&self.0.env, true)).clone()
    }

    /// The same, but only over HTTP/1.1, which a WebSocket's handshake needs.
    pub fn http1(&self) -> reqwest::Client {
        http::client(&self.0.env, false)
    }

    /// Checks the settings and finds the key. Sends nothing.
    pub fn client(&self, spec: &ModelSpec) -> Result<Client, SetupError> {
        let about = |problem: SetupError| SetupError(format!("{}: {problem}", spec.model));
        let route = self.route(spec).map_err(about)?;
        let mut sent = spec.clone();
        for value in sent.extra_body.values_mut() {
            *value = self.0.env.expand_json(value).map_err(|unset| about(unset.into()))?;
        }
        let mut endpoints = self.0.by_address.lock().unwrap_or_else(PoisonError::into_inner);
        let endpoint = endpoints.entry(route.address()).or_default();
        if let Some(most) = spec.requests_per_minute {
            endpoint.limiter.cap(most);
        }
        let learned = endpoint.models.entry((route.model.clone(), route.api)).or_default().clone();
        Ok(Client::new(sent, route, self.http(), endpoint.limiter.clone(), learned))
    }

    fn route(&self, spec: &ModelSpec) -> Result<Route, SetupError> {
        if spec.is_fake() {
            return Err(SetupError("a fake model cannot do this job; name a real one".into()));
        }
        if spec.requests_per_minute == Some(0) {
            return Err(SetupError("`requests_per_minute` must be at least 1".into()));
        }
        if let Some(name) = http::proxies(&self.0.env).find_map(Result::err) {
            return Err(SetupError(format!("the variable {name} contains no proxy URL")));
        }
        let route = Route::resolve(spec, &self.0.env)?;
        match setting_not_in(route.api, &spec.sampling) {
            Some(key) => {
                Err(SetupError(format!("its format has no `{key}`; remove it, or set `api: chat`")))
            }
            None => Ok(route),
        }
    }
}
