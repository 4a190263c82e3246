use std::sync::Arc;

use axum::Router;
use axum::routing::{delete, get, post};
use runlines_harness::Harness;

use super::compat::plain_chat;
use super::console_state::ConsoleState;
use super::{Hub, events_socket, page, plugins, sessions, view_socket};

pub(crate) fn router(harness: Arc<Harness>, hub: Arc<Hub>) -> Router {
    let session = get(sessions::read).patch(sessions::rename).delete(sessions::delete);
    // PyHarness could unload plugins with these two names, so their routes take DELETE too.
    let load = post(plugins::load)
        .delete(|console_state| plugins::unload(console_state, plugins::named("load")));
    let reload = post(plugins::reload)
        .delete(|console_state| plugins::unload(console_state, plugins::named("reload")));
    Router::new()
        .route("/console", get(page::page))
        .route("/console/view", get(view_socket::open))
        .route("/console/order", post(page::obey))
        .route("/console/{file}", get(page::file))
        .route("/api/chat", post(sessions::chat))
        .route("/api/sessions", get(sessions::list).delete(sessions::clear))
        .route("/api/sessions/{id}", session)
        .route("/api/plans/{id}", get(sessions::plan))
        .route("/api/search", post(sessions::search))
        .route("/api/plugins", get(plugins::list))
        .route("/api/plugins/load", load)
        .route("/api/plugins/reload", reload)
        .route("/api/plugins/{name}", delete(plugins::unload))
        .route("/ws/events", get(events_socket::open))
        .route("/health", get(plain_chat::health))
        .route("/chat", post(plain_chat::chat))
        .route("/ws/chat", get(plain_chat::open))
        .with_state(Arc::new(ConsoleState::new(harness, hub)))
}
