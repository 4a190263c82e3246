//! A stored conversation as the start of a trial that only checks and judges it.

use runlines_core::ErrorSource;
use runlines_core::checks::Status;
use runlines_core::suite::{Case, CustomCheck, UserCode};

use super::{Origin, StoredRun};
use crate::event::{Entry, Event, Verdict};
use crate::trial::{Answer, Exchange, TrialRecord};

/// Whether the run's conversations were recorded by another tool, however often they were regraded.
pub fn is_imported(run: &StoredRun) -> bool {
    match &run.header.origin {
        Origin::Import(_) => true,
        // A source is older than its regrade, so this ends.
        Origin::Regrade(source) => StoredRun::open(source)
            .is_ok_and(|source| source.header.id < run.header.id && is_imported(&source)),
        _ => false,
    }
}

/// The talk of `record`, without its calls, its spend or its verdict. Where `case` cannot be judged
/// on it, the trial is finished with an error, so that nothing would ever call the target.
/// `played` is the case that it was played for, and `None` if it was imported.
pub fn regraded_history(record: TrialRecord, case: &Case, played: Option<&Case>) -> Vec<Entry> {
    let mut history = vec![Entry { at: record.started_at, event: Event::Started }];
    let was_answered = record.answers().next().is_some();
    record.exchanges.into_iter().for_each(|exchange| add_exchange(&mut history, exchange));
    let has_setup = case.commands.setup.is_some();
    if case.has_commands() && (played.is_some() || has_setup) {
        // Without a `setup`, a Python check has only the conversation to look at.
        let needs_state =
            |check: &CustomCheck<'_>| has_setup || matches!(check.code, UserCode::Command(_));
        let verified = case.custom_checks().filter(needs_state).map(|check| {
            let is_same =
                played.is_some_and(|played| played.custom_checks().any(|old| old == check));
            let stored = record.results.iter().find(|result| is_same && check.gave(result));
            let gone = "the state that it would look at is gone; run the case again";
            stored.cloned().unwrap_or_else(|| check.result(Status::Error, gone))
        });
        let verified = verified.collect();
        history.push(Entry { at: record.updated_at, event: Event::StateGone { verified } });
    }
    let stored_error = record.broke_off.or(record.verdict.and_then(|verdict| verdict.error));
    let last = match (record.ending, stored_error) {
        (Some(ending), _) => Event::Ended(ending),
        // What was said before the error can break one of today's prohibitions.
        (None, Some(error)) if was_answered => Event::BrokeOff(error),
        (None, Some(error)) => Event::Finished(Verdict::error(error.from, error.message)),
        (None, None) => Event::Finished(Verdict::error(
            ErrorSource::Target,
            "the stored conversation had not ended",
        )),
    };
    history.push(Entry { at: record.updated_at, event: last });
    history
}

fn add_exchange(history: &mut Vec<Entry>, exchange: Exchange) {
    let mut add = |at, event| history.push(Entry { at, event });
    let Exchange { preface, user, said_at, user_steps, is_last, answer, observation, .. } =
        exchange;
    preface.into_iter().for_each(|preface| add(said_at, Event::Prefaced(preface)));
    user_steps.into_iter().for_each(|step| add(said_at, Event::Stepped(step)));
    add(said_at, Event::UserSaid { message: user, last: is_last, key: None });
    if let Some(Answer { message, said_at, trace, steps, out_of_steps }) = answer {
        steps.into_iter().for_each(|step| add(said_at, Event::Stepped(step)));
        add(said_at, Event::TargetSaid { message, trace, reported: None, out_of_steps });
    }
    observation.into_iter().for_each(|(seen, at)| add(at, Event::Observed(seen)));
}
