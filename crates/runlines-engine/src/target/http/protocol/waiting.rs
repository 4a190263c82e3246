//! Calls and pauses, which may last from one turn to the next.

use runlines_core::text::text_of;
use runlines_core::trace::{Span, ToolUse, Trace};
use serde_json::Value;

/// The agent waits for the user.
#[derive(Clone, Default)]
pub(super) struct Pause {
    /// What the protocol calls it.
    pub(super) id: String,
    /// The id of the call that needs approval. `None` if the agent asks for input.
    pub(super) approves: Option<String>,
    pub(super) question: Value,
    /// A JSON Schema of the answer.
    pub(super) schema: Value,
    /// The tool whose result the answer is sent as.
    pub(super) answers_tool: Option<String>,
}

impl Pause {
    pub(super) fn is_approval(&self) -> bool {
        self.approves.is_some()
    }
}

#[derive(Clone, Default)]
pub(super) struct Call {
    pub(super) id: String,
    pub(super) name: String,
    /// Text if it came as text.
    pub(super) arguments: Value,
    pub(super) outcome: Option<Result<Value, String>>,
    /// The message with which the user refused it.
    pub(super) refusal: Option<String>,
}

impl Call {
    pub(super) fn parsed_arguments(&self) -> Value {
        let parsed = self.arguments.as_str().and_then(|text| text.parse().ok());
        parsed.unwrap_or_else(|| self.arguments.clone())
    }

    pub(super) fn tool_use(&self) -> ToolUse {
        ToolUse {
            tool_name: self.name.clone(),
            arguments: self.parsed_arguments(),
            result: self.outcome.clone().and_then(Result::ok).unwrap_or_default(),
            error: self.outcome.clone().and_then(Result::err),
            duration_ms: None,
        }
    }

    /// Frameworks give a refused call a result that says so. Any other result means that it ran.
    pub(super) fn was_stopped(&self) -> bool {
        const NOTICES: [&str; 4] =
            ["call was denied", "call is rejected", "rejected the tool call", "execution denied"];
        self.refusal.as_ref().is_some_and(|refusal| match &self.outcome {
            None | Some(Err(_)) => true,
            Some(Ok(result)) => {
                let result = text_of(result);
                result == *refusal || NOTICES.iter().any(|notice| result.contains(notice))
            }
        })
    }
}

/// What a paused turn leaves to the next. A call is listed in the turn in which it ends.
#[derive(Default)]
pub(super) struct Waiting {
    pub(super) pauses: Vec<Pause>,
    pub(super) calls: Vec<Call>,
}

impl Waiting {
    /// When the conversation ends in a pause: the calls that may have begun.
    pub(super) fn into_unfinished_calls(self) -> Option<Trace> {
        let begun = self.calls.iter().filter(|call| !needs_approval(&self.pauses, call));
        let tool_calls: Vec<_> = begun.map(Call::tool_use).collect();
        (!tool_calls.is_empty())
            .then(|| Trace::observed(vec![Span { tool_calls, ..Span::default() }]))
    }
}

pub(super) fn needs_approval(pauses: &[Pause], call: &Call) -> bool {
    pauses.iter().any(|pause| pause.approves.as_ref() == Some(&call.id))
}
