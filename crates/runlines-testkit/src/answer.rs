use std::time::Duration;

use serde_json::{Value, json};

/// What the server does with a request.
#[derive(Clone, Debug)]
pub struct Answer {
    pub(crate) content: Content,
    pub(crate) delay: Duration,
    pub(crate) trickle: Option<Duration>,
    pub(crate) headers: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Said(Said),
    Raw { status: u16, content_type: String, body: Vec<u8> },
    Dropped,
    Hang,
}

/// A model's reply, before it is put in a format.
#[derive(Clone, Debug)]
pub(crate) struct Said {
    pub(crate) text: Option<String>,
    /// Name and arguments.
    pub(crate) calls: Vec<(String, Value)>,
    pub(crate) cut_off: bool,
    pub(crate) input_tokens: u64,
    pub(crate) output_tokens: u64,
}

impl Answer {
    fn new(content: Content) -> Self {
        Self { content, delay: Duration::ZERO, trickle: None, headers: Vec::new() }
    }

    fn said(text: Option<String>, calls: Vec<(String, Value)>) -> Self {
        let said = Said { text, calls, cut_off: false, input_tokens: 10, output_tokens: 5 };
        Self::new(Content::Said(said))
    }

    /// A reply of 10 input and 5 output tokens. On another path it is the plain body.
    pub fn text(text: impl Into<String>) -> Self {
        Self::said(Some(text.into()), Vec::new())
    }

    /// A reply whose text is this JSON. On another path it is the plain body.
    pub fn json(value: Value) -> Self {
        Self::text(value.to_string())
    }

    /// Arguments that are a JSON string are sent as that text, so they can be broken.
    pub fn tool_call(name: impl Into<String>, arguments: Value) -> Self {
        Self::tool_calls([(name, arguments)])
    }

    pub fn tool_calls<N: Into<String>>(calls: impl IntoIterator<Item = (N, Value)>) -> Self {
        Self::said(None, calls.into_iter().map(|(name, args)| (name.into(), args)).collect())
    }

    /// A JSON object or array is sent as it is, and other text as the message of an error object.
    pub fn error(status: u16, body: impl ToString) -> Self {
        let body = match body.to_string() {
            body if body.starts_with(['{', '[']) => body,
            message => json!({"error": {"message": message}}).to_string(),
        };
        Self::raw(status, "application/json", body)
    }

    pub fn raw(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::new(Content::Raw { status, content_type: content_type.into(), body: body.into() })
    }

    /// Closes the connection without a word.
    pub fn dropped() -> Self {
        Self::new(Content::Dropped)
    }

    /// Never answers.
    pub fn hang() -> Self {
        Self::new(Content::Hang)
    }

    pub fn embeddings(vectors: impl IntoIterator<Item = Vec<f32>>) -> Self {
        let entry = |(index, vector): (usize, Vec<f32>)| json!({"object": "embedding", "index": index, "embedding": vector});
        let data: Vec<Value> = vectors.into_iter().enumerate().map(entry).collect();
        let usage = json!({"prompt_tokens": 10, "total_tokens": 10});
        let body = json!({"object": "list", "model": "embedder", "data": data, "usage": usage});
        Self::raw(200, "application/json", body.to_string())
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Sends the body a byte at a time, with this pause before each.
    pub fn trickle(self, pause: Duration) -> Self {
        Self { trickle: Some(pause), ..self }
    }

    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Marks the reply as ended by the output cap.
    pub fn cut_off(mut self) -> Self {
        if let Content::Said(said) = &mut self.content {
            said.cut_off = true;
        }
        self
    }

    pub fn usage(mut self, input: u64, output: u64) -> Self {
        if let Content::Said(said) = &mut self.content {
            (said.input_tokens, said.output_tokens) = (input, output);
        }
        self
    }
}
