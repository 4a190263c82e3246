//! Two sources' spans of one turn as one list. What either saw, happened, and happened once.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;
use std::mem::take;

use runlines_core::trace::{LlmCall, Span, SpanKind, ToolUse};

/// Adds to `spans` what only `other` has.
pub(crate) fn join_spans(spans: &mut Vec<Span>, mut other: Vec<Span>) {
    if spans.is_empty() {
        *spans = other;
        return;
    }
    join_tool_calls(spans, other.iter_mut().flat_map(|span| take(&mut span.tool_calls)).collect());
    join_model_calls(spans, other.iter_mut().flat_map(|span| take(&mut span.llm_calls)).collect());
    let identity = |span: &Span| (span.kind as u8, span.name.clone(), span.to_agent.clone());
    let known: HashSet<_> = spans.iter().map(identity).collect();
    let is_new = |span: &Span| {
        (!span.name.is_empty() || span.kind == SpanKind::Handoff)
            && !known.contains(&identity(span))
    };
    spans.extend(other.into_iter().filter(is_new));
}

/// A call that only the other source saw follows the call that it saw before it.
fn join_tool_calls(spans: &mut [Span], other: Vec<ToolUse>) {
    let ours: Vec<&ToolUse> = spans.iter().flat_map(|span| &span.tool_calls).collect();
    let mut places = vec![None; other.len()];
    pair(&ours, &other, &mut places, |call| (call.tool_name.clone(), call.arguments.to_string()));
    // One source may show arguments with their defaults filled in, or not at all.
    pair(&ours, &other, &mut places, |call| call.tool_name.clone());

    let mut twins = HashMap::new();
    let mut after = vec![Vec::new(); ours.len() + 1];
    let mut next = 0;
    for (call, place) in other.into_iter().zip(places) {
        match place {
            Some(place) => {
                next = next.max(place + 1);
                twins.insert(place, call);
            }
            None => after[next].push(call),
        }
    }
    let (mut after, mut place) = (after.into_iter(), 0);
    let mut first = after.next().unwrap_or_default();
    let start = spans.iter().position(|span| !span.tool_calls.is_empty()).unwrap_or(0);
    for span in &mut spans[start..] {
        let own = std::mem::replace(&mut span.tool_calls, take(&mut first));
        for mut call in own {
            twins.remove(&place).into_iter().for_each(|twin| fill_in(&mut call, twin));
            span.tool_calls.push(call);
            span.tool_calls.extend(after.next().unwrap_or_default());
            place += 1;
        }
    }
}

/// Gives each unpaired call of `other` the first unpaired call of `ours` with the same key.
fn pair<K: Eq + Hash>(
    ours: &[&ToolUse],
    other: &[ToolUse],
    places: &mut [Option<usize>],
    key: impl Fn(&ToolUse) -> K,
) {
    let taken: HashSet<usize> = places.iter().flatten().copied().collect();
    let mut free = HashMap::<K, VecDeque<usize>>::new();
    for (place, call) in ours.iter().enumerate().filter(|(place, _)| !taken.contains(place)) {
        free.entry(key(call)).or_default().push_back(place);
    }
    for (call, place) in other.iter().zip(places).filter(|(_, place)| place.is_none()) {
        *place = free.get_mut(&key(call)).and_then(VecDeque::pop_front);
    }
}

fn fill_in(call: &mut ToolUse, twin: ToolUse) {
    if call.arguments.is_null() {
        call.arguments = twin.arguments;
    }
    if call.error.is_none() && (call.result.is_null() || twin.error.is_some()) {
        (call.result, call.error) = (twin.result, twin.error);
    }
}

/// Model calls cannot be told apart, so the longer list stands, or the one with prices.
fn join_model_calls(spans: &mut [Span], other: Vec<LlmCall>) {
    let count: usize = spans.iter().map(|span| span.llm_calls.len()).sum();
    if other.len() > count {
        spans.iter_mut().for_each(|span| span.llm_calls.clear());
        spans[0].llm_calls = other;
    } else if other.len() == count {
        let ours = spans.iter_mut().flat_map(|span| &mut span.llm_calls);
        ours.zip(other).filter(|(our, _)| our.cost_usd.is_none()).for_each(|(our, new)| *our = new);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A word is a span, and a letter a call. Its case is its argument.
    fn spans(words: &str) -> Vec<Span> {
        let call = |letter: char| ToolUse {
            tool_name: letter.to_ascii_lowercase().into(),
            arguments: letter.is_uppercase().into(),
            ..ToolUse::default()
        };
        let span =
            |word: &str| Span { tool_calls: word.chars().map(call).collect(), ..Span::default() };
        words.split(' ').map(span).collect()
    }

    #[test]
    fn each_call_is_kept_once_and_in_order() {
        for (ours, other, all) in [
            ("", "ab", "ab"),
            ("b", "ab", "ab"),
            ("axb", "aab", "aaxb"),
            ("ba", "abc", "bac"),
            ("a", "Aa", "Aa"),
            ("a", "A", "a"),
            (" a b", "xa yb z", " xay bz"),
        ] {
            let mut joined = spans(ours);
            join_spans(&mut joined, spans(other));
            assert_eq!(joined, spans(all), "{ours} and {other}");
        }
    }
}
