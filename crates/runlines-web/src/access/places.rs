//! The names by which the server may be called, and the pages that may call it.

use std::net::{IpAddr, SocketAddr};

use axum::http::Uri;
use axum::http::uri::Authority;
use runlines_core::env::Env;

use crate::WebError;

pub(crate) struct Places {
    names: Vec<String>,
    origins: Vec<String>,
    /// A foreign page can point its own name at this server, but cannot go by a bare address.
    any_address: bool,
}

impl Places {
    pub(crate) fn new(host: &str, address: SocketAddr, env: &Env) -> Result<Self, WebError> {
        let own = |name| format!("http://{name}:{}", address.port());
        let mut places = Self {
            names: vec!["localhost".into(), host.to_lowercase()],
            origins: vec![own("127.0.0.1"), own("localhost")],
            any_address: !address.ip().is_loopback(),
        };
        let listed = env.get("RUNLINES_ALLOWED_ORIGINS").or(env.get("PYHARNESS_ALLOWED_ORIGINS"));
        let listed = listed.unwrap_or_default().split(',').map(str::trim);
        for origin in listed.filter(|origin| !origin.is_empty()) {
            let plain = origin.trim_end_matches('/').to_lowercase();
            let uri = plain.parse::<Uri>().ok();
            let uri = uri.filter(|uri| uri.scheme().is_some() && uri.path() == "/");
            let name = uri.as_ref().and_then(Uri::host).filter(|name| !name.contains('*'));
            places.names.push(name.ok_or_else(|| WebError::Origin(origin.into()))?.into());
            places.origins.push(plain);
        }
        Ok(places)
    }

    /// The port is free, since a tunnel or a container may change it.
    pub(super) fn allows_host(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host();
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        !host.contains('@')
            && (self.names.iter().any(|known| known.eq_ignore_ascii_case(name))
                || address.is_ok_and(|address| self.any_address || address.is_loopback()))
    }

    pub(super) fn allows_origin(&self, origin: &str, host: &str) -> bool {
        origin.strip_prefix("http://").is_some_and(|rest| rest.eq_ignore_ascii_case(host))
            || self.origins.iter().any(|known| known.eq_ignore_ascii_case(origin))
    }
}
