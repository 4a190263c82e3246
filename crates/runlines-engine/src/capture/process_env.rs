use std::collections::BTreeMap;

use runlines_core::env::Env;

use super::proxy::Proxy;
use super::{Tap, without_provider_keys};
use crate::PrepareError;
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
        let proxy = match capture {
            true => Some(Proxy::start(&env, preparation).await.map_err(failed)?),
            false => None,
        };
        Ok(Self { env, proxy })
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

fn with(env: &Env, added: Vec<(&str, String)>) -> Env {
    env.iter().map(|(name, value)| (name, value.to_owned())).chain(added).collect()
}
