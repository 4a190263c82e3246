//! An A2A agent's card, which says where it listens and in which version.

use reqwest::{StatusCode, Url};
use serde_json::Value;

use super::exchange::text;
use crate::target::http::transport::{Failure, Transport};
use crate::target::reply_json::each_of;

/// The second is the name before version 0.3.
const CARD_NAMES: [&str; 2] = ["agent-card.json", "agent.json"];

#[derive(Clone)]
pub(super) struct Interface {
    pub(super) url: Url,
    /// Version 1.0 or later, and not 0.3.
    pub(super) is_current: bool,
    pub(super) streams: bool,
    pub(super) tenant: Option<String>,
}

/// `url` may be that of the card, of the agent, or of its server.
pub(in crate::target::http) async fn find_card(
    transport: &Transport<'_>,
) -> Result<Option<Value>, Failure> {
    let given = transport.url(&[])?;
    let mut places = vec![given.clone()];
    if !given.path().ends_with(".json") {
        places = CARD_NAMES
            .iter()
            .map(|name| transport.url(&[".well-known", name]))
            .collect::<Result<_, _>>()?;
        let mut at_root = given.clone();
        at_root.set_path(&format!("/.well-known/{}", CARD_NAMES[0]));
        places.extend(Some(at_root).filter(|_| given.path() != "/"));
    }
    for place in places {
        match transport.get(place).await {
            Ok(card) if card["url"].is_string() || card["supportedInterfaces"].is_array() => {
                return Ok(Some(card));
            }
            Ok(_) | Err(Failure::Lasting(_)) => {}
            Err(Failure::Status { status, .. })
                if ![StatusCode::UNAUTHORIZED, StatusCode::TOO_MANY_REQUESTS].contains(&status)
                    && status != StatusCode::SERVICE_UNAVAILABLE => {}
            Err(failure) => return Err(failure),
        }
    }
    Ok(None)
}

pub(super) async fn find_interface(transport: &Transport<'_>) -> Result<Interface, Failure> {
    let given = transport.url(&[])?;
    let Some(card) = find_card(transport).await? else {
        let mut headers = transport.api.target.headers.iter();
        let is_current = headers.any(|(name, value)| {
            name.eq_ignore_ascii_case("a2a-version") && !value.starts_with('0')
        });
        tracing::debug!(is_current, "the A2A server has no agent card, so its address is used");
        return Ok(Interface { url: given, is_current, streams: false, tenant: None });
    };
    let is_json_rpc = |interface: &&Value| {
        let keys = ["protocolBinding", "transport", "preferredTransport"];
        let binding = keys.iter().find_map(|key| interface[key].as_str());
        interface["url"].is_string() && binding.is_none_or(|it| it.eq_ignore_ascii_case("JSONRPC"))
    };
    let listed = each_of(&card["supportedInterfaces"]).chain([&card]);
    let interface = listed.chain(each_of(&card["additionalInterfaces"])).find(is_json_rpc);
    let interface = interface.ok_or("its agent card offers no JSON-RPC interface".to_owned())?;
    let version = interface["protocolVersion"].as_str().or(card["protocolVersion"].as_str());

    // The suite's headers go only to the suite's server, so the card gives no more than the path.
    let mut url = given.clone();
    if given.path() == "/" || given.path().ends_with(".json") {
        let stated = given.join(text(interface, "url"));
        url.set_path(
            stated.map_err(|e| format!("the `url` in its agent card is wrong: {e}"))?.path(),
        );
    } else if let Ok(stated) = given.join(text(interface, "url"))
        && stated.path().starts_with(given.path())
    {
        url.set_path(stated.path());
    }
    Ok(Interface {
        url,
        is_current: version.map_or(card["supportedInterfaces"].is_array(), |v| !v.starts_with('0')),
        streams: card["capabilities"]["streaming"] == true,
        tenant: interface["tenant"].as_str().filter(|name| !name.is_empty()).map(Into::into),
    })
}
