//! One turn as a protocol's events show it: words, calls with their results, pauses and usage.

use std::collections::BTreeMap;

use runlines_core::text::excerpt;
use runlines_core::trace::{LlmCall, Span, SpanKind, Trace};
use runlines_core::{Completeness, Coverage, Usage};
use serde_json::Value;

use super::waiting::{Call, Pause, Waiting, needs_approval};
use crate::target::http::stream_event::StreamEvent;
use crate::target::pause::{approval_request, input_request};
use crate::target::target_reply::TargetReply;

pub(super) struct Reading {
    /// Each with its id.
    texts: Vec<(String, String)>,
    /// How many of `texts` came before the last call.
    beside_calls: usize,
    pub(super) calls: Vec<Call>,
    pub(super) pauses: Vec<Pause>,
    pub(super) other_text: Vec<String>,
    /// By event and path, since such text may come in pieces.
    custom_text: BTreeMap<String, String>,
    pub(super) coverage: Coverage,
    model_calls: Vec<LlmCall>,
    /// Set if each of `model_calls` is a sum: to the number of calls, if that is known.
    pub(super) summed_calls: Option<Option<u64>>,
    handoffs: Vec<Span>,
    error: Option<String>,
}

impl Reading {
    /// `refusal` is the user's message, if it says no.
    pub(super) fn after(waiting: &Waiting, refusal: Option<&str>) -> Self {
        let resumed = |call: &Call| {
            let refusal = refusal.filter(|_| needs_approval(&waiting.pauses, call));
            Call { refusal: refusal.map(str::to_owned), outcome: None, ..call.clone() }
        };
        Self {
            texts: Vec::new(),
            beside_calls: 0,
            calls: waiting.calls.iter().map(resumed).collect(),
            pauses: Vec::new(),
            other_text: Vec::new(),
            custom_text: BTreeMap::new(),
            coverage: Coverage::COMPLETE,
            model_calls: Vec::new(),
            summed_calls: None,
            handoffs: Vec::new(),
            error: None,
        }
    }

    /// Adds a piece to the text with this id. After a call it begins a new text, unless the call
    /// may have come in the middle of a word.
    pub(super) fn say(&mut self, id: &str, piece: &str) {
        let goes_on = |(place, (known, text)): &(usize, &mut (String, String))| {
            known == id && (*place >= self.beside_calls || text.ends_with(char::is_alphanumeric))
        };
        match self.texts.iter_mut().enumerate().rfind(goes_on) {
            Some((_, (_, text))) => text.push_str(piece),
            None if piece.is_empty() => {}
            None => self.texts.push((id.to_owned(), piece.to_owned())),
        }
    }

    /// Its id may now be used for another text.
    pub(super) fn end_text(&mut self, id: &str) {
        self.texts.iter_mut().filter(|(known, _)| known == id).for_each(|(id, _)| id.push('\n'));
    }

    pub(super) fn has_said(&self, words: &str) -> bool {
        self.texts.iter().any(|(_, text)| text.contains(words))
    }

    /// The call with this id and name that has no result yet, or else a new one.
    pub(super) fn call(&mut self, id: &str, name: &str) -> &mut Call {
        self.beside_calls = self.texts.len();
        let is_same = |call: &Call| call.id == id && call.name == name && call.outcome.is_none();
        let place = self.calls.iter().position(is_same).filter(|_| !id.is_empty());
        let place = place.unwrap_or_else(|| {
            self.calls.push(Call { id: id.into(), name: name.into(), ..Call::default() });
            self.calls.len() - 1
        });
        &mut self.calls[place]
    }

    pub(super) fn open_call(&mut self, id: &str) -> Option<&mut Call> {
        self.calls.iter_mut().find(|call| call.id == id && call.outcome.is_none())
    }

    pub(super) fn has_ended(&self, call_id: &str) -> bool {
        self.calls.iter().any(|call| call.id == call_id && call.outcome.is_some())
    }

    /// `name` is empty if the result does not have it.
    pub(super) fn result(&mut self, id: &str, name: &str, outcome: Result<Value, String>) {
        if let Some(call) = self.open_call(id) {
            call.outcome = Some(outcome);
        } else if !self.has_ended(id) {
            self.call(id, name).outcome = Some(outcome);
        }
    }

    /// The server says that the call was not allowed to run.
    pub(super) fn deny(&mut self, id: &str) {
        self.calls.retain(|call| call.id != id || call.outcome.is_some());
    }

    /// The calls without a result that are `left_to_client` ask the user for one.
    pub(super) fn ask_for_results(&mut self, left_to_client: impl Fn(&Call) -> bool) {
        let open =
            self.calls.iter().filter(|call| call.outcome.is_none() && call.refusal.is_none());
        for call in open.filter(|call| left_to_client(call)) {
            if !needs_approval(&self.pauses, call) {
                self.pauses.push(Pause {
                    id: call.id.clone(),
                    question: serde_json::json!({&call.name: call.parsed_arguments()}),
                    answers_tool: Some(call.name.clone()),
                    ..Pause::default()
                });
            }
        }
    }

    pub(super) fn hand_off(&mut self, from: &str, to: &str) {
        let (from_agent, to_agent) = (Some(from.to_owned()), Some(to.to_owned()));
        let span = Span { kind: SpanKind::Handoff, name: to.into(), ..Span::default() };
        self.handoffs.push(Span { from_agent, to_agent, ..span });
    }

    /// `usage` is `None` for a model call whose tokens are not given.
    pub(super) fn model_call(&mut self, model: &str, usage: Option<Usage>) {
        if usage.is_none() {
            self.lacks_usage("a model's reply has no token counts");
        }
        self.model_calls.push(LlmCall {
            model: model.to_owned(),
            tokens_in: usage.map(|usage| usage.input),
            tokens_out: usage.map(|usage| usage.output),
            cost_usd: usage.and_then(|usage| runlines_llm::price_of(model, usage)),
            duration_ms: None,
        });
    }

    pub(super) fn lacks_usage(&mut self, why: &str) {
        self.coverage.usage.and(&Completeness::partial(why));
    }

    /// `what` is such as "the event", and `kind` is its name.
    pub(super) fn unknown(&mut self, what: &str, kind: &str) {
        let why = format!("runlines does not know {what} `{}`", excerpt(kind, 60));
        self.coverage.and(&Coverage::unread(&why));
    }

    /// An event of the application's own design, which its page may show.
    pub(super) fn custom(&mut self, name: &str, data: &Value) {
        let event = StreamEvent::new(Some(name), data.to_string());
        let texts = event.texts();
        if event.speaks_of_call(&texts) {
            self.unknown("the event", name);
        }
        let shown = texts.iter().filter(|(path, _)| event.could_show(path));
        for (path, text) in shown {
            *self.custom_text.entry(format!("{name} {path}")).or_default() += text;
        }
    }

    /// The first error stands.
    pub(super) fn fail(&mut self, why: impl Into<String>) {
        self.error.get_or_insert_with(|| why.into());
    }

    pub(super) fn finish(mut self) -> (TargetReply, Waiting) {
        self.calls.retain(|call| !call.was_stopped());
        let mut requests = Vec::new();
        for pause in self.pauses.clone() {
            match &pause.question {
                Value::String(words) if !self.has_said(words) => self.say(&pause.id, words),
                Value::String(_) | Value::Null => {}
                _ if pause.answers_tool.is_some() => {}
                data => self.other_text.push(data.to_string()),
            }
            let call = self.calls.iter().rfind(|call| pause.approves.as_ref() == Some(&call.id));
            requests.push(match call {
                Some(call) => approval_request(&call.name, call.parsed_arguments()),
                None if pause.is_approval() => approval_request("a_tool", Value::Null),
                None => input_request(pause.question, pause.schema),
            });
        }
        let is_paused = !self.pauses.is_empty() && self.error.is_none();
        let (calls, ended): (Vec<_>, Vec<_>) = self.calls.into_iter().partition(|call| {
            // ADK gives a call an error as its result for as long as it waits.
            let is_stopped =
                needs_approval(&self.pauses, call) && !matches!(call.outcome, Some(Ok(_)));
            is_stopped || is_paused && call.outcome.is_none()
        });
        let tool_calls = ended.iter().map(Call::tool_use).chain(requests).collect();
        let span = Span { tool_calls, llm_calls: self.model_calls, ..Span::default() };
        let mut trace =
            Trace::new([span].into_iter().chain(self.handoffs).collect(), self.coverage);
        if let Some(count) = self.summed_calls.filter(|_| trace.total_llm_calls.is_some()) {
            trace.total_llm_calls = count;
        }
        let mut beside_calls: Vec<_> = self.texts.into_iter().map(|(_, text)| text).collect();
        let is_new = |other: &String| !beside_calls.iter().any(|text| text.contains(other));
        trace.other_text = self
            .other_text
            .into_iter()
            .chain(self.custom_text.into_values())
            .filter(is_new)
            .collect();
        trace.other_text.retain(|text| !text.trim().is_empty());
        trace.other_text.dedup();
        trace.target_error = self.error;
        let answer = beside_calls.split_off(self.beside_calls).join("\n");
        (TargetReply { beside_calls, answer, trace }, Waiting { pauses: self.pauses, calls })
    }
}

/// The tokens that `counts` has at the paths for input, output, and input read from a cache.
pub(super) fn usage_in(counts: &Value, [input, output, cached]: [&str; 3]) -> Option<Usage> {
    let at = |pointer: &str| counts.pointer(pointer)?.as_u64();
    let cache_read = at(cached).unwrap_or(0);
    Some(Usage {
        input: at(input)?,
        output: at(output).unwrap_or(0),
        cache_read,
        ..Usage::default()
    })
}
