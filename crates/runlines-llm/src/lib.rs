//! Model calls: wire formats, retries, rate limits and prices. No stable API.

pub mod aws;
mod call;
mod client;
mod endpoints;
mod failure;
mod http;
mod json_in;
mod limiter;
mod price;
mod provider;
mod retry;
mod route;
pub mod wire;

pub use call::{
    CachePlan, CallError, Completion, ErrorKind, Finish, LastMessage, OutputSchema, Patience,
    Reply, Request, Watch,
};
pub use client::Client;
pub use endpoints::Endpoints;
pub use failure::is_refused_key;
pub use http::is_loopback;
pub use json_in::json_in;
pub use price::{cost_in_headers, long_reply_to, price_of, price_of_spec};
pub use provider::{names_provider, without_provider};
pub use retry::{backoff, retry_after};
pub use route::SetupError;
