//! The agent console, and PyHarness's HTTP and WebSocket routes.

mod compat;
mod console_state;
mod events_socket;
mod frames;
mod hub;
mod inbox;
mod page;
mod plugins;
mod refusal;
mod routes;
mod sessions;
mod view;
mod view_socket;

pub use hub::Hub;
pub(crate) use routes::router;
