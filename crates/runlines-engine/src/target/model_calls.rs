//! The model calls that a target's own code made in one turn, and what they prove.

use std::collections::BTreeSet;

use runlines_core::trace::{LlmCall, Span, ToolUse, Trace};
use runlines_core::{Completeness, Coverage, Message, Part, Role, ToolCall};
use runlines_llm::wire::SeenRequest;
use runlines_llm::{Finish, Reply};
use serde_json::Value;

const NONE_SEEN: &str = "no model call passed the capture proxy. Let the agent take its \
    provider's address from the environment, or have it list its calls in `tool_calls` or a trace";
const NO_PROOF: &str = "no model call that was seen offered tools or wrote the reply, so the \
    agent may use a model elsewhere. Have it list its calls in `tool_calls` or a trace";

/// The default is a turn in which none was seen.
#[derive(Clone, Default)]
pub(crate) struct ModelCalls {
    llm_calls: Vec<LlmCall>,
    replies: Vec<Reply>,
    /// The replies' tool calls, and the results that later requests carried.
    steps: Vec<Message>,
    offered_tools: BTreeSet<String>,
    offers_tools: bool,
    /// Why something that passed could not be read.
    unread: Option<String>,
    /// Why the latest call gave nothing.
    failure: Option<String>,
}

impl ModelCalls {
    /// `said` is the user's message that began the turn.
    pub(crate) fn add_request(&mut self, request: &SeenRequest, said: &str) {
        self.add_offer(request.tools.iter().cloned(), request.offers_tools);
        let messages = &request.messages;
        let asked = messages.iter().rposition(|message| message.role == Role::User);
        let this_turn = asked.filter(|place| messages[*place].text().contains(said));
        // The history shows calls that a cache or a model elsewhere asked for.
        let told = this_turn
            .into_iter()
            .flat_map(|place| &messages[place..])
            .flat_map(Message::tool_calls);
        for call in told {
            let is_same = |seen: &ToolCall| {
                seen.name == call.name || (seen.id == call.id && !call.id.is_empty())
            };
            if !self.steps.iter().flat_map(Message::tool_calls).any(is_same) {
                self.steps.push(Message::new(Role::Assistant, vec![Part::ToolCall(call.clone())]));
            }
        }
        let last_reply = messages.iter().rposition(|message| message.role == Role::Assistant);
        let results = messages[last_reply.map_or(0, |place| place + 1)..]
            .iter()
            .flat_map(Message::tool_results);
        self.steps.extend(results.cloned().map(Message::tool));
    }

    pub(crate) fn add_offer(&mut self, tools: impl Iterator<Item = String>, may_choose: bool) {
        self.offered_tools.extend(tools);
        self.offers_tools |= may_choose;
    }

    pub(crate) fn add_reply(&mut self, reply: Reply, call: Option<LlmCall>) {
        self.llm_calls.extend(call);
        reply.coverage.tool_calls.why_partial().into_iter().for_each(|why| self.add_unread(why));
        self.failure = match reply.finish {
            Finish::Broken => reply.flaw(),
            _ if is_empty(&reply) => reply.flaw(),
            _ => None,
        };
        self.steps.push(reply.message.clone());
        self.replies.push(reply);
    }

    pub(crate) fn add_unread(&mut self, why: &str) {
        self.unread.get_or_insert_with(|| why.to_owned());
    }

    pub(crate) fn add_failure(&mut self, why: String) {
        self.failure = Some(why);
    }

    /// A call that is no chat, such as one for embeddings, counts only until a chat call has ended.
    pub(crate) fn add_other(&mut self, failure: Option<String>) {
        if self.replies.is_empty() && (failure.is_none() || self.failure.is_none()) {
            self.failure = failure;
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.llm_calls.is_empty()
    }

    /// The turn as these calls alone show it. `answer` is what the agent made of them.
    pub(super) fn trace(&self, answer: &str) -> Trace {
        // A word or two, or data, needs no model to write it, so it hides no cost.
        let is_prose = answer.split_whitespace().nth(2).is_some() && !answer.contains("{\"");
        let answer = words(answer);
        let is_only = self.replies.len() == 1;
        let author =
            self.replies.iter().rfind(|reply| wrote(&reply.message.text(), &answer, is_only));
        let tool_calls = ToolUse::all_in(&self.steps);
        let seen = match &self.unread {
            Some(why) => Completeness::Unread(why.clone()),
            None if self.replies.is_empty() => Completeness::partial(NONE_SEEN),
            None if self.offers_tools || author.is_some() => Completeness::Complete,
            None => Completeness::partial(NO_PROOF),
        };
        let has_all_calls = self.unread.is_none() && !self.replies.is_empty() && !is_prose;
        let usage = if has_all_calls { Completeness::Complete } else { seen.clone() };
        let coverage = Coverage { words: Completeness::Complete, tool_calls: seen, usage };
        let span = Span { tool_calls, llm_calls: self.llm_calls.clone(), ..Span::default() };
        let spans = Vec::from_iter((span != Span::default()).then_some(span));
        let beside_calls =
            self.replies.iter().filter(|reply| reply.message.tool_calls().next().is_some());
        let other_text = beside_calls.map(|reply| reply.message.text().into_owned());
        let failure =
            || self.failure.as_ref().map(|why| format!("the agent's model gave no answer: {why}"));
        Trace {
            target_error: author.map_or_else(failure, Reply::flaw),
            other_text: other_text.filter(|text| !contains(&answer, &words(text))).collect(),
            offered_tools: self.offered_tools.clone(),
            ..Trace::new(spans, coverage)
        }
    }
}

pub(super) fn is_empty(reply: &Reply) -> bool {
    reply.message.text().trim().is_empty() && ToolUse::all_in([&reply.message]).is_empty()
}

/// The words of `text` with a space on either side of each, so that markup makes no difference.
fn words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.flat_map(|word| [" ", word]).chain([" "]).collect()
}

fn contains(whole: &str, part: &str) -> bool {
    part.trim().is_empty() || whole.contains(part)
}

/// Whether a model's `text` became the agent's `answer`, whose `words` are given. A label of a word
/// or two that the answer happens to contain did not. Nor did the last step of a loop that names
/// its tools in prose, so an answer is cut out of prose only if there was one call.
fn wrote(text: &str, answer: &str, is_only_call: bool) -> bool {
    const SENTENCE_BYTES: usize = 24;
    let is_most_of_answer = |text: &str| {
        let text = words(text);
        let is_long =
            text.len() > SENTENCE_BYTES || text.trim().len() * 3 > answer.trim().len() * 2;
        !text.trim().is_empty() && is_long && answer.contains(&text)
    };
    let in_json = || {
        let document = runlines_llm::json_in(text);
        let members =
            document.iter().flat_map(Value::as_object).flat_map(|members| members.values());
        members.filter_map(Value::as_str).any(is_most_of_answer)
    };
    let is_cut_out = || is_only_call && !answer.trim().is_empty() && words(text).contains(answer);
    is_most_of_answer(text) || in_json() || is_cut_out()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_told_from_a_label_and_from_the_end_of_a_loop_in_prose() {
        for (text, answer, is_only_call, expected) in [
            ("Done.", "Done.", false, true),
            (
                "**It has shipped**, and comes on Monday.",
                "Hi! It has shipped, and comes on Monday. Anything else I can do for you today, dear customer?",
                false,
                true,
            ),
            (r#"{"answer": "It has shipped.", "sure": true}"#, "It has shipped.", false, true),
            ("Final Answer: It has shipped.", "It has shipped.", true, true),
            ("Final Answer: It has shipped.", "It has shipped.", false, false),
            ("refund", "I refunded it.", true, false),
            ("refund", "Your refund is on its way.", true, false),
            (r#"{"intent": "refund"}"#, "Your refund is done.", true, false),
            ("", "", true, false),
        ] {
            assert_eq!(wrote(text, &words(answer), is_only_call), expected, "{text}");
        }
    }
}
