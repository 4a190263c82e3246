//! Which format a call has, as its path tells.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use runlines_core::suite::Api;

pub(super) const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// A format that can be read. Those of [`Api`] can also be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Chat,
    Responses,
    Messages,
    Converse,
    /// Google's `generateContent`.
    Gemini,
    /// Ollama's own `/api/chat` and `/api/generate`.
    Ollama,
}

impl From<Api> for Format {
    fn from(api: Api) -> Self {
        match api {
            Api::Chat => Self::Chat,
            Api::Responses => Self::Responses,
            Api::Messages => Self::Messages,
            Api::Converse => Self::Converse,
        }
    }
}

impl Format {
    /// The format of the model calls that go to this path, which may have a query.
    pub fn of_path(path: &str) -> Option<Self> {
        let path = without_query(path);
        let ends = |endings: &[&str]| endings.iter().any(|ending| path.ends_with(ending));
        let invokes = ends(&["/invoke", "/invoke-with-response-stream"]);
        Some(match () {
            () if path.contains("/threads/") => return None,
            () if ends(&["/chat/completions"]) => Self::Chat,
            () if ends(&["/responses"]) => Self::Responses,
            () if ends(&["/messages"]) => Self::Messages,
            () if invokes && path.contains("anthropic.") => Self::Messages,
            () if ends(&["/converse", "/converse-stream"]) => Self::Converse,
            () if ends(&[":generateContent", ":streamGenerateContent"]) => Self::Gemini,
            () if ends(&["/api/chat", "/api/generate"]) => Self::Ollama,
            () => return None,
        })
    }
}

/// The model that a path of Bedrock or Gemini names, as `price_of` takes it.
pub fn model_in_path(path: &str) -> Option<String> {
    let path = without_query(path);
    if let Some((_, rest)) = path.split_once("/model/") {
        let model = percent_decode_str(rest.rsplit_once('/')?.0).decode_utf8_lossy();
        return Some(format!("bedrock:{model}"));
    }
    Some(path.rsplit_once("/models/")?.1.split_once(':')?.0.to_owned())
}

/// Below the provider's address.
pub(crate) fn path_of(api: Api, model: &str, streams: bool) -> String {
    match api {
        Api::Chat => "chat/completions".into(),
        Api::Responses => "responses".into(),
        Api::Messages => "messages".into(),
        Api::Converse => {
            let operation = if streams { "converse-stream" } else { "converse" };
            format!("model/{}/{operation}", utf8_percent_encode(model, RESERVED))
        }
    }
}

fn without_query(path: &str) -> &str {
    path.split('?').next().unwrap_or_default().trim_end_matches('/')
}
