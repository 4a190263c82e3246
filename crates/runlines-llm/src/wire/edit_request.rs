//! Changing the model and the prompt in a chat request that another program made.

use std::ops::Range;

use percent_encoding::{percent_decode_str, utf8_percent_encode};
use serde_json::Value;

use super::format::{Format, RESERVED};

pub struct EditableRequest {
    /// With its query.
    pub path: String,
    pub body: Value,
}

impl EditableRequest {
    /// `None` unless it is a chat call.
    pub fn read(path: &str, body: &[u8]) -> Option<Self> {
        Format::of_path(path)?;
        let body = serde_json::from_slice(body).ok().filter(Value::is_object)?;
        Some(Self { path: path.into(), body })
    }

    /// On Azure, the name of the deployment.
    pub fn model(&self) -> Option<String> {
        let in_path = self.model_in_path().map(|at| percent_decode_str(&self.path[at]));
        in_path
            .map(|name| name.decode_utf8_lossy().into())
            .or(self.body["model"].as_str().map(Into::into))
    }

    pub fn set_model(&mut self, name: &str) {
        let in_path = self.model_in_path();
        if in_path.is_none() || self.body["model"].is_string() {
            self.body["model"] = name.into();
        }
        if let Some(at) = in_path {
            self.path.replace_range(at, &utf8_percent_encode(name, RESERVED).to_string());
        }
    }

    /// Each text of the system prompt, in order.
    pub fn system_texts(&mut self) -> Vec<&mut String> {
        let keys = ["system", "instructions", "systemInstruction", "system_instruction"];
        self.texts(&keys, |role| matches!(role, Some("system" | "developer")))
    }

    /// Where an agent with no system prompt puts its instructions.
    pub fn user_texts(&mut self) -> Vec<&mut String> {
        self.texts(&["prompt"], |role| matches!(role, Some("user") | None))
    }

    /// Those under `keys`, then those of the messages whose role fits.
    fn texts(&mut self, keys: &[&str], fits: fn(Option<&str>) -> bool) -> Vec<&mut String> {
        let (mut texts, mut of_messages) = (Vec::new(), Vec::new());
        for (key, value) in self.body.as_object_mut().into_iter().flatten() {
            if keys.contains(&key.as_str()) {
                add_texts(value, &mut texts);
            } else if ["messages", "input", "contents"].contains(&key.as_str()) {
                let messages = match value {
                    Value::Array(messages) => &mut messages[..],
                    text => std::slice::from_mut(text),
                };
                for message in messages.iter_mut().filter(|message| fits(message["role"].as_str()))
                {
                    add_texts(message, &mut of_messages);
                }
            }
        }
        texts.append(&mut of_messages);
        texts
    }

    fn model_in_path(&self) -> Option<Range<usize>> {
        let route = self.path.split('?').next()?;
        let after = |marker: &str| Some(route.find(marker)? + marker.len());
        if let Some(start) = after("/deployments/") {
            return Some(start..start + route[start..].find('/')?);
        }
        if let Some(start) = after("/model/") {
            return Some(start..start + route[start..].rfind('/')?);
        }
        let start = after("/models/")?;
        Some(start..start + route[start..].find(':')?)
    }
}

fn add_texts<'a>(value: &'a mut Value, texts: &mut Vec<&'a mut String>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(parts) => parts.iter_mut().for_each(|part| add_texts(part, texts)),
        Value::Object(fields) => {
            let inner = fields
                .iter_mut()
                .filter(|(key, _)| ["content", "parts", "text"].contains(&key.as_str()));
            inner.for_each(|(_, value)| add_texts(value, texts));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_model_and_the_prompt_are_found_in_every_format() {
        let chat = json!({"model": "old", "messages": [
            {"role": "developer", "content": [{"type": "text", "text": "OLD"}]}, {"role": "user", "content": "Hi"},
        ]});
        #[rustfmt::skip]
        let cases = [
            ("/chat/completions", chat.clone(), "/chat/completions"),
            ("/api/chat", chat.clone(), "/api/chat"),
            ("/openai/deployments/old/chat/completions?v=1", chat, "/openai/deployments/new%3A1/chat/completions?v=1"),
            ("/responses", json!({"model": "old", "input": "Hi", "instructions": "OLD"}), "/responses"),
            ("/v1/messages", json!({"model": "old", "messages": [{"role": "user", "content": "Hi"}], "system": [{"type": "text", "text": "OLD"}]}), "/v1/messages"),
            ("/model/old/converse", json!({"messages": [{"role": "user", "content": [{"text": "Hi"}]}], "system": [{"text": "OLD"}]}), "/model/new%3A1/converse"),
            ("/v1beta/models/old:generateContent?key=k", json!({"contents": [{"parts": [{"text": "Hi"}]}], "systemInstruction": {"parts": [{"text": "OLD"}]}}), "/v1beta/models/new%3A1:generateContent?key=k"),
        ];
        for (path, body, new_path) in cases {
            let mut request = EditableRequest::read(path, body.to_string().as_bytes()).unwrap();
            assert_eq!(request.model().as_deref(), Some("old"), "{path}");
            assert_eq!(request.system_texts(), ["OLD"], "{path}");
            assert_eq!(request.user_texts(), ["Hi"], "{path}");
            request.set_model("new:1");
            assert_eq!((&*request.path, request.model().as_deref()), (new_path, Some("new:1")));
            assert_eq!(request.body.to_string(), body.to_string().replace("old", "new:1"));
        }
        assert!(EditableRequest::read("/embeddings", br#"{"model": "old"}"#).is_none());
    }
}
