//! A target that is a plain function of the user's last message.

use std::sync::Arc;

use async_trait::async_trait;
use runlines_core::Message;
use runlines_core::trace::Trace;

use super::{LiveTarget, Session, Variables};
use crate::PreparedSuite;
use crate::event::Event;
use crate::trial::{Halt, LiveTrial};

#[derive(Clone, Copy)]
struct StandIn(fn(&str) -> String);

impl PreparedSuite {
    /// Puts `reply` in the target's place. It calls no tool and spends nothing.
    pub fn with_stand_in(mut self, reply: fn(&str) -> String) -> Self {
        self.target = Box::new(StandIn(reply));
        self
    }
}

#[async_trait]
impl LiveTarget for StandIn {
    async fn open(&self, _: &Arc<LiveTrial>, _: Variables) -> Result<Box<dyn Session>, Halt> {
        Ok(Box::new(*self))
    }

    fn may_be_silent(&self) -> bool {
        true
    }
}

#[async_trait]
impl Session for StandIn {
    async fn answer(&mut self, live: &Arc<LiveTrial>) -> Result<Event, Halt> {
        let record = live.recorder.record();
        let said = record.exchanges.last().map(|exchange| exchange.user.text()).unwrap_or_default();
        let trace = Trace {
            total_llm_calls: Some(0),
            total_tokens: Some(0),
            total_cost_usd: Some(0.0),
            total_duration_ms: Some(0.0),
            ..Trace::observed(Vec::new())
        };
        let message = Message::assistant(self.0(&said));
        Ok(Event::TargetSaid { message, trace, reported: None, out_of_steps: false })
    }
}
