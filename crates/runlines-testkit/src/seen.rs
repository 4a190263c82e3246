use std::collections::BTreeMap;

use hyper::http::request::Parts;
use serde_json::Value;

use crate::Api;

/// A request as the server received it. The helpers work for every format.
#[derive(Clone, Debug)]
pub struct Seen {
    /// `None` on a path that is not of a format that runlines writes.
    pub api: Option<Api>,
    pub method: String,
    /// With the query, if there is one.
    pub path: String,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    /// A body that is not JSON is a string.
    pub body: Value,
    /// The body as it was sent.
    pub bytes: Vec<u8>,
    pub model: String,
    /// How many requests came before this one.
    pub index: usize,
}

impl Seen {
    pub(crate) fn new(head: &Parts, body: &[u8]) -> Self {
        let lossy = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let bytes = body.to_vec();
        let body: Value = serde_json::from_slice(body).unwrap_or_else(|_| lossy(body).into());
        let api = match head.uri.path().rsplit('/').next() {
            Some("completions") => Some(Api::Chat),
            Some("responses") => Some(Api::Responses),
            Some("messages" | "invoke" | "invoke-with-response-stream") => Some(Api::Messages),
            Some("converse" | "converse-stream") => Some(Api::Converse),
            _ => None,
        };
        let mut steps = head.uri.path().split('/').skip_while(|step| !step.starts_with("model"));
        let in_path = steps.nth(1).and_then(|step| step.split(':').next());
        let headers = head.headers.iter();
        Self {
            api,
            method: head.method.to_string(),
            path: head.uri.to_string(),
            headers: headers.map(|(name, v)| (name.to_string(), lossy(v.as_bytes()))).collect(),
            model: body["model"].as_str().or(in_path).unwrap_or_default().replace("%3A", ":"),
            body,
            bytes,
            index: 0,
        }
    }

    /// Role and text of each message. The system prompt has the role `system`, and a tool's
    /// result the role `tool`.
    pub fn messages(&self) -> Vec<(String, String)> {
        let mut found = Vec::new();
        let mut add = |role: &str, content| found.push((role.to_owned(), text_of(content)));
        for (key, role) in [("system", "system"), ("instructions", "system"), ("input", "user")] {
            if self.body[key].is_string() || (key == "system" && self.body[key].is_array()) {
                add(role, &self.body[key]);
            }
        }
        for content in self
            .body
            .get("systemInstruction")
            .into_iter()
            .chain(self.body.get("system_instruction"))
        {
            add("system", &content["parts"]);
        }
        for item in items(&self.body["messages"]).iter().chain(items(&self.body["input"])) {
            let (results, others): (Vec<_>, Vec<_>) =
                items(&item["content"]).iter().partition(|block| {
                    block["type"] == "tool_result" || block.get("toolResult").is_some()
                });
            results.iter().for_each(|r| add("tool", &r.get("toolResult").unwrap_or(r)["content"]));
            match item["role"].as_str() {
                Some(_) if !results.is_empty() && others.is_empty() => {}
                Some("developer") => add("system", &item["content"]),
                Some(role) => add(role, &item["content"]),
                None if item["type"] == "function_call_output" => add("tool", &item["output"]),
                None => {}
            }
        }
        for content in items(&self.body["contents"]) {
            let parts = items(&content["parts"]).iter();
            let results =
                parts.filter_map(|p| p.get("functionResponse").or(p.get("function_response")));
            let results: Vec<_> =
                results.map(|r| ("tool".to_owned(), r["response"].to_string())).collect();
            let role = if content["role"] == "model" { "assistant" } else { "user" };
            found.extend(results.is_empty().then(|| (role.to_owned(), text_of(&content["parts"]))));
            found.extend(results);
        }
        found
    }

    /// Empty when there is no system prompt.
    pub fn system(&self) -> String {
        self.texts_of("system").join("\n")
    }

    pub fn last_text(&self) -> String {
        self.messages().pop().map(|(_, text)| text).unwrap_or_default()
    }

    /// The JSON Schema that the reply is asked to follow. Converse has it as a string.
    pub fn schema(&self) -> Option<&Value> {
        let place = match self.api? {
            Api::Chat => "/response_format/json_schema/schema",
            Api::Responses => "/text/format/schema",
            Api::Messages => "/output_config/format/schema",
            Api::Converse => "/outputConfig/textFormat/structure/jsonSchema/schema",
        };
        self.body.pointer(place)
    }

    pub fn tool_names(&self) -> Vec<String> {
        let tools = items(&self.body.get("toolConfig").unwrap_or(&self.body)["tools"]).iter();
        let names = tools.map(|t| &t.get("function").or(t.get("toolSpec")).unwrap_or(t)["name"]);
        names.filter_map(Value::as_str).map(str::to_owned).collect()
    }

    /// The text of every tool result in the history.
    pub fn tool_results(&self) -> Vec<String> {
        self.texts_of("tool")
    }

    fn texts_of(&self, wanted: &str) -> Vec<String> {
        let messages = self.messages().into_iter();
        messages.filter(|(role, _)| role == wanted).map(|(_, text)| text).collect()
    }
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text_of(content: &Value) -> String {
    let parts = items(content).iter().filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n")
}
