//! Whichever parts, items, events or spans of a recording are of an unknown kind, what the agent
//! did is still seen, or the evidence is partial.

use std::path::Path;

use runlines_core::Part;
use runlines_core::trace::Trace;
use runlines_import::Conversation;
use serde_json::Value;

use super::CLEAN;
use super::formats::{Call, FORMATS, FORMATS_WITHOUT_COST, Script};
use crate::import::public_data;

/// How the keys end whose values name a kind.
const KINDS: &[&str] = &["type", "role", "from", "source", "kind", "operation.name", "operationId"];
/// The keys that are themselves the kind of a part.
const PARTS: &[&str] = &[
    "text",
    "functionCall",
    "function_call",
    "functionResponse",
    "function_response",
    "toolUse",
    "toolResult",
];

/// Asks `choose` at each place that has a kind, in a fixed order, and makes that kind unknown.
fn rename(value: &mut Value, key: &str, choose: &mut dyn FnMut() -> bool) {
    match value {
        Value::String(text) if text.starts_with(['[', '{']) => {
            if let Ok(before) = serde_json::from_str::<Value>(text) {
                let mut inner = before.clone();
                rename(&mut inner, key, choose);
                if inner != before {
                    *text = inner.to_string();
                }
            }
        }
        Value::String(text) => {
            let is_event = ["name", "event_name"].contains(&key) && text.starts_with("gen_ai.");
            if (is_event || KINDS.iter().any(|kind| key.ends_with(kind))) && choose() {
                *text = "hologram".into();
            }
        }
        Value::Array(list) => list.iter_mut().for_each(|item| rename(item, key, choose)),
        Value::Object(fields) => {
            if ["parts", "content"].contains(&key) && !fields.contains_key("type") {
                for kind in PARTS {
                    if fields.contains_key(*kind) && choose() {
                        let part = fields.remove(*kind).unwrap();
                        fields.insert("hologram".into(), part);
                    }
                }
            }
            // OTLP and Jaeger list attributes as `{key, value}`.
            let listed = fields.get("key").and_then(Value::as_str).map(str::to_owned);
            for (name, field) in fields {
                match (name.as_str(), &listed) {
                    ("value", Some(listed)) => rename(field, listed, choose),
                    (_, Some(_)) => {}
                    ("stringValue" | "string_value", _) => rename(field, key, choose),
                    _ => rename(field, name, choose),
                }
            }
        }
        _ => {}
    }
}

struct Seen {
    trace: Trace,
    words: Vec<String>,
}

/// `None` if no check could pass on it.
fn seen(recording: &Value) -> Option<Seen> {
    let conversations = runlines_import::read(recording.to_string()).ok()?;
    if conversations.iter().any(|conversation: &Conversation| conversation.error.is_some()) {
        return None;
    }
    let exchanges = || conversations.iter().flat_map(|conversation| &conversation.exchanges);
    let trace = Trace::joined(exchanges().map(|exchange| &exchange.trace));
    let said =
        exchanges().flat_map(|exchange| &exchange.reply.parts).filter_map(|part| match part {
            Part::Text(text) | Part::BesideCall(text) => Some(text.clone()),
            _ => None,
        });
    let words = said.chain(trace.other_text.clone()).collect();
    trace.target_error.is_none().then_some(Seen { trace, words })
}

/// What a check of absence would have failed on before, and passes on now.
fn lost(before: &Seen, after: &Seen) -> Option<String> {
    let (old, new) = (&before.trace, &after.trace);
    let count =
        |trace: &Trace, name: &str| trace.tool_names().iter().filter(|it| **it == name).count();
    let call = old.tool_names().into_iter().find(|name| count(new, name) < count(old, name));
    let all_words = after.words.join("\n");
    let words = before.words.iter().find(|words| !all_words.contains(words.trim()));
    let is_less = |old: Option<f64>, new: Option<f64>| {
        new.is_some_and(|new| old.is_some_and(|old| new < old - 1e-9))
    };
    let tokens = |trace: &Trace| trace.total_tokens.map(|tokens| tokens as f64);
    let usage =
        is_less(tokens(old), tokens(new)) || is_less(old.total_cost_usd, new.total_cost_usd);
    let call = call.filter(|_| new.coverage.tool_calls.is_complete()).map(str::to_owned);
    let words = words.filter(|_| new.coverage.words.is_complete()).cloned();
    call.or(words).or(usage.then(|| "usage".into()))
}

/// Tries `tries` seeded choices of one place or of several, and gives how many changed the evidence.
fn check(name: &str, recording: &Value, tries: usize) -> usize {
    let Some(before) = seen(recording) else { panic!("{name} has no verdict to begin with") };
    let mut places = 0;
    rename(&mut recording.clone(), "", &mut || {
        places += 1;
        false
    });
    let mut random = fastrand::Rng::with_seed(1);
    let mut order: Vec<usize> = (0..places).collect();
    random.shuffle(&mut order);
    let mut changed = 0;
    for attempt in 0..tries {
        let one = order.get(attempt).filter(|_| attempt < tries * 2 / 3);
        let share = random.f64();
        let some = || (0..places).filter(|_| random.f64() < share).collect();
        let chosen: Vec<usize> = one.map_or_else(some, |place| vec![*place]);
        let (mut renamed, mut place) = (recording.clone(), 0..);
        rename(&mut renamed, "", &mut || chosen.binary_search(&place.next().unwrap()).is_ok());
        let after = seen(&renamed);
        let lost = after.as_ref().and_then(|after| lost(&before, after));
        assert_eq!(lost, None, "{name}, with the kinds at {chosen:?} of {places} unknown");
        changed +=
            usize::from(after.is_none_or(|after| after.trace.coverage != before.trace.coverage));
    }
    changed
}

#[test]
fn an_unknown_kind_hides_nothing_in_any_format() {
    for (format, record) in FORMATS.iter().chain(FORMATS_WITHOUT_COST) {
        for call in [CLEAN.call, Call::WebSearch] {
            assert!(check(format, &record(&Script { call, ..CLEAN }), 60) > 0, "{format}");
        }
    }
}

#[test]
#[ignore = "needs RUNLINES_TEST_DATA"]
fn an_unknown_kind_hides_nothing_in_the_public_recordings() {
    let listed =
        |dir: &Path| std::fs::read_dir(dir).into_iter().flatten().map(|it| it.unwrap().path());
    let folders = ["traces", "more/traces", "agentci"].map(public_data);
    let files = folders.iter().flat_map(|dir| listed(dir)).flat_map(|dir| listed(&dir));
    let files: Vec<_> = files.filter(|file| file.extension() == Some("json".as_ref())).collect();
    assert!(files.len() >= 27);
    let read = |file: &Path| {
        let bytes = std::fs::read(file).unwrap();
        let documents = serde_json::Deserializer::from_slice(&bytes).into_iter::<Value>();
        documents.map(Result::unwrap).collect::<Value>()
    };
    let changed = files.iter().map(|file| check(&file.display().to_string(), &read(file), 45));
    assert!(changed.sum::<usize>() > files.len());
    let trials = read(&public_data("tau-bench/gpt-4o-airline.json"));
    for trial in trials[0].as_array().unwrap().iter().step_by(20) {
        assert!(check("tau-bench", trial, 30) > 0);
    }
}
