use std::sync::Mutex;
use std::time::Duration;

use runlines_core::Message;
use runlines_core::env::Env;
use runlines_core::suite::{Api, ModelSpec};
use runlines_llm::{
    CallError, Client, Completion, Endpoints, OutputSchema, Patience, Request, Watch,
};
use serde_json::json;

pub(crate) const KEY: &str = "sk-test-123456789";

pub(crate) fn patience(max_retries: u32) -> Patience {
    Patience { timeout: Duration::from_secs(120), max_retries }
}

pub(crate) fn spec(url: String) -> ModelSpec {
    ModelSpec { base_url: Some(url), ..ModelSpec::named("m") }
}

/// Each format, plain and streamed.
pub(crate) fn every_way(url: String) -> impl Iterator<Item = ModelSpec> {
    let ways = [Api::Chat, Api::Responses, Api::Messages, Api::Converse]
        .map(|api| [(api, false), (api, true)]);
    ways.into_iter().flatten().map(move |(api, stream)| ModelSpec {
        api: Some(api),
        stream,
        ..spec(url.clone())
    })
}

pub(crate) fn client(spec: &ModelSpec) -> Client {
    Endpoints::new(Env::from_iter([("OPENAI_API_KEY", KEY)])).client(spec).unwrap()
}

pub(crate) async fn hello(client: &Client, retries: u32) -> Result<Completion, CallError> {
    client.call(Request::new(&[Message::user("hi")]), patience(retries), &()).await
}

pub(crate) fn city_schema() -> OutputSchema {
    let schema = json!({
        "type": "object", "properties": {"city": {"type": "string", "enum": ["Paris", "Rome"]}},
        "required": ["city"], "additionalProperties": false,
    });
    OutputSchema { name: "city".into(), schema }
}

#[derive(Default)]
pub(crate) struct Shown(pub(crate) Mutex<String>);

impl Watch for Shown {
    fn text(&self, piece: &str) {
        self.0.lock().unwrap().push_str(piece);
    }
}
