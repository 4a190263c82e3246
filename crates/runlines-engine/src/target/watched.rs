//! A turn as a Python framework told of it.

use runlines_agent::python::{Watched, WatchedReply};
use runlines_core::text::excerpt;
use runlines_core::trace::Trace;
use runlines_core::{Completeness, Coverage, Message, Part, ToolCall};
use runlines_llm::{Finish, Reply};
use serde_json::Value;

use super::blocks::hosted_call_in;
use super::target_reply::TargetReply;
use super::{ModelCalls, join_spans};

const SHARED_PROCESS: &str = "work was done in a thread or task that does not carry the turn's \
    context; start it with `contextvars.copy_context().run`";

pub(super) fn reply_from(watched: Watched) -> TargetReply {
    let Watched { text, spans, work, replies, saw_tools, has_gaps } = watched;
    let mut calls = ModelCalls::default();
    if has_gaps {
        calls.add_unread(SHARED_PROCESS);
    }
    replies.into_iter().for_each(|reply| add_reply(&mut calls, reply));
    let seen = calls.trace(&text);
    let mut coverage = seen.coverage;
    if saw_tools {
        coverage.tool_calls.or(&Completeness::Complete);
        if !work.llm_calls.is_empty() {
            coverage.usage.or(&Completeness::Complete);
        }
    }
    let mut spans = [work].into_iter().chain(spans).collect();
    join_spans(&mut spans, seen.spans);
    let Trace { target_error, other_text, offered_tools, .. } = seen;
    TargetReply::new(
        text,
        Trace { target_error, other_text, offered_tools, ..Trace::new(spans, coverage) },
    )
}

fn add_reply(calls: &mut ModelCalls, told: WatchedReply) {
    if let Some(error) = told.error {
        return calls.add_failure(None, error);
    }
    let may_choose = !told.tools.is_empty();
    calls.add_offer(told.tools.into_iter(), may_choose);
    let mut reply = Reply::of(Message::assistant(told.text));
    reply.finish = told.finish.as_deref().and_then(Finish::of_reason).unwrap_or_default();
    if reply.finish == Finish::Broken {
        reply.coverage = Coverage::partial("the model's reply ended in an error");
    }
    let call = |name: &str, arguments: String| ToolCall {
        id: String::new(),
        name: name.into(),
        arguments,
    };
    for block in &told.blocks {
        match hosted_call_in(block) {
            Ok(hosted) => reply.message.parts.extend(hosted.map(|it| Part::HostedCall(it.into()))),
            Err(kind) => reply
                .coverage
                .met_unknown(&format!("the block `{}` in a model's reply", excerpt(kind, 60))),
        }
    }
    let asked = told
        .calls
        .iter()
        .map(|(name, arguments): &(String, Value)| call(name, arguments.to_string()));
    reply.message.parts.extend(asked.map(Part::ToolCall));
    calls.add_reply(None, reply, None);
}
