//! A loopback proxy that records the model calls of the user's own code, with no change to it.

mod agent_request;
mod bedrock;
mod charge;
mod exchange;
mod faults;
mod forward;
mod outside_turn;
mod process_env;
mod proxy;
mod reply_body;
mod routes;
mod swap;
mod tap;
mod websocket;

pub(crate) use faults::CapturedFaults;
pub(crate) use process_env::ProcessEnv;
pub(crate) use reply_body::MAX_BODY_BYTES;
pub(crate) use tap::Tap;
