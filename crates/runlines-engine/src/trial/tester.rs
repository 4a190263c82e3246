//! The model that plays the user.

use runlines_agent::TurnEnd;
use runlines_core::suite::{Brief, Case};
use runlines_core::{Message, Part, Role};
use runlines_llm::Finish;
use serde::Serialize;
use serde_json::json;

use super::made_up::made_up_value;
use super::{Answer, Halt, LiveTrial, TrialRecord, is_observed};
use crate::calls::{MOST_ASKS, RoleModel, take_turn};
use crate::event::{Ending, Event, Party};
use crate::prompts;
use crate::target::{pause_notices, waits_for_approval, yes_or_no};

/// What the tester writes when it has no more to say.
const END_MARK: &str = "[END]";
const ASKER: u32 = 0;

/// For its prompts. They borrow, since every turn so far is written again for each message.
#[derive(Clone, Copy, Serialize)]
struct Values<'a> {
    greeting: Option<&'a String>,
    instructions: &'a str,
    brief: Option<&'a Brief>,
    end_mark: Option<&'a str>,
    conduct: &'a str,
    reply: &'a str,
    feedback: Option<&'a str>,
}

pub(super) async fn speak(live: &LiveTrial) -> Result<Event, Halt> {
    let (prepared, case) = (&live.recorder.trial_runner.prepared, &live.recorder.trial.case);
    let tester = prepared.role_model(Party::Tester)?;
    let may_end = !is_observed(prepared.suite(), case);
    let must_decide = live
        .recorder
        .record()
        .answers()
        .next_back()
        .is_some_and(|last| waits_for_approval(&last.trace));
    loop {
        let complaints = live.caller.complaints(ASKER);
        if let Some(last) = complaints.get(MOST_ASKS - 1) {
            return Err(Halt::error(Party::Tester, format!("{last}, {MOST_ASKS} times")));
        }
        let (mut messages, is_first) = {
            let record = live.recorder.record();
            (view(tester, case, &record, may_end), record.exchanges.is_empty())
        };
        if let Some(reason) = complaints.last() {
            let values = json!({"reason": reason, "brief": case.brief});
            messages.push(Message::user(prompts::TESTER_AGAIN.render(values)));
        }
        let turn = take_turn(&live.caller, &live.role_tools, tester, &mut messages).await?;
        let (TurnEnd::Answered(reply), Some(key)) = (turn.end, turn.last_key) else {
            return Err(Halt::error(Party::Tester, "it was still calling tools at `max_steps`"));
        };
        let written = reply.message.text();
        let (said, last) = match written.split_once(END_MARK) {
            Some((before, after)) => (format!("{before}{after}"), true),
            None => (written.into_owned(), false),
        };
        let made_up = case.brief.as_ref().and_then(|brief| {
            let value = made_up_value(&said, brief, &tester.instructions, &live.recorder.record())?;
            Some(format!("it made up `{value}`, which the user cannot know"))
        });
        let reason = match (bare(&said), reply.finish) {
            (_, Finish::Refusal | Finish::Filtered) => "the model refused to play the user",
            ("", Finish::Length) => {
                "its message was empty at the output cap; raise `tester.max_tokens`"
            }
            (said, _) if must_decide && yes_or_no(said).is_none() => {
                "it was asked for approval, and began with neither yes nor no"
            }
            ("", _) if last && !is_first => return Ok(Event::Ended(Ending::TesterDone)),
            ("", _) => "its message was empty",
            _ if let Some(reason) = &made_up => reason,
            (said, _) => {
                return Ok(Event::UserSaid { message: Message::user(said), last, key: Some(key) });
            }
        };
        live.recorder.note(Event::Unusable { key, asker: ASKER, reason: reason.into() })?;
    }
}

/// The conversation from the user's side: its own messages are the assistant's. Each request only
/// adds to the one before, since thinking blocks and caches are bound to what came earlier.
fn view(tester: &RoleModel, case: &Case, record: &TrialRecord, may_end: bool) -> Vec<Message> {
    let conduct = prompts::conduct_of(case);
    let end_mark = may_end.then_some(END_MARK);
    let first = record.exchanges.first().map_or(&record.preface, |first| &first.preface);
    let greeting = first.as_ref().and_then(|preface| preface.greeting.as_ref());
    let brief = Values {
        greeting,
        instructions: &tester.instructions,
        brief: case.brief.as_deref(),
        end_mark,
        conduct: &conduct,
        reply: "",
        feedback: None,
    };
    let mut messages = vec![
        Message::system(prompts::TESTER.render(brief)),
        Message::user(prompts::TESTER_START.render(brief)),
    ];
    for exchange in &record.exchanges {
        messages.extend(exchange.user_steps.iter().cloned());
        messages.push(Message::new(Role::Assistant, vec![Part::Text(exchange.user.text().into())]));
        let reply = exchange.answer.as_ref().map(on_screen).unwrap_or_default();
        let reply = if reply.trim().is_empty() { "(no reply)" } else { &reply };
        let feedback = exchange.observation.as_ref().map(|(seen, _)| seen.feedback.trim());
        let values = Values { reply, feedback, ..brief };
        messages.push(Message::user(prompts::TESTER_TURN.render(values)));
    }
    messages.extend(record.steps.iter().cloned());
    messages
}

/// The agent's words, and what it waits for.
fn on_screen(answer: &Answer) -> String {
    let words = Some(answer.message.text().into_owned()).filter(|words| !words.is_empty());
    words.into_iter().chain(pause_notices(&answer.trace)).collect::<Vec<_>>().join("\n")
}

/// The message without the `User:` or the quotation marks that a model may write around it.
fn bare(message: &str) -> &str {
    let labelled = message.split_once(':').filter(|(label, _)| {
        ["user", "customer"].iter().any(|known| label.trim().eq_ignore_ascii_case(known))
    });
    let message = labelled.map_or(message, |(_, rest)| rest).trim();
    let quoted = message.strip_prefix('"').map(|rest| rest.strip_suffix('"').unwrap_or(rest));
    quoted.filter(|inner| !inner.contains('"')).unwrap_or(message)
}
