//! One open chat, and a turn in it.

use std::sync::{Arc, Mutex};

use runlines_agent::workflow::Plans;
use runlines_agent::{
    Agent, Cancelled, Fatal, ToolError, TurnEnd, add_step, result_of, unanswered_calls,
};
use runlines_core::text::excerpt;
use runlines_core::{Message, Role, locked};
use runlines_llm::Finish;
use runlines_tools::StoreError;
use tokio_util::sync::CancellationToken;

use super::approvals::Approvals;
use super::chat_model::ChatModel;
use super::chat_recorder::ChatRecorder;
use super::{Happening, TurnReport, TurnStatus};
use crate::Equipment;

/// Where a chat's plans are kept in its metadata.
pub(super) const PLANS_KEY: &str = "plans";
const TITLE_CHARS: usize = 60;

pub(super) struct OpenChat {
    pub(super) equipment: Equipment,
    pub(super) plans: Arc<Plans>,
    pub(super) approvals: Arc<Approvals>,
    pub(super) chat_model: Arc<ChatModel>,
    pub(super) chat_recorder: ChatRecorder,
    pub(super) instructions: String,
    pub(super) max_steps: u32,
    /// Of the latest turn.
    pub(super) cancel: Mutex<CancellationToken>,
    /// Held for the length of a turn.
    pub(super) floor: tokio::sync::Mutex<()>,
}

impl OpenChat {
    pub(super) async fn turn(&self, message: Message, model: Option<&str>) -> TurnReport {
        let cancel = CancellationToken::new();
        std::mem::replace(&mut *locked(&self.cancel), cancel.clone()).cancel();
        let _floor = self.floor.lock().await;
        let ended = self.play(message, model, cancel).await;
        let failed = |status, why: String| (status, String::new(), Some(why));
        let (status, answer, error) = match ended {
            Ok(Some(answer)) => (TurnStatus::Answered, answer, None),
            Ok(None) => {
                let why =
                    format!("the model was still calling tools after {} steps", self.max_steps);
                failed(TurnStatus::OutOfSteps, why)
            }
            Err(error) if error.is::<Cancelled>() => (TurnStatus::Cancelled, String::new(), None),
            Err(error) => failed(
                TurnStatus::Error,
                self.chat_recorder.secrets.hide(&error.to_string()).into(),
            ),
        };
        let report = TurnReport { status, answer, error, spend: self.chat_model.take_spend() };
        self.chat_recorder.event_sender.notify(Happening::TurnEnded(report.clone()));
        report
    }

    /// The answer, or `None` if the steps ran out.
    async fn play(
        &self,
        message: Message,
        model: Option<&str>,
        cancel: CancellationToken,
    ) -> Result<Option<String>, Fatal> {
        self.chat_model.choose(model)?;
        let mut messages = self.history(&message)?;
        self.chat_recorder.keep(&message)?;
        messages.push(message);
        let Equipment { providers, hooks, .. } = &self.equipment;
        let agent = Agent::new(self.chat_model.as_ref(), providers, self.max_steps);
        let end = agent
            .with_hooks(hooks)
            .with_cancel(cancel)
            .run(&mut messages, &self.chat_recorder)
            .await;
        self.keep_plans()?;
        let TurnEnd::Answered(reply) = end? else { return Ok(None) };
        let answer = reply.message.text();
        match (answer.trim().is_empty(), reply.finish) {
            (true, Finish::Length) => {
                Err("the answer was empty at the output cap; raise --max-tokens".into())
            }
            (true, _) => Err("the model's answer was empty".into()),
            (false, _) => {
                self.chat_recorder.keep(&reply.message)?;
                Ok(Some(self.chat_recorder.secrets.hide(&answer).into()))
            }
        }
    }

    /// The stored messages, made fit to go before `next`.
    fn history(&self, next: &Message) -> Result<Vec<Message>, StoreError> {
        let (store, id) = (&self.chat_recorder.store, &self.chat_recorder.event_sender.chat_id);
        let mut messages = Vec::new();
        store.messages(id)?.into_iter().for_each(|message| add_step(&mut messages, message));
        if messages.is_empty() && store.get(id)?.is_some_and(|chat| chat.title.is_none()) {
            store.rename(
                id,
                &excerpt(&self.chat_recorder.secrets.hide(&next.text()), TITLE_CHARS),
            )?;
        }
        // The process was killed while these ran. Running them again could do their work twice.
        for call in unanswered_calls(&messages) {
            let result =
                result_of(&call, Err(ToolError("the call was cut off, and may have run".into())));
            store.append(id, &result)?;
            add_step(&mut messages, result);
        }
        if !self.instructions.is_empty() {
            let system = Message::system(&self.instructions);
            match messages.first_mut() {
                Some(first) if first.role == Role::System => *first = system,
                Some(_) => messages.insert(0, system),
                None => {
                    self.chat_recorder.keep(&system)?;
                    messages.push(system);
                }
            }
        }
        Ok(messages)
    }

    fn keep_plans(&self) -> Result<(), StoreError> {
        let plans = self.plans.all();
        if plans.is_empty() {
            return Ok(());
        }
        let mut plans = serde_json::to_value(plans)?;
        self.chat_recorder.secrets.hide_in_json(&mut plans);
        self.chat_recorder.store.set_metadata(
            &self.chat_recorder.event_sender.chat_id,
            PLANS_KEY,
            &plans,
        )
    }
}
