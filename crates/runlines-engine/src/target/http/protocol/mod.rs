//! The protocols that agent frameworks serve. Each keeps its conversation in its own way, and
//! reads its events into a `Reading`.

mod a2a;
mod a2a_card;
mod adk;
mod ag_ui;
mod ag_ui_history;
mod ai_sdk;
mod ai_sdk_message;
mod exchange;
mod langgraph;
mod langgraph_messages;
mod reading;
mod waiting;

pub(super) use a2a_card::find_card;
pub(super) use adk::app_names;
use async_trait::async_trait;
use exchange::{Exchange, UserInput};
pub(super) use langgraph::graph_names;
use reading::Reading;
use runlines_core::suite::{HttpTarget, Protocol};
use runlines_core::trace::Trace;
use serde_json::Value;
use waiting::Waiting;

use super::dialogue::Dialogue;
use super::stream_event::StreamEvent;
use super::transport::{Failure, Transport};
use crate::target::target_reply::TargetReply;

pub(super) struct ProtocolDialogue {
    exchange: Box<dyn Exchange>,
    waiting: Waiting,
}

impl ProtocolDialogue {
    pub(super) fn new(protocol: Protocol) -> Self {
        let exchange: Box<dyn Exchange> = match protocol {
            Protocol::AgUi => Box::new(ag_ui::AgUi::new()),
            Protocol::AiSdk => Box::new(ai_sdk::AiSdk::new()),
            Protocol::A2a => Box::<a2a::A2a>::default(),
            Protocol::Langgraph => Box::<langgraph::LangGraph>::default(),
            Protocol::Adk => Box::<adk::Adk>::default(),
        };
        Self { exchange, waiting: Waiting::default() }
    }
}

/// The first reply of a conversation in AG-UI, or else in the AI SDK's stream.
pub(super) fn first_reply(protocol: Protocol, events: &[StreamEvent]) -> TargetReply {
    let mut reading = Reading::after(&Waiting::default(), None);
    match protocol == Protocol::AgUi {
        true => ag_ui::read_events(events, &mut Default::default(), &mut reading),
        false => {
            ai_sdk::read_events(events, &mut ai_sdk_message::AssistantMessage::new(), &mut reading)
        }
    }
    reading.finish().0
}

#[async_trait]
impl Dialogue for ProtocolDialogue {
    async fn turn(&mut self, transport: &Transport<'_>) -> Result<TargetReply, Failure> {
        let input = UserInput::new(transport, &self.waiting.pauses)?;
        let mut reading = Reading::after(&self.waiting, input.is_refusal().then_some(input.text));
        self.exchange.exchange(transport, &input, &mut reading).await?;
        let reply;
        (reply, self.waiting) = reading.finish();
        Ok(reply)
    }

    async fn remainder(&mut self, _: &HttpTarget) -> Option<Trace> {
        std::mem::take(&mut self.waiting).into_unfinished_calls()
    }

    fn session_id(&self) -> Value {
        self.exchange.session_id().into()
    }
}
