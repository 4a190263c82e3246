use runlines_core::text::excerpt;
use runlines_core::trace::{LlmCall, unfinished};
use runlines_core::{Coverage, Message, Part, Role, ToolCall, ToolResult};
use serde_json::Value;

use crate::json::{fields, first, has_text, some_text};
use crate::usage;

const STOP_REASONS: &[&str] =
    &["finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason"];

/// A message, with what the export shows of the model call that wrote it.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub message: Message,
    pub call: LlmCall,
    /// Partial if something in it could not be read.
    pub coverage: Coverage,
    pub stop_reason: Option<String>,
    pub error: Option<String>,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Form {
    /// With its id, which may be empty. The pieces of one reply may share it.
    Message(String),
    /// One of several that make up a reply, as in OpenAI's Responses API.
    Item,
    /// It counts as the agent's, since it may be.
    Unknown,
}

/// The coverage of a recording that has `what` in it.
pub(crate) fn unread(what: &str, name: &str) -> Coverage {
    Coverage::unread(&format!(
        "the recording has {what} {:?}, which runlines cannot read; convert it to a kind that \
        runlines imports, or remove it if it says nothing of the agent",
        excerpt(name, 60)
    ))
}

impl From<Message> for Step {
    fn from(message: Message) -> Self {
        Self {
            message,
            call: LlmCall::default(),
            coverage: Coverage::COMPLETE,
            stop_reason: None,
            error: None,
            form: Form::Message(String::new()),
        }
    }
}

impl Step {
    pub(crate) fn empty() -> Self {
        Message::new(Role::Assistant, Vec::new()).into()
    }

    pub(crate) fn unknown(value: &Value) -> Self {
        let coverage = match (value["role"].as_str(), value["type"].as_str()) {
            (Some(role), _) => unread("a message with the role", role),
            (_, Some(kind)) => unread("an item of the type", kind),
            // The reason is stored, so it quotes nothing that was said.
            _ => unread(
                "an entry with the fields",
                &Vec::from_iter(fields(value).map(|(key, _)| &**key)).join(", "),
            ),
        };
        Self { coverage, form: Form::Unknown, ..Self::empty() }
    }

    pub(crate) fn is_known(&self) -> bool {
        self.form != Form::Unknown
    }

    pub(crate) fn is_agents(&self) -> bool {
        self.message.role == Role::Assistant
    }

    /// Whether a person speaks here. Anthropic and Gemini send tool results in the user's name too.
    pub(crate) fn is_users_turn(&self) -> bool {
        self.message.role == Role::User && self.results().next().is_none()
    }

    /// Those of hosted tools too.
    pub(crate) fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.message.parts.iter().filter(|_| self.is_agents()).filter_map(|part| match part {
            Part::ToolCall(call) => Some(call),
            Part::HostedCall(hosted) => Some(&hosted.call),
            _ => None,
        })
    }

    pub(crate) fn results(&self) -> impl Iterator<Item = &ToolResult> {
        self.message.parts.iter().filter_map(|part| match part {
            Part::ToolResult(result) => Some(result),
            Part::HostedCall(hosted) => hosted.result.as_ref(),
            _ => None,
        })
    }

    /// The agent's text beside a tool call, and its text after the last call had returned.
    pub(crate) fn words(&self) -> [Option<String>; 2] {
        let parts = if self.is_agents() { &self.message.parts[..] } else { &[] };
        let is_call = |part: &Part| matches!(part, Part::ToolCall(_) | Part::HostedCall(_));
        let is_result = |part: &Part| matches!(part, Part::ToolResult(_));
        let end = match parts.iter().rposition(is_call) {
            None => 0,
            Some(last) if matches!(parts[last], Part::HostedCall(_)) => last,
            Some(last) => {
                parts[last..].iter().position(is_result).map_or(parts.len(), |n| last + n)
            }
        };
        <[_; 2]>::from(parts.split_at(end)).map(|parts| {
            let texts = parts.iter().filter_map(|part| match part {
                Part::Text(text) if !text.trim().is_empty() => Some(text.as_str()),
                _ => None,
            });
            Some(texts.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
        })
    }

    /// Whether the model stopped in order to call a tool.
    pub(crate) fn asks_for_tools(&self) -> bool {
        let reason = self.stop_reason.as_deref().unwrap_or_default().to_ascii_lowercase();
        reason.starts_with("tool") || reason == "function_call"
    }

    /// Why it is no whole reply.
    pub(crate) fn fault(&self) -> Option<String> {
        let failed =
            self.error.as_ref().map(|error| format!("the reply ended in an error: {error}"));
        failed.or_else(|| unfinished(self.stop_reason.as_deref()?))
    }

    /// Takes how the model stopped and what it used from the message, or from what is around it.
    pub(crate) fn note_ending(&mut self, holder: &Value) {
        let details = ["response_metadata", "generation_info", "extra"].map(|key| &holder[key]);
        let holders = || [holder].into_iter().chain(details);
        let stated = holders().map(|holder| first(holder, STOP_REASONS));
        let others = holders().flat_map(|holder| {
            let status = &holder["status"];

            [&holder["incomplete_details"]["reason"], status.get("type").unwrap_or(status)]
        });
        let blocked = first(holder, &["promptFeedback", "prompt_feedback"]);
        let is_blocked = !first(blocked, &["blockReason", "block_reason"]).is_null();
        let mut reasons: Vec<_> = self.stop_reason.take().into_iter().collect();
        reasons.extend(stated.filter_map(some_text));
        reasons.extend(others.filter_map(some_text).filter(|reason| unfinished(reason).is_some()));
        reasons.extend(is_blocked.then(|| "content_filter".to_owned()));
        let worst = reasons.iter().find(|reason| unfinished(reason).is_some());
        self.stop_reason = worst.or(reasons.first()).cloned();
        self.error = self.error.take().or_else(|| error_in(holder));
        usage::join(&mut self.call, &usage::stated(holder));
    }

    /// Adds a later piece of the same reply.
    fn append(&mut self, piece: Self) {
        self.message.parts.extend(piece.message.parts);
        self.coverage.and(&piece.coverage);
        usage::join(&mut self.call, &piece.call);
        self.stop_reason = piece.stop_reason.or(self.stop_reason.take());
        self.error = piece.error.or(self.error.take());
        if piece.form != Form::Unknown {
            self.form = piece.form;
        }
    }
}

pub(crate) fn error_in(holder: &Value) -> Option<String> {
    let error =
        first(holder, &["error", "error_message", "errorMessage", "error_code", "errorCode"]);
    let is_set = *error == true || has_text(error);
    some_text(error.get("message").unwrap_or(error)).filter(|_| is_set)
}

/// One step for each model call, though an export may list a reply piece by piece.
pub(crate) fn whole_replies(pieces: Vec<Step>) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for piece in pieces {
        let continues = |last: &&mut Step| match (&last.form, &piece.form) {
            _ if !last.is_agents() || !piece.is_agents() => false,
            (Form::Message(id), Form::Message(next)) => !id.is_empty() && id == next,
            (one, next) => *one == Form::Item || *next == Form::Item,
        };
        match steps.last_mut().filter(continues) {
            Some(last) => last.append(piece),
            None => steps.push(piece),
        }
    }
    steps
}
