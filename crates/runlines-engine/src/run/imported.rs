//! Conversations that other tools recorded, as the events of finished trials.

use runlines_core::checks::{CheckResult, Layer, Status};
use runlines_core::{ErrorSource, Outcome};
use runlines_import::{Conversation, Exchange};

use crate::event::{Ending, Entry, Event, Preface, Verdict};

const NO_VERDICT: &str = "it was recorded without a verdict";

/// What the conversation cost stays in its traces: the import spends nothing.
pub fn imported_history(conversation: Conversation) -> Vec<Entry> {
    let Conversation { system_prompt, greeting, mut exchanges, unanswered, verdict, error, .. } =
        conversation;
    // The user read the greeting, so it can break a prohibition.
    exchanges.iter_mut().take(1).for_each(|first| first.trace.other_text.extend(greeting.clone()));
    let preface = Some(Preface { system_prompt, greeting }).filter(|p| *p != Preface::default());
    let mut events = vec![Event::Started];
    events.extend(preface.map(Event::Prefaced));
    let user_said = |message| Event::UserSaid { message, last: false, key: None };
    // A broken conversation has ended too, so that `regrade` can fail it on what it shows.
    let broken = exchanges.last_mut().zip(error.clone());
    let broken = broken.map(|(last, error)| last.trace.target_error = Some(error));
    for Exchange { user, reply: message, trace } in exchanges {
        let answer = Event::TargetSaid { message, trace, reported: None, out_of_steps: false };
        events.extend([user_said(user), answer]);
    }
    events.extend(unanswered.map(user_said));
    events.extend(broken.map(|()| Event::Ended(Ending::TesterDone)));
    events.extend(match error {
        Some(error) => vec![Event::Finished(Verdict::error(ErrorSource::Target, error))],
        None => close(verdict),
    });
    events.into_iter().map(Entry::from).collect()
}

fn close(passed: Option<bool>) -> Vec<Event> {
    let ended = Event::Ended(Ending::TesterDone);
    let (outcome, status, message) = match passed {
        Some(true) => (Outcome::Pass, Status::Pass, "it was recorded as a pass"),
        Some(false) => (Outcome::Fail, Status::Fail, "it was recorded as a failure"),
        None => {
            return vec![ended, Event::Finished(Verdict::error(ErrorSource::Check, NO_VERDICT))];
        }
    };
    let reward = CheckResult::new(Layer::Correctness, "reward", status, message);
    let verdict =
        Verdict { outcome, error: None, warned: false, spend: Default::default(), ended: None };
    vec![ended, Event::Checked(vec![reward]), Event::Finished(verdict)]
}
