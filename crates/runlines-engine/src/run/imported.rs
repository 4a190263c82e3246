//! Conversations that other tools recorded, as the events of finished trials.

use runlines_core::checks::{CheckResult, Layer, Status};
use runlines_core::{ErrorSource, Message, Outcome};
use runlines_import::Conversation;

use crate::event::{Ending, Entry, Event, Preface, Verdict};

const NO_VERDICT: &str = "it was recorded without a verdict";

/// What the conversation cost stays in its traces: the import spends nothing.
pub fn imported_history(conversation: Conversation) -> Vec<Entry> {
    let Conversation { system_prompt, greeting, exchanges, unanswered, verdict, error, .. } =
        conversation;
    let preface = Some(Preface { system_prompt, greeting }).filter(|p| *p != Preface::default());
    let mut events = vec![Event::Started];
    events.extend(preface.map(Event::Prefaced));
    let user_said = |message| Event::UserSaid { message, last: false, key: None };
    for exchange in exchanges {
        let (message, trace) = (Message::assistant(exchange.reply), exchange.trace);
        let answer = Event::TargetSaid { message, trace, reported: None, out_of_steps: false };
        events.extend([user_said(exchange.user), answer]);
    }
    events.extend(unanswered.map(user_said));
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
    let verdict = Verdict { outcome, error: None, warned: false, spend: Default::default() };
    vec![ended, Event::Checked(vec![reward]), Event::Finished(verdict)]
}
