//! MCP on stdio: the stateless 2026-07-28, and the earlier versions with their handshake.

use std::convert::Infallible;
use std::io::Write;
use std::time::Duration;

use serde_json::{Value, json};

use super::allowance::Allowance;
use super::job::Job;
use super::tools;

const STATELESS_VERSION: &str = "2026-07-28";
const HANDSHAKE_VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const INSTRUCTIONS: &str = include_str!("../../../templates/mcp/instructions.txt");
/// Clients wait longer for a request that shows progress.
const PROGRESS_SECONDS: u64 = 2;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const UNSUPPORTED_VERSION: i32 = -32022;

pub(super) enum Incoming {
    Request(Request),
    Cancel(Value),
    /// With the response that says why.
    Unreadable(Value),
    /// It needs no response.
    Other,
}

pub(super) struct Request {
    pub(super) id: Value,
    method: String,
    params: Value,
}

impl Incoming {
    pub(super) fn read(line: &[u8]) -> Self {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        let unreadable = |id: &Value, error| Self::Unreadable(response(id, Err(error)));
        let message: Value = match serde_json::from_slice(line) {
            Ok(message) => message,
            Err(_) if line.is_empty() => return Self::Other,
            Err(why) => return unreadable(&Value::Null, error(PARSE_ERROR, why)),
        };
        let (id, params) = (&message["id"], &message["params"]);
        match message["method"].as_str() {
            Some("notifications/cancelled") => Self::Cancel(params["requestId"].clone()),
            Some(_) if id.is_null() => Self::Other,
            Some(method) => Self::Request(Request {
                id: id.clone(),
                method: method.into(),
                params: params.clone(),
            }),
            None if message.get("result").or(message.get("error")).is_some() => Self::Other,
            None => unreadable(
                id,
                error(INVALID_REQUEST, "a line must hold one request, with a method"),
            ),
        }
    }
}

impl Request {
    pub(super) async fn answer(&self, allowance: &Allowance, job: &Job) -> Value {
        let version = &self.params["_meta"]["io.modelcontextprotocol/protocolVersion"];
        let is_stateless = version == STATELESS_VERSION || self.method == "server/discover";
        if !version.is_null() && version != STATELESS_VERSION {
            let mut error = error(UNSUPPORTED_VERSION, "that protocol version is not supported");
            error["data"] = json!({"supported": versions(), "requested": version});
            return response(&self.id, Err(error));
        }
        let mut outcome = self.result(allowance, job).await;
        if let (Ok(result), true) = (&mut outcome, is_stateless) {
            result["resultType"] = "complete".into();
            result["_meta"] = json!({"io.modelcontextprotocol/serverInfo": us()});
            if ["server/discover", "tools/list"].contains(&self.method.as_str()) {
                (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
            }
        }
        response(&self.id, outcome)
    }

    async fn result(&self, allowance: &Allowance, job: &Job) -> Result<Value, Value> {
        let mut greeting = json!({"capabilities": {"tools": {}}, "instructions": INSTRUCTIONS});
        Ok(match self.method.as_str() {
            "server/discover" => {
                greeting["supportedVersions"] = versions();
                greeting
            }
            "initialize" => {
                let asked = &self.params["protocolVersion"];
                let agreed = HANDSHAKE_VERSIONS.into_iter().find(|known| asked == known);
                greeting["protocolVersion"] = agreed.unwrap_or(HANDSHAKE_VERSIONS[0]).into();
                greeting["serverInfo"] = us();
                greeting
            }
            "ping" => json!({}),
            "tools/list" => json!({"tools": tools::listed()}),
            "tools/call" => {
                let name = self.params["name"].as_str().unwrap_or_default();
                let called = tools::call(name, &self.params["arguments"], allowance, job).await;
                let text = |text: String| json!([{"type": "text", "text": text}]);
                match called
                    .ok_or_else(|| error(INVALID_PARAMS, format!("there is no tool `{name}`")))?
                {
                    Ok(result) => {
                        json!({"content": text(result.to_string()), "structuredContent": result, "isError": false})
                    }
                    Err(failure) => {
                        json!({"content": text(failure.into_message()), "isError": true})
                    }
                }
            }
            other => return Err(error(METHOD_NOT_FOUND, format!("there is no method `{other}`"))),
        })
    }

    /// Counts the seconds, if the client asked to be told of progress.
    pub(super) async fn show_progress(&self) -> Infallible {
        let Some(token) = self.params["_meta"].get("progressToken") else {
            return std::future::pending().await;
        };
        let mut seconds = 0;
        loop {
            tokio::time::sleep(Duration::from_secs(PROGRESS_SECONDS)).await;
            seconds += PROGRESS_SECONDS;
            let message = format!("working for {seconds} s");
            let params = json!({"progressToken": token, "progress": seconds, "message": message});
            send(&json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}));
        }
    }
}

pub(super) fn send(message: &Value) {
    let _ = std::io::stdout().write_all(format!("{message}\n").as_bytes());
}

fn response(id: &Value, outcome: Result<Value, Value>) -> Value {
    match outcome {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
    }
}

fn error(code: i32, message: impl ToString) -> Value {
    json!({"code": code, "message": message.to_string()})
}

fn versions() -> Value {
    [STATELESS_VERSION].into_iter().chain(HANDSHAKE_VERSIONS).collect()
}

fn us() -> Value {
    json!({"name": "runlines", "version": env!("CARGO_PKG_VERSION")})
}
