//! Working out how to talk to the agent at an address.

use std::time::Duration;

use reqwest::StatusCode;
use runlines_core::env::Env;
use runlines_core::suite::{HttpTarget, Protocol};
use runlines_llm::Endpoints;
use serde_json::{Value, json};

use super::body::Body;
use super::dialogue::random_uuid;
use super::guess::{body_from_openapi, paths_in, protocol_of, usual_body};
use super::protocol::{app_names, find_card, first_reply, graph_names};
use super::reply::reply_of;
use super::request::filled;
use super::transport::{Api, Failure, Received, Transport};
use crate::event::Event;

const LOOKUP_TIME: Duration = Duration::from_secs(10);
const GREETING_TIME: Duration = Duration::from_secs(120);

pub(crate) struct Detected {
    /// What a suite writes under `target`.
    pub(crate) target: Value,
    /// The reply to `greeting`, if that had to be sent to find out.
    pub(crate) reply: Option<Event>,
}

/// Sends only to the server of `url`, and no further message once the agent has taken one.
pub(crate) async fn detect(url: &str, greeting: &str, env: &Env) -> Result<Detected, String> {
    let target = HttpTarget { url: url.into(), method: "POST".into(), ..HttpTarget::default() };
    let api = Api::new(&target, env, &Endpoints::new(env.clone()))?;
    let messages = [json!({"role": "user", "content": greeting})];
    let mut transport = Transport {
        api: &api,
        values: json!({"message": greeting, "messages": messages, "session_id": random_uuid()}),
        limit: LOOKUP_TIME,
        traceparent: None,
        secrets: &env.secrets(runlines_core::env::referenced_variables(url).collect::<Vec<_>>()),
    };
    let found = async {
        if let Some(target) = by_description(&transport).await? {
            return Ok(Detected { target, reply: None });
        }
        let described = described_body(&transport).await;
        transport.limit = GREETING_TIME;
        by_greeting(&transport, described).await
    };
    let found = found.await.map_err(|failure| match failure {
        Failure::Unreachable(why) => {
            format!("cannot reach it: {why}\nStart the agent's server first.")
        }
        Failure::Status { status: StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, .. } => {
            format!(
                "{failure}\nIt needs credentials, so write the target yourself, with `headers: \
             {{Authorization: \"Bearer ${{AGENT_TOKEN}}\"}}`."
            )
        }
        _ => failure.to_string(),
    });
    found.map_err(|why| transport.secrets.hide(&why).into_owned())
}

/// Asks for the documents that only one kind of server has.
async fn by_description(transport: &Transport<'_>) -> Result<Option<Value>, Failure> {
    let (url, given) = (&transport.api.target.url, transport.url(&[])?);
    let of = |protocol: Protocol, agents: &[String]| {
        let mut block = json!({"protocol": protocol, "url": url});
        agents.first().into_iter().for_each(|agent| block["agent"] = agent.as_str().into());
        Ok(Some(json!({"http": block})))
    };
    // The card at a server's root may be that of another agent.
    let is_its_own = |card: &Value| {
        given.path().ends_with(".json")
            || card.to_string().contains(given.path().trim_end_matches('/'))
    };
    match find_card(transport).await {
        Ok(Some(card)) if is_its_own(&card) => return of(Protocol::A2a, &[]),
        Err(unreachable @ Failure::Unreachable(_)) => return Err(unreachable),
        _ => {}
    }
    if let Ok(apps) = app_names(transport).await {
        return of(Protocol::Adk, &apps);
    }
    if transport.get(transport.url(&["info"])?).await.is_ok_and(|info| info["flags"].is_object()) {
        return of(Protocol::Langgraph, &graph_names(transport).await?);
    }
    let models = transport.get(transport.url(&["models"])?).await.unwrap_or_default();
    Ok(models["data"][0]["id"].as_str().map(|model| json!({"model": model, "base_url": url})))
}

async fn described_body(transport: &Transport<'_>) -> Option<Value> {
    let given = transport.url(&[]).ok()?;
    let description = transport.get(given.join("/openapi.json").ok()?).await.ok()?;
    body_from_openapi(&description, given.path())
}

/// Tries bodies until the server takes one, and knows the protocol by the reply.
async fn by_greeting(
    transport: &Transport<'_>,
    described: Option<Value>,
) -> Result<Detected, Failure> {
    let (id, text) = (random_uuid(), "{{ message }}");
    let parts = [json!({"type": "text", "text": text})];
    let ai_sdk = json!({
        "id": id, "trigger": "submit-message", "messages": [{"id": id, "role": "user", "parts": parts}],
    });
    let ag_ui = json!({
        "threadId": id, "runId": id, "messages": [{"id": id, "role": "user", "content": text}],
        "state": {}, "tools": [], "context": [], "forwardedProps": {},
    });
    // The first suits most servers at once, so that none crashes on a key that it lacks.
    let mut of_all = usual_body();
    [&ai_sdk, &ag_ui].into_iter().for_each(|more| super::request::merge(&mut of_all, more.clone()));
    of_all["messages"][0]["parts"] = json!(parts);
    let alone = |body: Value| (body.clone(), body);
    // Each is what is sent, and what a suite sends if the server speaks no known protocol.
    let bodies = described.map(alone).into_iter().chain([
        (of_all, usual_body()),
        (ai_sdk, json!({"messages": "{{ messages }}"})),
        (ag_ui, json!({"messages": "{{ messages }}"})),
        alone(json!({"messages": "{{ messages }}"})),
        alone(json!({"message": text})),
    ]);
    let mut first_refusal = None;
    for (sent, written) in bodies {
        let request = transport.post(transport.url(&[])?, &filled(&sent, &transport.values)?)?;
        match transport.send(request).await {
            Ok(received) => return from_reply(transport, received, written),
            Err(refusal @ Failure::Status { status, .. })
                if matches!(status.as_u16(), 400 | 422 | 500) =>
            {
                tracing::debug!(%status, "the server refused a body, so another is tried");
                first_refusal.get_or_insert(refusal);
            }
            Err(failure) => return Err(failure),
        }
    }
    let refusal = first_refusal.map(|refusal| refusal.to_string()).unwrap_or_default();
    Err(format!(
        "it took none of the usual requests; {refusal}\nWrite `target.http.body` yourself."
    )
    .into())
}

fn from_reply(
    transport: &Transport<'_>,
    received: Received,
    body: Value,
) -> Result<Detected, Failure> {
    let url = &transport.api.target.url;
    let known = match &received.body {
        Body::Events(events) => protocol_of(events).zip(Some(events)),
        Body::Whole(_) => None,
    };
    let (block, reply) = match known {
        Some((protocol, events)) => {
            (json!({"protocol": protocol, "url": url}), first_reply(protocol, events))
        }
        None => {
            let mut block = json!({"url": url, "body": body});
            let paths = paths_in(&received, &body, &transport.values)?;
            paths.into_iter().for_each(|(key, path)| block[key] = path.into());
            let target =
                serde_json::from_value(block.clone()).map_err(|error| error.to_string())?;
            (block, reply_of(&target, &received.headers, &received.body).0)
        }
    };
    let reply = Some(reply.with_error(received.broke).said(None, Duration::ZERO));
    Ok(Detected { target: json!({"http": block}), reply })
}
