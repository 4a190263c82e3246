//! The last look at a turn, once every source has told of it.

use runlines_core::Coverage;
use runlines_llm::Reply;

use crate::event::{Event, Party};
use crate::trial::{Halt, Recorder};

/// Makes an empty turn an error. A turn that is an error and shows nothing is not recorded.
pub(crate) fn vetted(mut event: Event, recorder: &Recorder) -> Result<Event, Halt> {
    let Event::TargetSaid { message, trace, reported, out_of_steps } = &mut event else {
        return Ok(event);
    };
    log_partial(&trace.coverage, recorder);
    let is_empty = message.text().trim().is_empty() && trace.tool_calls().next().is_none();
    if is_empty && !*out_of_steps && !recorder.trial_runner.prepared.target.may_be_silent() {
        let unread = trace.coverage.words.why_partial().map(|why| format!(", and {why}"));
        let why =
            || format!("its reply has neither words nor tool calls{}", unread.unwrap_or_default());
        trace.target_error.get_or_insert_with(why);
    }
    let Some(error) = trace.target_error.clone() else { return Ok(event) };
    // A resume must ask the model again, and not be served the reply that was at fault.
    for call in recorder.turn_calls() {
        if call.party == Party::Target && call.reply.as_ref().is_some_and(is_unusable) {
            recorder.note(Event::Unusable { key: call.key, asker: 0, reason: error.clone() })?;
        }
    }
    match is_empty && trace.other_text.is_empty() && reported.is_none() {
        true => Err(Halt::error(Party::Target, error)),
        false => Ok(event),
    }
}

fn log_partial(coverage: &Coverage, recorder: &Recorder) {
    let Coverage { words, tool_calls, usage } = coverage;
    for (part, seen) in [("words", words), ("tool calls", tool_calls), ("usage", usage)] {
        let Some(why) = seen.why_partial() else { continue };
        // After a colon, a reason quotes what the target sent.
        let why = why.split_once(": ").map_or(why, |(reason, _)| reason);
        let trial = recorder.trial.id;
        tracing::info!(%trial, part, why = recorder.hide(why), "a turn is partial");
    }
}

fn is_unusable(reply: &Reply) -> bool {
    reply.flaw().is_some() || super::model_calls::is_empty(reply)
}
