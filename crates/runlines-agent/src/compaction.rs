//! Keeps a long conversation's requests short by summarising its old messages.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use runlines_core::text::excerpt;
use runlines_core::{Message, Part, Role, locked};
use runlines_llm::Request;
use runlines_llm::wire::drop_bound_reasoning;
use serde_json::json;

use crate::{Aside, Fatal, Hook, Model, prompts};

const BYTES_PER_TOKEN: usize = 3;
const KEPT_MESSAGES: usize = 6;
/// How much of each part the summariser reads.
const READ_CHARS: usize = 4000;
/// A chat's subagents have conversations of their own.
const REMEMBERED_SUMMARIES: usize = 16;

/// Changes requests only: the stored conversation stays whole.
pub struct Compaction {
    model: Arc<dyn Model>,
    above_tokens: usize,
    summaries: Mutex<VecDeque<Arc<Summary>>>,
}

#[derive(Default)]
struct Summary {
    of: Vec<Message>,
    text: String,
    /// How many messages the conversation had when the summary was made.
    made_at: usize,
}

impl Compaction {
    pub fn new(model: Arc<dyn Model>, above_tokens: usize) -> Self {
        Self { model, above_tokens, summaries: Mutex::default() }
    }

    /// The longest summary of how `talk` begins.
    fn known(&self, talk: &[Message]) -> Arc<Summary> {
        let summaries = locked(&self.summaries);
        let fitting = summaries.iter().filter(|summary| talk.starts_with(&summary.of));
        fitting.max_by_key(|summary| summary.of.len()).cloned().unwrap_or_default()
    }

    /// `None` if the model gives no summary.
    async fn extend(
        &self,
        known: &Arc<Summary>,
        talk: &[Message],
        cut: usize,
    ) -> Option<Arc<Summary>> {
        let old = &talk[..cut];
        let lines: Vec<_> = old[known.of.len()..].iter().flat_map(lines_of).collect();
        let prompt = prompts::SUMMARISE.render(json!({"earlier": known.text, "lines": lines}));
        let messages = [Message::user(prompt)];
        let aside = Aside { asker: "summary", model: None };
        let reply = self.model.reply_aside(aside, Request::new(&messages)).await.ok()?;
        let text = Some(reply.message.text().trim().to_owned()).filter(|text| !text.is_empty())?;
        let summary = Arc::new(Summary { of: old.to_vec(), text, made_at: talk.len() });
        let mut summaries = locked(&self.summaries);
        summaries.retain(|other| !Arc::ptr_eq(other, known));
        summaries.push_front(summary.clone());
        summaries.truncate(REMEMBERED_SUMMARIES);
        Some(summary)
    }
}

#[async_trait]
impl Hook for Compaction {
    async fn rewrite(&self, messages: &[Message]) -> Result<Option<Vec<Message>>, Fatal> {
        if tokens(messages) <= self.above_tokens {
            return Ok(None);
        }
        let (system, talk) =
            messages.split_at(messages.iter().take_while(|m| m.role == Role::System).count());
        let mut summary = self.known(talk);
        let mut from = summary.of.len();
        let cut = cut_in(talk).max(from);
        // Folding in a few short messages at every step would cost a call and save nothing.
        if tokens(system) + tokens(&talk[from..]) > self.above_tokens
            && tokens(&talk[from..cut]) > self.above_tokens / 4
        {
            summary = self.extend(&summary, talk, cut).await.unwrap_or(summary);
            from = cut;
        }
        if from == 0 {
            return Ok(None);
        }
        let instructions = system.iter().map(Message::text).collect::<Vec<_>>().join("\n\n");
        let values = json!({"instructions": instructions, "summary": summary.text, "lost": summary.of.len() < from});
        let head = Message::system(prompts::SUMMARY.render(values).trim());
        // Where the cut falls inside a turn, the message that began the turn stays as it was.
        let opener = talk.iter().take(from + 1).rposition(|message| message.role == Role::User);
        let opener = opener.filter(|&index| index < from).map(|index| &talk[index]);
        // Thinking that came before this head was signed together with another one.
        let head_since = if summary.of.len() < from { talk.len() } else { summary.made_at };
        let mut kept = talk[from..].to_vec();
        kept.iter_mut().take(head_since.saturating_sub(from)).for_each(drop_bound_reasoning);
        Ok(Some([head].into_iter().chain(opener.cloned()).chain(kept).collect()))
    }
}

/// Where the messages that are kept begin: never at a result, which would lose its call.
fn cut_in(talk: &[Message]) -> usize {
    let candidates = talk.iter().take(talk.len().saturating_sub(KEPT_MESSAGES) + 1);
    candidates.into_iter().rposition(|message| message.role != Role::Tool).unwrap_or(0)
}

fn tokens(messages: &[Message]) -> usize {
    let bytes = messages.iter().flat_map(|message| &message.parts).map(|part| match part {
        Part::Text(text) | Part::BesideCall(text) => text.len(),
        Part::ToolCall(call) => call.name.len() + call.arguments.len(),
        Part::ToolResult(result) => result.content.len(),
        Part::Reasoning(_) | Part::HostedCall(_) | Part::Image(_) | Part::Audio(_) => 0,
    });
    bytes.sum::<usize>() / BYTES_PER_TOKEN
}

fn lines_of(message: &Message) -> impl Iterator<Item = String> {
    let short = |text| excerpt(text, READ_CHARS);
    message.parts.iter().filter_map(move |part| match part {
        Part::Text(text) | Part::BesideCall(text) => {
            Some(format!("{:?}: {}", message.role, short(text)))
        }
        Part::ToolCall(call) => Some(format!("Call of {}: {}", call.name, short(&call.arguments))),
        Part::ToolResult(result) => {
            Some(format!("Result of {}: {}", result.name, short(&result.content)))
        }
        Part::Reasoning(_) | Part::HostedCall(_) | Part::Image(_) | Part::Audio(_) => None,
    })
}
