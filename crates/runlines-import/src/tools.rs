//! Tool calls with their results, as spans.

use std::collections::{HashMap, VecDeque};

use runlines_core::trace::{Span, SpanKind, ToolUse};
use runlines_core::{ToolCall, ToolResult};

/// Results that wait for their calls. Ids may repeat or be missing, so each is handed out once.
#[derive(Default)]
pub(crate) struct Results<'a>(HashMap<&'a str, VecDeque<&'a ToolResult>>);

impl<'a> Results<'a> {
    pub(crate) fn of(results: impl IntoIterator<Item = &'a ToolResult>) -> Self {
        let mut waiting = Self::default();
        for result in results {
            let key = if result.call_id.is_empty() { &result.name } else { &result.call_id };
            waiting.0.entry(key).or_default().push_back(result);
        }
        waiting
    }

    pub(crate) fn pair(&mut self, call: &ToolCall) -> ToolUse {
        let mut keys = [call.id.as_str(), &call.name, ""].into_iter();
        ToolUse::of(call, keys.find_map(|key| self.0.get_mut(key)?.pop_front()))
    }
}

pub(crate) fn tool_span(call: ToolUse) -> Span {
    Span {
        kind: SpanKind::ToolCall,
        name: call.tool_name.clone(),
        input_data: call.arguments.clone(),
        output_data: call.result.clone(),
        duration_ms: call.duration_ms,
        tool_calls: vec![call],
        ..Span::default()
    }
}

/// Where handoffs are not recorded as such, agent frameworks show them as `transfer_to_…` tools.
pub(crate) fn with_handoffs(spans: Vec<Span>) -> Vec<Span> {
    if spans.iter().any(|span| span.kind == SpanKind::Handoff) {
        return spans;
    }
    let followed_by_handoff = |span: Span| {
        let handoff = span.tool_calls.first().and_then(handoff);
        std::iter::once(span).chain(handoff)
    };
    spans.into_iter().flat_map(followed_by_handoff).collect()
}

fn handoff(call: &ToolUse) -> Option<Span> {
    let named = call.tool_name.strip_prefix("transfer_to_").filter(|_| call.error.is_none())?;
    Some(Span {
        kind: SpanKind::Handoff,
        name: call.tool_name.clone(),
        to_agent: Some(call.arguments["agent_name"].as_str().unwrap_or(named).to_owned()),
        ..Span::default()
    })
}
