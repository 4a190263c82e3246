//! From traces to conversations.

use runlines_core::{Completeness, Message, Role};

use super::RawSpan;
use super::trace::trace;
use super::turn::{SpanTurn, from_question};
use crate::conversation::{SILENT, reply_of};
use crate::messages::system_prompt;
use crate::{Conversation, Exchange};

const NO_REPLY: &str = "the trace contains no reply; turn on the capture of message content";

/// Adds the turns in the spans of one trace. The first that shows an agent begins the conversation.
pub(super) fn add_trace(conversation: &mut Option<Conversation>, spans: &[RawSpan]) {
    for turn in turns(spans.iter().collect()) {
        let conversation = conversation.get_or_insert_with(|| history(&turn));
        let (exchange, error) = exchange(&turn);
        conversation.exchanges.push(exchange);
        conversation.error = conversation.error.take().or(error);
    }
}

/// One trace contains several turns where a model's input goes on with a new user message.
fn turns(spans: Vec<&RawSpan>) -> Vec<SpanTurn<'_>> {
    let whole = SpanTurn::of(spans.iter().copied());
    let (mut starts, mut heard) = (Vec::new(), Vec::new());
    for call in whole.own_calls() {
        let said = call.input.iter().filter(|step| step.is_users_turn());
        let said: Vec<_> = said.map(|step| &step.message).collect();
        if said.len() > heard.len() && said.starts_with(&heard) {
            starts.extend((!heard.is_empty()).then_some(call.span.start()));
            heard = said;
        }
    }
    if starts.is_empty() || whole.stated_question().is_some() {
        return Some(whole).filter(SpanTurn::shows_an_agent).into_iter().collect();
    }
    let mut parts = vec![Vec::new(); starts.len() + 1];
    for span in spans {
        parts[starts.partition_point(|&start| start <= span.start())].push(span);
    }
    parts.into_iter().map(SpanTurn::of).filter(SpanTurn::shows_an_agent).collect()
}

/// Turns from before the first trace survive in what the model was sent.
fn history(first: &SpanTurn) -> Conversation {
    let opening = first.own_calls().first().map_or(&[][..], |call| &call.input);
    let earlier = opening.len() - from_question(opening).len();
    let history = Conversation::of_steps(opening[..earlier].to_vec(), false);
    let mut conversation = Conversation { system_prompt: system_prompt(opening), ..history };
    conversation.exchanges.retain(|exchange| !exchange.user.parts.is_empty());
    conversation
}

/// With why it has no reply, unless the agent chose to give none.
fn exchange(turn: &SpanTurn) -> (Exchange, Option<String>) {
    let closing = turn.reply().unwrap_or_default();
    let mut trace = trace(turn, &closing);
    let beside_calls = std::mem::replace(&mut trace.other_text, turn.earlier_words(&closing));
    let mut error = None;
    if closing.is_empty() {
        let is_recorded = turn.own_calls().pop().is_some_and(|call| !call.outputs.is_empty());
        error = trace.target_error.clone().or_else(|| turn.failure());
        if !is_recorded {
            trace.coverage.words.and(&Completeness::partial(NO_REPLY));
            error = error.or(trace.coverage.words.why_partial().map(str::to_owned));
        } else if beside_calls.is_empty() && trace.tool_calls().next().is_none() {
            let why = trace.coverage.words.why_partial().unwrap_or(SILENT);
            error = error.or(Some(why.to_owned()));
        }
    }
    let user = turn.question().unwrap_or_else(|| Message::new(Role::User, Vec::new()));
    (Exchange { user, reply: reply_of(beside_calls, closing), trace }, error)
}
