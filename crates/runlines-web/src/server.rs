use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::serve::ListenerExt;
use runlines_app::results::RunsFolders;
use runlines_core::env::Env;
use runlines_harness::Harness;
use tokio::net::TcpListener;

use crate::access::{Places, Policy, Tokens, admit};
use crate::{Hub, Note, WebError, console, runs};

pub const USUAL_PORT: u16 = 3080;
/// Of a request's body, and of a WebSocket message.
pub(crate) const MOST_BYTES_IN: usize = 2 << 20;

/// A server that has its port, and does not answer yet.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    policy: Policy,
}

impl Server {
    pub async fn bind(host: &str, port: u16, env: &Env) -> Result<Self, WebError> {
        let listener = TcpListener::bind((host.trim_matches(['[', ']']), port))
            .await
            .map_err(|reason| WebError::Listen { host: host.into(), port, reason })?;
        let address = listener.local_addr()?;
        let (places, tokens) = (Places::new(host, address, env)?, Tokens::new(address, env)?);
        Ok(Self { listener, address, policy: Policy { places, tokens } })
    }

    pub fn is_loopback(&self) -> bool {
        self.address.ip().is_loopback()
    }

    /// How a program on this machine reaches the server that was started in `folder`.
    pub fn note(&self, folder: PathBuf) -> Note {
        let mut address = self.address;
        if address.ip().is_unspecified() {
            address.set_ip(match address {
                SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
                SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
            });
        }
        Note::new(address, self.policy.tokens.made().into(), &folder)
    }

    /// Serves until the future is dropped. `harness` must report to `hub`.
    pub async fn run(
        self,
        folders: RunsFolders,
        harness: Arc<Harness>,
        hub: Arc<Hub>,
    ) -> Result<(), WebError> {
        let app = runs::router(folders)
            .merge(console::router(harness, hub))
            .layer(from_fn(runs::refuse_with_page))
            .layer(DefaultBodyLimit::max(MOST_BYTES_IN))
            .layer(from_fn_with_state(Arc::new(self.policy), admit));
        // A streamed reply is many small writes, which should not wait for each other.
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        Ok(axum::serve(listener, app).await?)
    }
}
