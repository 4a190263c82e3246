//! JSON-RPC with many requests in flight, over a child's stdio, streamable HTTP or legacy SSE.

mod error;
mod http;
mod inbox;
mod link;
mod sse;
mod stdio;

pub(crate) use error::RpcError;
pub(crate) use http::Endpoint;
pub(crate) use link::{Link, Request};
