//! The parts of a message.

use runlines_core::text::split_reasoning;
use runlines_core::{Completeness, Coverage, Media, Part, Role};
use serde_json::Value;

use super::{calls, unread};
use crate::json::{fields, first, has_text, text};

const TEXTS: &[&str] = &["text", "input_text", "output_text", "refusal"];
const REASONING: &[&str] = &["thinking", "redacted_thinking", "reasoning", "reasoning_text"];
const ATTACHMENTS: &[&str] = &[
    "image",
    "image_url",
    "input_image",
    "audio",
    "input_audio",
    "output_audio",
    "video",
    "file",
    "input_file",
    "document",
    "blob",
    "uri",
];
/// The same in Gemini's and Bedrock's parts, which have no `type`.
const ATTACHMENT_KEYS: &[&str] =
    &["inline_data", "inlineData", "file_data", "fileData", "image", "document", "video"];
/// Parts and items that contain neither words nor calls.
const BOOKKEEPING: &[&str] = &[
    "step-start",
    "source",
    "source-url",
    "source-document",
    "container_upload",
    "compaction",
    "mcp_list_tools",
    "mcp_approval_response",
    "tool-approval-request",
    "tool-approval-response",
];
const BOOKKEEPING_KEYS: &[&str] = &["thought_signature", "thoughtSignature", "cachePoint"];

pub(crate) struct Content {
    pub parts: Vec<Part>,
    pub coverage: Coverage,
}

/// Of anyone but the agent.
pub(crate) fn parts(content: &Value) -> Vec<Part> {
    Content::of(content, Role::User).parts
}

impl Content {
    pub(crate) fn of(content: &Value, role: Role) -> Self {
        let mut read = Self { parts: Vec::new(), coverage: Coverage::COMPLETE };
        read.add(content, role == Role::Assistant);
        read
    }

    fn add(&mut self, content: &Value, is_agents: bool) {
        match content {
            Value::Null => {}
            Value::Array(blocks) => blocks.iter().for_each(|block| self.add(block, is_agents)),
            Value::Object(_) => match first(content, &["parts", "message_content"]) {
                Value::Null => self.add_block(content, is_agents),
                inner => self.add(inner, is_agents),
            },
            other => self.add_text(text(other), is_agents),
        }
    }

    fn add_text(&mut self, text: String, is_agents: bool) {
        if !is_agents {
            return self.parts.extend((!text.is_empty()).then_some(Part::Text(text)));
        }
        let (thought, words) = split_reasoning(&text);
        self.parts.extend((!thought.is_empty()).then_some(Part::Reasoning(thought)));
        match calls::written_as_text(&words) {
            Some(calls) => self.parts.extend(calls),
            None => self.parts.extend((!words.is_empty()).then(|| Part::Text(words.into()))),
        }
    }

    fn add_block(&mut self, block: &Value, is_agents: bool) {
        if let Some(parts) = item(block).or_else(|| calls::in_block(block)) {
            return self.parts.extend(parts);
        }
        let kind = block["type"].as_str();
        let words = first(block, &["text", "content", "refusal", "transcript"]);
        // Assistants of OpenAI wrap their text once more.
        let words = words.get("value").unwrap_or(words);
        let has_key = |keys| kind.is_none() && !first(block, keys).is_null();
        let is_one_of = |kinds: &[&str]| kind.is_some_and(|kind| kinds.contains(&kind));
        if block["thought"] == true || has_key(&["reasoningContent"]) {
            self.parts.push(Part::Reasoning(text(words)));
        } else if is_one_of(ATTACHMENTS) || has_key(ATTACHMENT_KEYS) {
            self.add_attachment(block, is_agents);
        } else if is_one_of(TEXTS) || (kind.is_none() && words.is_string()) {
            self.add(words, is_agents);
        } else if !is_agents {
            // What the agent was given contains none of its words or calls, whatever its kind.
            self.add_text(words.as_str().map_or_else(|| block.to_string(), str::to_owned), false);
        } else if let Some(kind) = kind {
            self.coverage.and(&unread("a part of the type", kind));
        } else {
            let is_content = |(key, field): &(&String, &Value)| {
                !BOOKKEEPING_KEYS.contains(&key.as_str()) && has_text(field)
            };
            if let Some((key, _)) = fields(block).find(is_content) {
                self.coverage.and(&unread("a part with the field", key));
            }
        }
    }

    fn add_attachment(&mut self, block: &Value, is_agents: bool) {
        let part = media(block);
        let is_speech =
            matches!(part, Some(Part::Audio(_))) || text(&block["type"]).ends_with("audio");
        match block["transcript"].as_str() {
            Some(transcript) => self.add_text(transcript.to_owned(), is_agents),
            None if is_agents && is_speech => self.coverage.words.and(&Completeness::partial(
                "the agent answered in audio; record a transcript beside it",
            )),
            None => {}
        }
        let is_transcribed = block["transcript"].is_string();
        self.parts
            .extend(part.or_else(|| (!is_transcribed).then(|| Part::Text(block.to_string()))));
    }
}

/// Reasoning, a call or a result that names its type. It may be a part, or an item of its own.
pub(super) fn item(block: &Value) -> Option<Vec<Part>> {
    match block["type"].as_str()? {
        kind if REASONING.contains(&kind) => {
            Some(vec![Part::Reasoning(text(first(block, &["text", "thinking", "content"])))])
        }
        kind if BOOKKEEPING.contains(&kind) => Some(Vec::new()),
        kind => calls::typed(kind, block),
    }
}

/// Inline media only: a link is never fetched.
fn media(block: &Value) -> Option<Part> {
    let source = first(block, &["image_url", "input_audio", "source", "inline_data", "inlineData"]);
    let (media_type, data) = match source.as_str().or(source["url"].as_str()) {
        Some(url) => url.strip_prefix("data:")?.split_once(";base64,")?,
        None => {
            let kind = first(source, &["media_type", "mime_type", "mimeType", "format"]);
            (kind.as_str()?, source["data"].as_str()?)
        }
    };
    let media = |media_type| Media { media_type, base64: data.to_owned() };
    match media_type.split_once('/') {
        Some(("image", _)) => Some(Part::Image(media(media_type.to_owned()))),
        Some(("audio", _)) => Some(Part::Audio(media(media_type.to_owned()))),
        Some(_) => None,
        None => Some(Part::Audio(media(format!("audio/{media_type}")))),
    }
}
