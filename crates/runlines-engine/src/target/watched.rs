//! A turn as a Python framework told of it.

use runlines_agent::python::{Watched, WatchedReply};
use runlines_core::text::excerpt;
use runlines_core::trace::Trace;
use runlines_core::{Completeness, Coverage, HostedCall, Message, Part, ToolCall};
use runlines_llm::{Finish, Reply};
use serde_json::Value;

use super::target_reply::TargetReply;
use super::{ModelCalls, join_spans};

const SHARED_PROCESS: &str = "work was done in a thread or task that does not carry the turn's \
    context; start it with `contextvars.copy_context().run`";
/// Blocks that are no call, or whose call the framework reports by itself.
const PLAIN_BLOCKS: [&str; 19] = [
    "text",
    "output_text",
    "message",
    "refusal",
    "reasoning",
    "reasoning_content",
    "thinking",
    "redacted_thinking",
    "image",
    "image_url",
    "audio",
    "compaction",
    "mcp_list_tools",
    "mcp_approval_request",
    "function_call",
    "tool_use",
    "tool_call",
    "invalid_tool_call",
    "input_json_delta",
];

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
        let block = block.get("value").filter(|_| block["type"] == "non_standard").unwrap_or(block);
        let kind = block["type"].as_str().unwrap_or("text");
        let hosted = HostedCall::read(block).or_else(|| {
            let name = block["name"].as_str().unwrap_or_default();
            let call =
                (kind == "server_tool_call").then(|| call(name, block["args"].to_string()))?;
            Some(HostedCall { call, result: None })
        });
        match hosted {
            Some(hosted) => reply.message.parts.push(Part::HostedCall(hosted.into())),
            None if PLAIN_BLOCKS.contains(&kind) || is_result(kind) => {}
            None => reply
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

fn is_result(kind: &str) -> bool {
    kind.ends_with("_tool_result") || kind.ends_with("_output")
}
