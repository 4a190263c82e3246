//! The event stream of an `http` target. The suite names where the words and the calls are, so
//! anything else in the stream is either plain bookkeeping or unread.

use std::collections::{BTreeMap, HashSet};

use runlines_core::Completeness;
use runlines_core::suite::HttpTarget;
use runlines_core::text::excerpt;
use serde_json::Value;

use super::stream_event::{ENDS, REASONING, StreamEvent, words_of};
use super::streamed_calls::{StreamedCalls, id_of};
use crate::target::reply_json::{each_of, tool_use};
use crate::target::target_reply::TargetReply;

pub(super) const NO_PATH: &str = "`target.http.tool_calls` does not say where its reply has them";

/// An event that opens a reply in a known format, and the one that must close it.
const BRACKETS: [(&str, &str); 3] = [
    ("message_start", "message_stop"),
    ("response.created", "response.completed"),
    ("RUN_STARTED", "RUN_FINISHED"),
];

pub(super) fn reply_from_stream(target: &HttpTarget, events: &[StreamEvent]) -> TargetReply {
    let mut streamed = StreamedCalls::default();
    events.iter().for_each(|event| streamed.add(event, target));
    let StreamedCalls(calls) = streamed;
    let are_messages = target.end_of_turn.as_ref().is_some_and(|end| end.event.is_none());
    // By these, other events show that they tell of a call that is known.
    let mut known: HashSet<String> = calls.iter().map(|call| tool_use(call).tool_name).collect();
    known.extend(calls.iter().filter_map(|call| id_of(call)?.as_str().map(str::to_owned)));

    let (mut answer, mut unread) = (None::<String>, None);
    let mut other_text = BTreeMap::<String, String>::new();
    for event in events.iter().filter(|event| !event.is(REASONING)) {
        if let Some(piece) = event.piece(target) {
            let answer = answer.get_or_insert_default();
            // A closing event may repeat the whole answer.
            let fresh = piece.strip_prefix(answer.as_str()).filter(|_| event.is(ENDS));
            // Over a WebSocket, a reply may be several whole messages.
            if are_messages
                && answer.ends_with(['.', '!', '?'])
                && piece.starts_with(char::is_uppercase)
            {
                answer.push('\n');
            }
            answer.push_str(fresh.unwrap_or(&piece));
        }
        let texts = event.unread_texts(target);
        if event.could_be_call(target, &texts)
            && event.calls(target).is_empty()
            && !mentions(&event.document, &known)
        {
            unread.get_or_insert(event);
        }
        for (path, text) in texts {
            if event.could_show(&path) {
                *other_text.entry(format!("{:?} {path}", event.kind)).or_default() += text;
            }
        }
    }

    let last = excerpt(
        events.iter().rfind(|event| !event.data.is_empty()).map_or("", |event| &event.data),
        200,
    );
    let missing = target.reply.as_ref().filter(|_| answer.is_none() && calls.is_empty());
    let mut account = TargetReply::of_text(answer.unwrap_or_default());
    account.add_calls(calls.iter());
    account.trace.other_text =
        other_text.into_values().filter(|text| !account.answer.contains(text)).collect();
    account.trace.coverage.tool_calls = match (&target.tool_calls, unread) {
        (None, _) => Completeness::partial(NO_PATH),
        (Some(_), None) => Completeness::Complete,
        (Some(path), Some(event)) => Completeness::Unread(format!(
            "its stream has an event that could be a call and has nothing at `{path}`: {}",
            excerpt(&event.data, 120)
        )),
    };
    account
        .with_error(events.iter().find_map(|event| event.failure(target)))
        .with_error(
            stops_early(events)
                .then(|| format!("its stream stopped before the reply's end: {last}")),
        )
        .with_error(missing.map(|path| format!("its reply has nothing at `{path}`: {last}")))
}

/// Whether the stream ends within an event, or without the end that its format promises.
fn stops_early(events: &[StreamEvent]) -> bool {
    let Some(last) = events.last() else { return false };
    let has = |kind: &str| events.iter().any(|event| event.document["type"] == kind);
    let reasons =
        || events.iter().filter_map(|event| event.document["choices"][0].get("finish_reason"));
    let lacks_reason = reasons().next().is_some() && reasons().all(Value::is_null);
    let is_cut =
        last.document.is_null() && last.data.starts_with('{') && events[0].document.is_object();
    let is_undone = last.document["done"] == false;
    let is_open = lacks_reason
        || is_undone
        || BRACKETS.iter().any(|(opening, closing)| has(opening) && !has(closing));
    is_cut || (is_open && !last.is_end() && last.kind != ["done"])
}

/// Whether the tools that the event names, or else the ids that it has, are those of known calls.
fn mentions(document: &Value, known: &HashSet<String>) -> bool {
    let mut objects =
        each_of(document).chain(document.as_object().into_iter().flat_map(|m| m.values()));
    let naming = objects.find_map(|object| {
        let of_kind = |wanted: &str| -> Vec<&str> {
            let members = object.as_object().into_iter().flatten();
            let fitting = members.filter(|(key, _)| {
                words_of(key).last().is_some_and(|last| wanted.split(' ').any(|w| w == last))
            });
            fitting.filter_map(|(_, value)| value.as_str()).collect()
        };
        [of_kind("name tool"), of_kind("id")].into_iter().find(|texts| !texts.is_empty())
    });
    naming.into_iter().flatten().any(|text| !text.is_empty() && known.contains(text))
}
