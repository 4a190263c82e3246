//! A turn, from its stored question to its stored end.

use std::sync::Arc;

use runlines_agent::{Agent, Cancelled, Fatal, TurnEnd};
use runlines_core::Message;
use runlines_llm::Finish;
use runlines_tools::StoreError;
use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;

use super::open_chat::OpenChat;
use super::turn_lock::TurnLock;
use super::work::WorkStatus;
use super::{Happening, TurnReport, TurnStatus};
use crate::Equipment;

#[must_use = "a turn that is not played reads as interrupted"]
pub struct Turn {
    pub(super) chat: Arc<OpenChat>,
    pub(super) message: Option<Message>,
    pub(super) model: Option<String>,
    pub(super) cancel: CancellationToken,
    pub(super) lock: TurnLock,
    pub(super) _floor: OwnedMutexGuard<()>,
}

struct Answer {
    text: String,
    cut: Option<String>,
}

impl Turn {
    /// To stop it call [`crate::Harness::cancel`], and let this future end.
    pub async fn play(mut self) -> TurnReport {
        let chat = self.chat.clone();
        let ended = tokio::select! {
            biased;
            ended = self.answer() => ended,
            never = chat.keeper.write_changes() => match never {},
        };
        let (spend, answer) = (chat.chat_model.take_spend(), String::new());
        let mut report =
            TurnReport { status: TurnStatus::Error, answer, cut: None, error: None, spend };
        match ended {
            Ok(Some(Answer { text, cut })) => {
                (report.status, report.answer, report.cut) = (TurnStatus::Answered, text, cut);
            }
            Ok(None) => {
                let why =
                    format!("the model was still calling tools after {} steps", chat.max_steps);
                (report.status, report.error) = (TurnStatus::OutOfSteps, Some(why));
            }
            Err(error) if error.is::<Cancelled>() => report.status = TurnStatus::Cancelled,
            Err(error) => report.error = Some(chat.keeper.secrets.hide(&error.to_string()).into()),
        }
        if let Err(error) = self.keep_end(&report) {
            report.status = TurnStatus::Error;
            report.error.get_or_insert(error.to_string());
        }
        drop(self.lock);
        chat.chat_recorder.event_sender.notify(Happening::TurnEnded(report.clone()));
        report
    }

    /// `None` if the steps ran out.
    async fn answer(&mut self) -> Result<Option<Answer>, Fatal> {
        let chat = &self.chat;
        chat.chat_model.choose(self.model.as_deref())?;
        let mut messages = chat.history(self.message.take())?;
        let Equipment { providers, hooks, .. } = &chat.equipment;
        let agent = Agent::new(chat.chat_model.as_ref(), providers, chat.max_steps);
        let agent = agent.with_hooks(hooks).with_cancel(self.cancel.clone());
        let end = agent.run(&mut messages, &chat.chat_recorder).await?;
        let TurnEnd::Answered(reply) = end else { return Ok(None) };
        let text = reply.message.text();
        let cut = match reply.finish {
            Finish::Broken => return Err(reply.flaw().unwrap_or_default().into()),
            Finish::Length if text.trim().is_empty() => {
                return Err("the answer was empty at the output cap; raise --max-tokens".into());
            }
            Finish::Length => Some("the reply was cut off at the token limit".into()),
            _ => reply.flaw(),
        };
        if text.trim().is_empty() {
            return Err(cut.unwrap_or("the model's answer was empty".into()).into());
        }
        chat.chat_recorder.keep(&reply.message, cut.as_deref())?;
        Ok(Some(Answer { text: chat.keeper.secrets.hide(&text).into(), cut }))
    }

    fn keep_end(&self, report: &TurnReport) -> Result<(), StoreError> {
        let keeper = &self.chat.keeper;
        keeper.change(|state| {
            (state.lock, state.end) = (None, Some(report.status));
            state.error.clone_from(&report.error);
            state.halt(WorkStatus::Cancelled);
        });
        keeper.write_plans(&self.chat.plans.all())?;
        match report.status {
            TurnStatus::Cancelled => keeper.append_draft(),
            // A retry replaces the draft of a turn that failed; a new message keeps it.
            _ => keeper.write_now(),
        }
    }
}
