//! What the store says of a chat, whichever process ran it and however that ended.

use std::collections::HashMap;

use runlines_agent::workflow::Plan;
use runlines_core::trace::ToolUse;
use runlines_core::{Message, Part, Role};
use runlines_tools::StoreError;
use runlines_tools::chats::{Chat, ChatStore, StoredTurn};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::TurnStatus;
use super::turn_keeper::PLANS_KEY;
use super::turn_lock::{TurnLocks, is_of_this_process};
use super::turn_state::{Question, Retrying, TurnState};
use super::work::{Work, WorkStatus};

#[derive(Clone)]
pub struct StoredChats {
    pub(super) store: ChatStore,
    pub(super) locks: TurnLocks,
}

/// Where a turn stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Running,
    /// For the user's approval.
    Waiting,
    /// Its process died.
    Interrupted,
    /// It has no answer, and why was not stored.
    Unanswered,
    #[serde(untagged)]
    Ended(TurnStatus),
}

/// A turn as it is shown. It changes no more once another follows it.
#[derive(Debug, Serialize)]
pub struct Transcript {
    /// The place of its first message in the chat.
    pub first: usize,
    pub entries: Vec<Entry>,
    pub standing: Standing,
    /// It runs in another process, where alone it can be stopped or approved.
    pub is_elsewhere: bool,
    pub approval: Option<Question>,
}

/// `index` is the place of a message in the chat.
#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Entry {
    Instructions {
        index: usize,
        text: String,
    },
    User {
        index: usize,
        text: String,
        /// Their media types.
        attachments: Vec<String>,
    },
    Agent {
        index: usize,
        text: String,
        /// Why it is no whole reply.
        cut: Option<String>,
    },
    Call {
        /// Of its result.
        index: Option<usize>,
        arguments: Value,
        result: Option<String>,
        work: Work,
    },
    Retrying(Retrying),
    /// The turn is over, and not by an answer.
    NoAnswer {
        standing: Standing,
        error: Option<String>,
        can_retry: bool,
    },
}

impl Standing {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Running | Self::Waiting)
    }
}

impl StoredChats {
    /// From the turn that begins at the message `first`.
    pub fn transcripts(&self, chat_id: &str, first: usize) -> Result<Vec<Transcript>, StoreError> {
        let turns = self.store.turns(chat_id, first)?;
        let count = turns.len();
        Ok(turns.into_iter().zip(1..).map(|(turn, n)| self.transcript(turn, n == count)).collect())
    }

    /// Of its last turn.
    pub fn standing(&self, chat_id: &str) -> Result<Option<Standing>, StoreError> {
        Ok(self.store.last_turn_state(chat_id)?.and_then(|state| self.standing_of(&state)))
    }

    /// Oldest first. One whose process died is cancelled.
    pub fn plans(&self, chat: &Chat) -> Result<Vec<Plan>, StoreError> {
        let stored = chat.metadata.get(PLANS_KEY).map(Vec::<Plan>::deserialize);
        let mut plans = stored.transpose()?.unwrap_or_default();
        if !plans.is_empty() && !self.standing(&chat.id)?.is_some_and(Standing::is_live) {
            plans.iter_mut().for_each(Plan::abandon);
        }
        Ok(plans)
    }

    /// `None` if only its messages were stored.
    pub(super) fn standing_of(&self, state: &TurnState) -> Option<Standing> {
        let unended = |lock: &String| match (self.locks.is_held(lock), &state.approval) {
            (true, Some(_)) => Standing::Waiting,
            (true, None) => Standing::Running,
            (false, _) => Standing::Interrupted,
        };
        state.end.map(Standing::Ended).or_else(|| state.lock.as_ref().map(unended))
    }

    fn transcript(&self, turn: StoredTurn<TurnState>, is_last: bool) -> Transcript {
        let StoredTurn { first, messages, state } = turn;
        let mut state = state.unwrap_or_else(|| TurnState::of(&messages));
        let awaits_reply = awaits_reply(&messages);
        let standing = match self.standing_of(&state) {
            Some(Standing::Interrupted) | None if !awaits_reply && state.cut.is_none() => {
                Standing::Ended(TurnStatus::Answered)
            }
            known => known.unwrap_or(Standing::Unanswered),
        };
        if !standing.is_live() {
            state.halt(WorkStatus::CutOff);
        }
        let mut entries = entries_of(first, &messages, &mut state);
        let is_cut = state.cut.is_some();
        if !state.draft.trim().is_empty() {
            let cut = (!standing.is_live()).then(|| state.why_draft_is_cut().into());
            entries.push(Entry::Agent { index: first + messages.len(), text: state.draft, cut });
        }
        entries.extend(state.retrying.map(Entry::Retrying));
        match standing {
            Standing::Running | Standing::Waiting | Standing::Ended(TurnStatus::Answered) => {}
            // The mark on the reply says it.
            Standing::Ended(TurnStatus::Cancelled) if is_cut => {}
            _ => {
                let is_spent = standing == Standing::Ended(TurnStatus::OutOfSteps);
                let can_retry = is_last && awaits_reply && !is_spent;
                entries.push(Entry::NoAnswer { standing, error: state.error, can_retry });
            }
        }
        let is_elsewhere =
            standing.is_live() && !state.lock.as_deref().is_some_and(is_of_this_process);
        Transcript { first, entries, standing, is_elsewhere, approval: state.approval }
    }
}

/// Why each reply that is not whole is not, by its place in the chat.
pub fn cut_replies(store: &ChatStore, chat_id: &str) -> Result<HashMap<usize, String>, StoreError> {
    let states = store.turns::<TurnState>(chat_id, 0)?.into_iter().filter_map(|turn| turn.state);
    Ok(states.filter_map(|state| state.cut).map(|cut| (cut.message, cut.why)).collect())
}

/// Whether the model has yet to answer the turn that these messages are.
pub(super) fn awaits_reply(messages: &[Message]) -> bool {
    messages.last().is_some_and(|last| {
        matches!(last.role, Role::User | Role::Tool) || last.tool_calls().next().is_some()
    })
}

fn entries_of(first: usize, messages: &[Message], state: &mut TurnState) -> Vec<Entry> {
    let mut works = std::mem::take(&mut state.calls).into_iter();
    let mut entries = Vec::new();
    for (index, message) in (first..).zip(messages) {
        let text = message.text().into_owned();
        match message.role {
            Role::System => entries.push(Entry::Instructions { index, text }),
            Role::User => {
                let attachments = message.parts.iter().filter_map(|part| match part {
                    Part::Image(media) | Part::Audio(media) => Some(media.media_type.clone()),
                    _ => None,
                });
                entries.push(Entry::User { index, text, attachments: attachments.collect() });
            }
            Role::Assistant if !text.trim().is_empty() => {
                let cut = state.cut.as_ref().filter(|cut| cut.message == index);
                entries.push(Entry::Agent { index, text, cut: cut.map(|cut| cut.why.clone()) });
            }
            Role::Assistant | Role::Tool => {}
        }
        for (call, mut work) in message.tool_calls().zip(&mut works) {
            work.show_waiting();
            let arguments = ToolUse::of(call, None).arguments;
            entries.push(Entry::Call { index: None, arguments, result: None, work });
        }
        for given in message.tool_results() {
            let open = entries.iter_mut().find_map(|entry| match entry {
                Entry::Call { index: at @ None, result, work, .. } if work.id == given.call_id => {
                    Some((at, result))
                }
                _ => None,
            });
            if let Some((at, result)) = open {
                (*at, *result) = (Some(index), Some(given.content.clone()));
            }
        }
    }
    entries
}
