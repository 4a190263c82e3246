//! Tool calls with their results, as spans.

use std::collections::{HashMap, HashSet, VecDeque};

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

    pub(crate) fn take(&mut self, call: &ToolCall) -> Option<&'a ToolResult> {
        let mut keys = [call.id.as_str(), &call.name, ""].into_iter();
        keys.find_map(|key| self.0.get_mut(key)?.pop_front())
    }

    pub(crate) fn pair(&mut self, call: &ToolCall) -> ToolUse {
        ToolUse::of(call, self.take(call))
    }
}

/// The calls that are known so far. Several sources may show one call, with an id or without.
#[derive(Default)]
pub(crate) struct Listed {
    by_name: HashMap<String, Namesakes>,
}

#[derive(Default)]
struct Namesakes {
    count: usize,
    ids: HashSet<String>,
    arguments: HashSet<String>,
    lacks_an_id: bool,
}

impl Listed {
    pub(crate) fn add(&mut self, call: &ToolCall) {
        let known = self.by_name.entry(call.name.clone()).or_default();
        known.count += 1;
        known.lacks_an_id |= call.id.is_empty();
        known.ids.insert(call.id.clone());
        known.arguments.insert(plain_arguments(call));
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// Adds the calls that only `source` shows, and gives them with their places in it.
    pub(crate) fn join<'a>(
        &mut self,
        source: impl IntoIterator<Item = &'a ToolCall>,
    ) -> Vec<(usize, &'a ToolCall)> {
        let (mut counts, mut added) = (HashMap::<&str, usize>::new(), Vec::new());
        for (place, call) in source.into_iter().enumerate() {
            let count = counts.entry(&call.name).or_default();
            *count += 1;
            let is_new = self.by_name.get(&call.name).is_none_or(|known| {
                let has_own_id = !call.id.is_empty() && !known.ids.contains(&call.id);
                let differs = || !known.arguments.contains(&plain_arguments(call));
                *count > known.count || (has_own_id && !known.lacks_an_id && differs())
            });
            if is_new {
                self.add(call);
                added.push((place, call));
            }
        }
        added
    }
}

fn plain_arguments(call: &ToolCall) -> String {
    call.parsed_arguments().map_or_else(|_| call.arguments.clone(), |parsed| parsed.to_string())
}

/// Finds results whose call the recording left out.
#[derive(Default)]
pub(crate) struct Unanswered {
    ids: HashSet<String>,
    count: usize,
}

impl Unanswered {
    pub(crate) fn of(count: usize) -> Self {
        Self { count, ..Self::default() }
    }

    pub(crate) fn add(&mut self, call: &ToolCall) {
        self.ids.extend((!call.id.is_empty()).then(|| call.id.clone()));
        self.count += 1;
    }

    /// The call that `result` proves, if none was seen. Its name may be empty.
    pub(crate) fn missing_call(&mut self, result: &ToolResult) -> Option<ToolUse> {
        let is_missing = self.count == 0 && !self.ids.contains(&result.call_id);
        self.count = self.count.saturating_sub(1);
        let call =
            || ToolCall { id: String::new(), name: result.name.clone(), arguments: "null".into() };
        is_missing.then(|| ToolUse::of(&call(), Some(result)))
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
