use std::net::SocketAddr;

use reqwest::header::{CONTENT_TYPE, LOCATION};
use reqwest::{Client, Response, redirect};
use runlines_core::text::with_causes;
use url::{Host, Url};

use super::address::{ALLOW_VARIABLE, Rules};
use super::page;
use crate::catalog::blocking;

const MAX_REDIRECTS: usize = 3;
const MAX_BODY_BYTES: usize = 4 << 20;

pub(super) async fn fetch(address: &str, rules: &Rules) -> Result<String, String> {
    let mut url = Url::parse(address.trim()).map_err(|e| format!("it is not a full URL: {e}"))?;
    for _ in 0..=MAX_REDIRECTS {
        let client = pinned_client(&url, checked_addresses(&url, rules).await?)?;
        let response = client.get(url.clone()).send().await.map_err(network)?;
        let status = response.status();
        match response.headers().get(LOCATION).filter(|_| status.is_redirection()) {
            Some(next) => {
                let next = url.join(&String::from_utf8_lossy(next.as_bytes()));
                url = next.map_err(|error| format!("it redirects to a bad URL: {error}"))?;
            }
            None if status.is_success() => return read_page(response).await,
            None => return Err(format!("HTTP {status}")),
        }
    }
    Err(format!("it redirects more than {MAX_REDIRECTS} times"))
}

/// Resolves the host once, and keeps the addresses that the rules permit.
async fn checked_addresses(url: &Url, rules: &Rules) -> Result<Vec<SocketAddr>, String> {
    let (Some(host), Some(port), "http" | "https") =
        (url.host(), url.port_or_known_default(), url.scheme())
    else {
        return Err(format!("only http and https are fetched, not {}", url.scheme()));
    };
    let mut addresses: Vec<SocketAddr> = match host {
        Host::Ipv4(address) => vec![(address, port).into()],
        Host::Ipv6(address) => vec![(address, port).into()],
        Host::Domain(name) => {
            let found = tokio::net::lookup_host((name, port)).await;
            found.map_err(|error| format!("{name} was not found: {error}"))?.collect()
        }
    };
    addresses.retain(|address| rules.permit(url, *address));
    if addresses.is_empty() {
        return Err(format!("{host} is not a public address, and is not in {ALLOW_VARIABLE}"));
    }
    Ok(addresses)
}

/// It connects to `addresses` and nowhere else: no second look-up, proxy or redirect.
fn pinned_client(url: &Url, addresses: Vec<SocketAddr>) -> Result<Client, String> {
    #[allow(deprecated, reason = "ring builds without CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = Client::builder()
        .user_agent(concat!("runlines/", env!("CARGO_PKG_VERSION")))
        .resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses)
        .redirect(redirect::Policy::none())
        .no_proxy();
    // Reading the system's certificates is slow, and plain HTTP needs none.
    let client = if url.scheme() == "http" { client.tls_certs_only([]) } else { client };
    client.build().map_err(network)
}

async fn read_page(response: Response) -> Result<String, String> {
    let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let content_type = content_type.unwrap_or("text/plain").to_lowercase();
    if !page::is_text(&content_type) {
        return Err(format!("it is {content_type}, not text"));
    }
    let body = read_start(response).await?;
    Ok(blocking(move || page::text(&body, &content_type)).await)
}

/// The body, or the start of a long one.
pub(super) async fn read_start(mut response: Response) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while body.len() < MAX_BODY_BYTES
        && let Some(piece) = response.chunk().await.map_err(network)?
    {
        body.extend_from_slice(&piece);
    }
    Ok(body)
}

pub(super) fn network(error: reqwest::Error) -> String {
    with_causes(&error.without_url())
}

#[cfg(test)]
mod tests {
    use runlines_testkit::{Answer, Server};

    use super::*;

    #[tokio::test]
    async fn the_checked_address_is_used_and_the_name_is_not_looked_up_again() {
        // The server is on 127.0.0.1, which is also what a second look-up would give.
        let server = Server::start(|_| Answer::text("reached"));
        let url: Url = server.url().replace("127.0.0.1", "localhost").parse().unwrap();
        let port = url.port().unwrap();
        let get = |addresses| pinned_client(&url, addresses).unwrap().get(url.clone()).send();
        assert!(get(vec![]).await.is_err());
        assert!(server.requests().is_empty());
        assert!(get(vec![([127, 0, 0, 1], port).into()]).await.is_ok());
    }
}
