use runlines_engine::Inquiry;
use runlines_llm::OutputSchema;
use serde_json::{Map, Value, json};

/// A request for one JSON object. An equal question is paid for once, so another answer to it
/// needs another `sample`.
pub struct Question {
    pub(super) inquiry: Inquiry,
    pub(super) sample: u32,
}

impl Question {
    /// `schema` is made with [`object_of`]. A `fake:` model answers `{}` unless told otherwise.
    pub fn new(system: String, text: String, schema: Value) -> Self {
        let schema = OutputSchema { name: "answer".into(), schema };
        Self { inquiry: Inquiry { system, text, schema, fake: json!({}) }, sample: 1 }
    }

    pub fn faked_as(self, fake: Value) -> Self {
        Self { inquiry: Inquiry { fake, ..self.inquiry }, ..self }
    }

    pub fn sample(self, sample: u32) -> Self {
        Self { sample, ..self }
    }
}

/// The schema of an object with exactly the `properties` given as `json!({"name": schema})`.
pub fn object_of(properties: Value) -> Value {
    let properties: Map<_, _> = serde_json::from_value(properties).unwrap_or_default();
    runlines_engine::object_schema(properties)
}
