use runlines_core::{Message, Part, Role, ToolCall, ToolResult};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A message as a hook sees it: text and tool calls, in PyHarness's shape.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct FlatMessage {
    role: Role,
    content: String,
    name: Option<String>,
    tool_calls: Vec<FlatCall>,
    tool_call_id: Option<String>,
    /// The index of the message that the hook made it from.
    #[serde(rename = "_origin", skip_serializing)]
    origin: Option<usize>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct FlatCall {
    id: String,
    tool_name: String,
    pub(super) arguments: Map<String, Value>,
}

impl FlatCall {
    pub(crate) fn of(call: &ToolCall) -> Self {
        let arguments = serde_json::from_str(&call.arguments).unwrap_or_default();
        Self { id: call.id.clone(), tool_name: call.name.clone(), arguments }
    }

    fn into_part(self) -> Part {
        let arguments = Value::Object(self.arguments).to_string();
        Part::ToolCall(ToolCall { id: self.id, name: self.tool_name, arguments })
    }
}

impl FlatMessage {
    pub fn of(message: &Message) -> Self {
        let result = message.tool_results().next();
        Self {
            role: message.role,
            content: result.map_or_else(|| message.text().into(), |result| result.content.clone()),
            name: result.map(|result| result.name.clone()),
            tool_calls: message.tool_calls().map(FlatCall::of).collect(),
            tool_call_id: result.map(|result| result.call_id.clone()),
            origin: None,
        }
    }

    /// What the hook could not see of `origin` is kept.
    fn into_message(self, origin: Option<&Message>) -> Message {
        let seen = origin.map(Self::of);
        let same_calls = seen.as_ref().is_some_and(|seen| seen.tool_calls == self.tool_calls);
        if let Some(origin) = origin.filter(|_| seen.as_ref() == Some(&self)) {
            return origin.clone();
        }
        if self.role == Role::Tool {
            return Message::tool(ToolResult {
                call_id: self.tool_call_id.unwrap_or_default(),
                name: self.name.unwrap_or_default(),
                content: self.content,
                is_error: origin.into_iter().flat_map(Message::tool_results).any(|r| r.is_error),
            });
        }
        let echo = origin.filter(|_| same_calls && !self.tool_calls.is_empty());
        let unseen =
            |part: &&Part| matches!(part, Part::Reasoning(_) | Part::Image(_) | Part::Audio(_));
        let mut parts: Vec<_> =
            origin.iter().flat_map(|m| &m.parts).filter(unseen).cloned().collect();
        parts.extend((!self.content.is_empty()).then_some(Part::Text(self.content)));
        parts.extend(self.tool_calls.into_iter().map(FlatCall::into_part));
        Message { role: self.role, parts, echo: echo.and_then(|origin| origin.echo.clone()) }
    }
}

/// The messages that a hook made of `given`.
pub(crate) fn rebuilt(returned: Vec<FlatMessage>, given: &[Message]) -> Vec<Message> {
    let rebuild = |mut flat: FlatMessage| {
        let origin = flat.origin.take().and_then(|index| given.get(index));
        flat.into_message(origin)
    };
    returned.into_iter().map(rebuild).collect()
}
