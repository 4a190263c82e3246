//! Messages in the spellings of OpenAI, Anthropic, Gemini, Bedrock, LangChain, the AI SDK,
//! OpenTelemetry GenAI and OpenInference. They rarely use one key for two things, so one reader
//! serves them all.

mod calls;
mod content;
mod step;

use runlines_core::{Message, Part, Role};
use serde_json::Value;

pub(crate) use self::calls::{listed_calls, tool_result, unread_calls};
pub(crate) use self::content::{Content, parts};
pub(crate) use self::step::{Form, Step, error_in, unread, whole_replies};
use crate::json::{fields, first, has_text, items, text};

const SYSTEM_PROMPTS: &[&str] = &["system", "system_instruction", "systemInstruction"];
/// What a request, a response or a stored message has its messages in.
const WRAPPERS: &[&str] = &[
    "messages",
    "contents",
    "choices",
    "candidates",
    "generations",
    "message",
    "kwargs",
    "output",
    "content",
];
const CONTENTS: &[&str] = &["content", "parts", "contents", "text", "message", "value"];
/// A message with only these is empty, and does not have its words somewhere else.
const WITHOUT_WORDS: &[&str] = &[
    "role",
    "type",
    "from",
    "source",
    "author",
    "phase",
    "id",
    "name",
    "model",
    "status",
    "reason",
    "time",
    "timestamp",
    "date",
    "created",
    "at",
    "metadata",
    "usage",
    "reasoning",
    "thinking",
    "error",
    "signature",
    "ts",
];

/// The messages in a list, a request or a response. `speaker` wrote those that name no role.
pub(crate) fn messages(value: &Value, speaker: Option<Role>) -> Vec<Step> {
    whole_replies(pieces(value, speaker))
}

fn pieces(value: &Value, speaker: Option<Role>) -> Vec<Step> {
    if let Some(step) = message(value) {
        return vec![step];
    }
    if let Value::Array(list) = value {
        return list.iter().flat_map(|item| pieces(item, speaker)).collect();
    }
    if !has_text(value) {
        return Vec::new();
    }
    let is_list_or_object = |inner: &&Value| inner.is_array() || inner.is_object();
    let mut inner = WRAPPERS.iter().map(|key| &value[key]).filter(is_list_or_object);
    let mut steps = match inner.next().map(|inner| pieces(inner, speaker)) {
        Some(steps) if steps.iter().any(Step::is_known) => steps,
        Some(steps) if steps.is_empty() && speaker.is_none() => steps,
        _ => vec![without_role(value, speaker).unwrap_or_else(|| Step::unknown(value))],
    };
    if let Some(last) = steps.last_mut().filter(|last| last.is_agents()) {
        last.note_ending(value);
        last.message.parts.splice(0..0, calls::grounding(value));
    }
    let system = [value, &value["config"]].map(|holder| parts(first(holder, SYSTEM_PROMPTS)));
    let system = system.into_iter().filter(|parts| !parts.is_empty());
    system.map(|parts| Message::new(Role::System, parts).into()).chain(steps).collect()
}

/// Text or calls with no role, or a response that says only why it has no reply.
fn without_role(value: &Value, speaker: Option<Role>) -> Option<Step> {
    let speaker = speaker.filter(|_| value["role"].is_null())?;
    if let Value::String(_) = value {
        return Some(spoken(speaker, &serde_json::json!({"content": value})));
    }
    if let Some(step) = calls::bare_call(value).filter(|_| speaker == Role::Assistant) {
        return Some(Step { form: Form::Item, ..Message::new(speaker, vec![step]).into() });
    }
    if value["type"].as_str().is_some_and(|kind| !["text", "Generation", "error"].contains(&kind)) {
        return None;
    }
    let has_body =
        !first(value, &["content", "parts", "text", "tool_calls", "toolCalls"]).is_null();
    let mut ending = Step::empty();
    ending.note_ending(value);
    let has_ending = speaker == Role::Assistant && ending.fault().is_some();
    if has_body { Some(spoken(speaker, value)) } else { has_ending.then_some(ending) }
}

/// `None` if it is no message or item of a known kind.
pub(crate) fn message(value: &Value) -> Option<Step> {
    if let [Value::String(name), content] = items(value) {
        return Some(spoken(role(name)?, &serde_json::json!({"content": content})));
    }
    // LangChain, the Claude Agent SDK and others store a message inside a record of their own.
    if first(value, &["role", "content", "parts"]).is_null() && value["type"].is_string() {
        let inner = first(value, &["kwargs", "data", "message"]);
        let class = items(&value["id"]).last().unwrap_or(&value["type"]);
        let named = || Some(spoken(role(class.as_str()?)?, inner)).filter(|_| inner.is_object());
        if let Some(mut step) = message(inner).or_else(named) {
            step.note_ending(value);
            return Some(step);
        }
    }
    if value["role"].is_null()
        && let Some(step) = item(value)
    {
        return Some(step);
    }
    Some(spoken(role(first(value, &["role", "type", "from"]).as_str()?)?, value))
}

/// A part that stands in a list of messages by itself.
fn item(value: &Value) -> Option<Step> {
    let parts = content::item(value)?;
    Some(match parts.first() {
        Some(Part::ToolResult(_)) => Message::new(Role::Tool, parts).into(),
        _ => Step { form: Form::Item, ..Message::new(Role::Assistant, parts).into() },
    })
}

fn spoken(role: Role, value: &Value) -> Step {
    let bodies = CONTENTS.iter().map(|key| &value[key]);
    // The AI SDK has the text in `content`, and the text and the calls in `parts`.
    let body = Some(&value["parts"]).filter(|parts| !items(parts).is_empty());
    let body = body.or(bodies.clone().find(|body| !body.is_null() && **body != ""));
    let Content { mut parts, mut coverage } = Content::of(body.unwrap_or(&Value::Null), role);
    if role == Role::Tool && !parts.iter().any(|part| matches!(part, Part::ToolResult(_))) {
        return Message::tool(tool_result(value)).into();
    }
    if role != Role::Assistant {
        return Message::new(role, parts).into();
    }
    for holder in [value, &value["additional_kwargs"]] {
        let said = [&holder["refusal"], &holder["audio"]["transcript"]];
        parts.extend(said.into_iter().flat_map(self::parts));
        calls::join_listed(&mut parts, holder);
        coverage.and(&unread_calls(holder));
    }
    if parts.is_empty()
        && let Some((key, _)) = fields(value).find(|(key, field)| may_be_words(key, field))
    {
        coverage.and(&unread("a message with the field", key));
    }
    let form = Form::Message(text(&value["id"]));
    let mut step = Step { coverage, form, ..Message::new(role, parts).into() };
    step.note_ending(value);
    step
}

fn may_be_words(key: &str, field: &Value) -> bool {
    let is_other = |word: &String| WITHOUT_WORDS.contains(&word.as_str());
    !CONTENTS.contains(&key) && has_text(field) && !crate::json::words_of(key).iter().any(is_other)
}

fn role(name: &str) -> Option<Role> {
    let name = name.to_ascii_lowercase();
    Some(match name.trim_end_matches("chunk").trim_end_matches("message") {
        "system" | "developer" => Role::System,
        "user" | "human" => Role::User,
        "assistant" | "ai" | "model" | "agent" | "bot" | "chatbot" | "gpt" | "tool-call" => {
            Role::Assistant
        }
        "tool" | "function" | "ipython" | "observation" | "tool-response" => Role::Tool,
        _ => return None,
    })
}

pub(crate) fn system_prompt(steps: &[Step]) -> Option<String> {
    let system = steps.iter().filter(|step| step.message.role == Role::System);
    let texts: Vec<_> = system.map(|step| step.message.text()).collect();
    (!texts.is_empty()).then(|| texts.join("\n\n"))
}
