//! One trace from what a framework told and what passed the proxy. Each sees calls that the other
//! does not: a tool that a graph runs unasked, and one that a model asks a bare client for.

use std::time::Duration;

use runlines_agent::python::Watched;
use runlines_core::trace::{ToolUse, Trace};

use super::said::Account;
use crate::event::Event;

pub(super) fn said(watched: Watched, captured: Option<Trace>, took: Duration) -> Event {
    let Watched { text: answer, spans, mut work, saw_tools, has_gaps } = watched;
    let was_captured = captured.is_some();
    let is_whole = !has_gaps && captured.as_ref().map_or(saw_tools, |seen| seen.tools_observed());
    for seen in captured.into_iter().flat_map(|seen| seen.spans) {
        work.tool_calls = merged(work.tool_calls, seen.tool_calls);
        // Only the proxy's have prices, but a client with its own address goes around it.
        if seen.llm_calls.len() >= work.llm_calls.len() {
            work.llm_calls = seen.llm_calls;
        }
    }
    let saw_models = !work.llm_calls.is_empty();
    let spans = [work].into_iter().chain(spans).collect();
    let trace = match is_whole && saw_models {
        true => Trace::observed(spans),
        false if is_whole => {
            Trace { spans, coverage: runlines_core::Coverage::COMPLETE, ..Trace::words_only() }
        }
        false => Trace { spans, ..Trace::words_only() },
    };
    // What passed the proxy is already in the run's spend.
    match was_captured {
        true => Account { answer, trace: None }.said(Some(trace), took),
        false => Account { answer, trace: Some(trace) }.said(None, took),
    }
}

/// Every call of either list once. One that only the proxy saw follows the call before it.
fn merged(told: Vec<ToolUse>, captured: Vec<ToolUse>) -> Vec<ToolUse> {
    let mut calls: Vec<_> = told.into_iter().map(|call| (call, false)).collect();
    let mut next = 0;
    for seen in captured {
        let fits = |(call, taken): &(ToolUse, bool)| !taken && call.tool_name == seen.tool_name;
        let same = calls.iter().position(|call| fits(call) && call.0.arguments == seen.arguments);
        let place = same.or_else(|| calls.iter().position(fits));
        match place.and_then(|place| calls.get_mut(place)) {
            Some((call, taken)) => {
                (call.arguments, *taken) = (seen.arguments, true);
                if call.error.is_none() && (!seen.result.is_null() || seen.error.is_some()) {
                    (call.result, call.error) = (seen.result, seen.error);
                }
            }
            None => calls.insert(next, (seen, true)),
        }
        next = next.max(place.unwrap_or(next) + 1);
    }
    calls.into_iter().map(|(call, _)| call).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_call_is_kept_once_and_in_order() {
        let calls = |names: &str| {
            let call = |name: char| ToolUse { tool_name: name.into(), ..ToolUse::default() };
            names.chars().map(call).collect()
        };
        let cases =
            [("", "ab", "ab"), ("b", "ab", "ab"), ("axb", "aab", "aaxb"), ("ba", "abc", "bac")];
        for (told, captured, all) in cases {
            assert_eq!(merged(calls(told), calls(captured)), calls(all), "{told} and {captured}");
        }
    }
}
