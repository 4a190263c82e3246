//! A loopback proxy that records the model calls of the user's own code, with no change to it.

mod charge;
mod process_env;
mod provider_keys;
mod proxy;
mod relay;
mod tap;

pub(crate) use process_env::ProcessEnv;
pub(crate) use provider_keys::without_provider_keys;
pub(crate) use proxy::MAX_BODY_BYTES;
pub(crate) use tap::Tap;
