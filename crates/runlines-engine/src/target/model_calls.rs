//! The model calls that a target's own code made in one turn, and what they prove.

use std::collections::{BTreeSet, HashSet};

use runlines_core::suite::SwapPart;
use runlines_core::trace::{LlmCall, Span, ToolUse, Trace};
use runlines_core::{Completeness, Coverage, Message, Part, Role, ToolCall};
use runlines_llm::wire::SeenRequest;
use runlines_llm::{Finish, Reply};
use serde_json::Value;

use crate::event::CallKey;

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
    system_prompts: BTreeSet<String>,
    pub(crate) missed_swaps: BTreeSet<SwapPart>,
    /// Why something that passed could not be read.
    unread: Option<String>,
    /// A call that gave nothing and was not made up for, and why.
    failure: Option<(Option<CallKey>, String)>,
}

impl ModelCalls {
    /// `said` is the user's message that began the turn.
    pub(crate) fn add_request(&mut self, request: &SeenRequest, said: &str) {
        self.add_offer(request.tools.iter().cloned(), request.offers_tools);
        let messages = &request.messages;
        let prompts = messages.iter().filter(|message| message.role == Role::System);
        self.system_prompts.extend(prompts.map(|prompt| prompt.text().into_owned()));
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
        for mut result in results.cloned() {
            // Gemini and Ollama give a call no id, so each client makes up its own, or none.
            let open = self.unanswered();
            if !open.iter().any(|call| call.id == result.call_id)
                && let Some(call) = open.iter().find(|call| call.name == result.name)
            {
                result.call_id.clone_from(&call.id);
            }
            self.steps.push(Message::tool(result));
        }
    }

    fn unanswered(&self) -> Vec<&ToolCall> {
        let mut open = Vec::new();
        for step in &self.steps {
            open.extend(step.tool_calls());
            for result in step.tool_results() {
                if let Some(place) = open.iter().position(|call| call.id == result.call_id) {
                    open.remove(place);
                }
            }
        }
        open
    }

    pub(crate) fn add_offer(&mut self, tools: impl Iterator<Item = String>, may_choose: bool) {
        self.offered_tools.extend(tools);
        self.offers_tools |= may_choose;
    }

    /// A request has the same `key` each time it is tried.
    pub(crate) fn add_reply(&mut self, key: Option<CallKey>, reply: Reply, call: Option<LlmCall>) {
        self.llm_calls.extend(call);
        reply.coverage.tool_calls.why_partial().into_iter().for_each(|why| self.add_unread(why));
        let is_retry = key.is_some() && self.failure.as_ref().is_some_and(|failed| failed.0 == key);
        if reply.finish == Finish::Broken || is_empty(&reply) {
            self.add_failure(key, reply.flaw().unwrap_or_else(|| "its reply was empty".into()));
        } else if is_retry || !is_label(&reply) {
            self.failure = None;
        }
        self.steps.push(reply.message.clone());
        self.replies.push(reply);
    }

    pub(crate) fn add_unread(&mut self, why: &str) {
        self.unread.get_or_insert_with(|| why.to_owned());
    }

    pub(crate) fn add_failure(&mut self, key: Option<CallKey>, why: String) {
        self.failure = Some((key, why));
    }

    /// A call that is no chat, such as one for embeddings, counts only until a chat call has ended.
    pub(crate) fn add_other(&mut self, key: CallKey, failure: Option<String>) {
        let is_first_or_retry = self.failure.as_ref().is_none_or(|failed| failed.0 == Some(key));
        if self.replies.is_empty() && is_first_or_retry {
            self.failure = failure.map(|why| (Some(key), why));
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
        let written_by = |reply: &&Reply| wrote(&reply.message.text(), &answer);
        let author = self.replies.iter().rfind(written_by);
        // A loop that names its tools in prose cuts the answer out of the last of several replies.
        let is_plain_chat = author.is_some_and(|author| {
            let longer = self.replies.iter().filter(|reply| !is_label(reply) && !written_by(reply));
            longer.count() == 0 || answer.contains(&words(&author.message.text()))
        });
        let tool_calls = ToolUse::all_in(&self.steps);
        let seen = match &self.unread {
            Some(why) => Completeness::Unread(why.clone()),
            None if self.replies.is_empty() => Completeness::partial(NONE_SEEN),
            None if self.offers_tools || is_plain_chat => Completeness::Complete,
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
        let failure = || {
            self.failure.as_ref().map(|(_, why)| format!("a model call of the agent failed: {why}"))
        };
        Trace {
            target_error: author.map_or_else(failure, Reply::flaw),
            other_text: other_text.filter(|text| !contains(&answer, &words(text))).collect(),
            offered_tools: self.offered_tools.clone(),
            system_prompts: self.system_prompts.clone(),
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

/// What a classifier or a guard says.
fn is_label(reply: &Reply) -> bool {
    let has_calls = !ToolUse::all_in([&reply.message]).is_empty();
    !has_calls && words(&reply.message.text()).split_whitespace().count() <= 3
}

/// Whether a model's `text` became the agent's `answer`, whose `words` are given, also after an
/// edit such as a redaction. A label that the answer happens to contain did not.
fn wrote(text: &str, answer: &str) -> bool {
    let in_answer: HashSet<&str> = answer.split_whitespace().collect();
    let is_in_answer = |text: &str| {
        let text = words(text);
        let all: Vec<&str> = text.split_whitespace().collect();
        let kept = all.iter().filter(|word| in_answer.contains(*word)).count();
        let is_more_than_label = all.len() > 3 || all.len() * 3 > in_answer.len() * 2;
        kept > 0 && is_more_than_label && kept * 3 >= all.len() * 2
    };
    let in_json = || {
        let document = runlines_llm::json_in(text);
        let members =
            document.iter().flat_map(Value::as_object).flat_map(|members| members.values());
        members.filter_map(Value::as_str).any(is_in_answer)
    };
    let is_cut_out = || !in_answer.is_empty() && words(text).contains(answer);
    is_in_answer(text) || in_json() || is_cut_out()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_told_from_a_label_and_from_the_end_of_a_loop_in_prose() {
        let shipped = "It has shipped.";
        for (texts, answer, proves) in [
            (&["Done."][..], "Done.", true),
            (
                &["**It has shipped** today."],
                "Hi! It has shipped today. Can I do anything else for you?",
                true,
            ),
            (
                &["Hi ana@example.com, your order has shipped today."],
                "Hi [email], your order has shipped today.",
                true,
            ),
            (&["order", r#"{"answer": "It has shipped.", "sure": true}"#], shipped, true),
            (&["A plan in more than three words.", shipped], shipped, true),
            (&["Final Answer: It has shipped."], shipped, true),
            (&["Action: refund, Action Input: 7", "Final Answer: It has shipped."], shipped, false),
            (&["refund"], "I refunded it.", false),
            (&["refund"], "Your refund is on its way.", false),
            (&[r#"{"intent": "refund"}"#], "Your refund is done.", false),
            (&[""], "", false),
        ] {
            let mut calls = ModelCalls::default();
            texts
                .iter()
                .for_each(|text| calls.add_reply(None, Reply::of(Message::assistant(*text)), None));
            assert_eq!(calls.trace(answer).tools_observed(), proves, "{texts:?}");
        }
    }
}
