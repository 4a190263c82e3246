//! Which other machines a target reaches.

use reqwest::Url;
use runlines_core::env::Env;
use runlines_core::suite::{McpTransport, SecretPlace, Suite};
use runlines_llm::is_loopback;

/// The hosts in the target's own addresses that are not this machine. A provider's usual address
/// runs none of the user's tools, and is not among them.
pub fn remote_hosts(suite: &Suite, env: &Env) -> Vec<String> {
    let mut addresses = Vec::new();
    for place in suite.target.facts().secret_places {
        match place {
            SecretPlace::Url(url) => addresses.push(url),
            SecretPlace::Agent(agent) => {
                let of_variable =
                    agent.model.base_url_env.as_deref().and_then(|name| env.get(name));
                addresses.extend(agent.model.base_url.as_deref().into_iter().chain(of_variable));
                addresses.extend(agent.mcp_servers.iter().filter_map(|server| {
                    match &server.transport {
                        McpTransport::StreamableHttp { url, .. }
                        | McpTransport::Sse { url, .. } => Some(&**url),
                        McpTransport::Stdio { .. } => None,
                    }
                }));
            }
            SecretPlace::Headers(_) | SecretPlace::Settings(_) | SecretPlace::Json(_) => {}
        }
    }
    // An address with a variable that is not set is refused when the target is prepared.
    let expanded = addresses.into_iter().filter_map(|address| env.expand(address).ok());
    let mut hosts = Vec::from_iter(expanded.filter_map(|address| remote_host(&address)));
    hosts.dedup();
    hosts
}

fn remote_host(address: &str) -> Option<String> {
    match Url::parse(address) {
        Ok(url) if is_loopback(&url) || url.host_str() == Some("0.0.0.0") => None,
        url => {
            let host = url.ok().and_then(|url| url.host_str().map(str::to_owned));
            Some(host.unwrap_or_else(|| "an address that each case fills in".into()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::remote_host;

    #[test]
    fn only_a_loopback_host_is_this_machine() {
        for local in
            ["http://localhost:8000/{{ session_id }}", "ws://127.0.0.2/a", "http://[::1]:1"]
        {
            assert_eq!(remote_host(local), None, "{local}");
        }
        for (address, host) in [
            ("https://user:pw@agent.example/chat?key=1", "agent.example"),
            ("http://localhost.example", "localhost.example"),
            ("http://localhost@agent.example", "agent.example"),
            ("http://{{ vars.host }}/chat", "an address that each case fills in"),
        ] {
            assert_eq!(remote_host(address).as_deref(), Some(host));
        }
    }
}
