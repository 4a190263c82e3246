use axum::Router;
use axum::extract::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Redirect;
use axum::routing::{get, post};
use runlines_core::suite::McpTransport;
use serde_json::{Value, json};

use crate::support::{TestAgent, assert_mentions};

async fn serve(routes: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());
    url
}

fn http(url: &str, key: &str) -> McpTransport {
    let headers = [("X-Api-Key".to_owned(), key.to_owned())].into();
    McpTransport::StreamableHttp { url: url.into(), headers }
}

/// Answers with plain JSON. A tool asks to be called again, with a state or with a question.
async fn stateless(
    headers: HeaderMap,
    Json(request): Json<Value>,
) -> Result<Json<Value>, StatusCode> {
    if headers["x-api-key"] != "sesame" {
        return Err(StatusCode::UNAUTHORIZED);
    }
    let params = &request["params"];
    let result = match (headers["mcp-method"].to_str().unwrap(), params["requestState"].as_str()) {
        ("server/discover", _) => json!({"supportedVersions": ["2026-07-28"]}),
        ("tools/list", _) => json!({"tools": [{"name": "später"}, {"name": "asks"}]}),
        _ if params["name"] == "asks" => {
            json!({"resultType": "input_required", "inputRequests": {"q": {}}})
        }
        (_, None) => json!({"resultType": "input_required", "requestState": "kept"}),
        (_, Some(state)) => {
            json!({"structuredContent": [state, headers["mcp-name"].to_str().unwrap()]})
        }
    };
    Ok(Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})))
}

#[tokio::test]
async fn headers_are_sent_and_a_request_for_another_round_is_followed() {
    let url = serve(Router::new().route("/", post(stateless))).await;
    let test_agent = TestAgent::with(&[("URL", &url), ("KEY", "sesame")]);
    assert_mentions(
        test_agent.mcp(http(&url, "wrong")).await.unwrap_err(),
        "HTTP 401 Unauthorized\nhint",
    );
    assert_mentions(
        test_agent.mcp(http("localhost:1", "")).await.unwrap_err(),
        "not an http or https",
    );
    test_agent.mcp(http("${URL}", "${KEY}")).await.unwrap();
    let answer = test_agent.call("später", json!({})).await.unwrap();
    assert_eq!(answer, r#"["kept","=?base64?c3DDpHRlcg==?="]"#);
    assert_mentions(test_agent.call("asks", json!({})).await.unwrap_err(), "asks for more input");
}

#[tokio::test]
async fn keys_are_not_sent_to_another_origin() {
    let other = serve(Router::new().route("/", post(stateless))).await;
    let (event, redirect) =
        (format!("event: endpoint\ndata: {other}\n\n"), Redirect::temporary(&other));
    let routes =
        Router::new().route("/moved", post(async || redirect)).route("/sse", get(async || event));
    let (url, test_agent) = (serve(routes).await, TestAgent::new());
    let moved = test_agent.mcp(http(&format!("{url}/moved"), "sesame")).await.unwrap_err();
    assert_mentions(moved, "HTTP 307");
    let sse = McpTransport::Sse { url: format!("{url}/sse"), headers: [].into() };
    assert_mentions(test_agent.mcp(sse).await.unwrap_err(), "another origin");
}

#[tokio::test]
async fn an_address_that_is_no_mcp_server_fails_at_once() {
    let url = serve(Router::new().route("/page", post(async || "<html>"))).await;
    let test_agent = TestAgent::new();
    assert_mentions(test_agent.mcp(http(&url, "")).await.unwrap_err(), "HTTP 404 Not Found");
    let page = test_agent.mcp(http(&format!("{url}/page"), "")).await.unwrap_err();
    assert_mentions(page, "ended without an answer");
}
