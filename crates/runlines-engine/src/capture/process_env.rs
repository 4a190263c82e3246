use std::collections::BTreeMap;

use runlines_core::env::Env;
use runlines_llm::aws;

use super::bedrock::without_api_key;
use super::proxy::Proxy;
use super::routes::{Provider, Route};
use super::tap::Tap;
use crate::PrepareError;
use crate::calls::{STAND_IN, without_provider_keys};
use crate::event::Party;
use crate::prepared::Preparation;

/// The environment of the user's processes, with the proxy that each is pointed at.
pub(crate) struct ProcessEnv {
    env: Env,
    proxy: Option<Proxy>,
}

impl ProcessEnv {
    /// `extra` is the target's `env` block.
    pub(crate) async fn new(
        preparation: &Preparation<'_>,
        extra: &BTreeMap<String, String>,
        capture: bool,
    ) -> Result<Self, PrepareError> {
        let failed = |message: String| PrepareError::new(Party::Target, message);
        let mut added = Vec::new();
        for (name, value) in extra {
            added.push((
                name.as_str(),
                preparation.env.expand(value).map_err(|e| failed(e.to_string()))?,
            ));
        }
        let mut env = with(preparation.env, added);
        if preparation.replays {
            env = without_provider_keys(&env, preparation.suite);
        }
        if !capture {
            return Ok(Self { env, proxy: None });
        }
        let recorded = preparation.replays.then_some(&preparation.recorded_variables);
        let routes = Route::all(&env, recorded);
        for route in routes.iter().filter(|r| preparation.recorded_variables.contains(r.variable)) {
            env = with_stand_ins(&env, route.provider);
        }
        let proxy = Proxy::start(routes, &env, preparation).await.map_err(failed)?;
        Ok(Self { env: without_api_key(&env), proxy: Some(proxy) })
    }

    /// The environment of one process, and the tap that its calls pass.
    pub(crate) fn for_process(&self) -> (Tap, Env) {
        let Some(proxy) = &self.proxy else { return (Tap::unconnected(), self.env.clone()) };
        let (tap, mut added) = proxy.connect();
        let exempt = self.env.get("NO_PROXY").or(self.env.get("no_proxy"));
        let exempt = exempt.map_or("127.0.0.1".into(), |hosts| format!("{hosts},127.0.0.1"));
        added.extend([("NO_PROXY", exempt.clone()), ("no_proxy", exempt)]);
        (tap, with(&self.env, added))
    }
}

/// What a provider's SDK needs to start in a replay. An AWS access key is withheld only here,
/// where it is known to be a model's key.
fn with_stand_ins(env: &Env, provider: Provider) -> Env {
    let mut added = Vec::from_iter(provider.key_variables().iter().map(|name| (*name, STAND_IN)));
    if provider == Provider::Bedrock {
        let session = aws::KEY_VARIABLES[2];
        added.extend(env.get(session).map(|_| (session, STAND_IN)));
        let regions = aws::REGION_VARIABLES.into_iter().filter(|name| env.get(name).is_none());
        added.extend(regions.map(|name| (name, aws::region(env).unwrap_or("us-east-1"))));
    }
    env.iter().chain(added).collect()
}

fn with(env: &Env, added: Vec<(&str, String)>) -> Env {
    env.iter().map(|(name, value)| (name, value.to_owned())).chain(added).collect()
}
