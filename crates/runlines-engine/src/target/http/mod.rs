//! An agent at an address: any HTTP API, a known protocol, or a WebSocket.

mod body;
mod detect;
mod dialogue;
mod events;
mod guess;
mod plain;
mod protocol;
mod reply;
mod request;
mod socket;
mod stream_event;
mod streamed_calls;
mod transport;

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
pub(crate) use detect::{Detected, detect};
use dialogue::Dialogue;
use reqwest::StatusCode;
use runlines_core::ErrorSource;
use runlines_core::suite::HttpTarget;
use runlines_core::text::text_of;
use serde_json::json;
use transport::{Api, Failure, Transport};

use super::live::{LiveTarget, Session, Variables};
use super::said::{last_user_text, pause_or_give_up, plain_messages};
use crate::PrepareError;
use crate::event::{Event, Party};
use crate::prepared::Preparation;
use crate::trial::{Halt, LiveTrial};

pub(super) struct Http(Arc<Api>);

struct HttpSession {
    api: Arc<Api>,
    dialogue: Box<dyn Dialogue>,
    scratch: Option<String>,
}

impl Http {
    pub(super) fn new(
        preparation: &Preparation<'_>,
        target: &HttpTarget,
    ) -> Result<Self, PrepareError> {
        let api = Api::new(target, preparation.env, &preparation.endpoints);
        Ok(Self(api.map_err(|error| PrepareError::new(Party::Target, error))?.into()))
    }
}

#[async_trait]
impl LiveTarget for Http {
    async fn open(
        &self,
        _: &Arc<LiveTrial>,
        variables: Variables,
    ) -> Result<Box<dyn Session>, Halt> {
        let target = &self.0.target;
        let dialogue: Box<dyn Dialogue> = match (target.protocol, &target.end_of_turn) {
            (Some(protocol), _) => Box::new(protocol::ProtocolDialogue::new(protocol)),
            (None, Some(end)) => Box::new(socket::Socket::new(target, end)),
            (None, None) => Box::new(plain::Plain::new(target)),
        };
        let scratch = variables.into_iter().find(|(name, _)| *name == "RUNLINES_SCRATCH");
        let scratch = scratch.map(|(_, path)| path);
        Ok(Box::new(HttpSession { api: Arc::clone(&self.0), dialogue, scratch }))
    }

    fn speaks_first(&self) -> bool {
        self.0.target.speaks_first
    }
}

#[async_trait]
impl Session for HttpSession {
    async fn greeting(&mut self, live: &Arc<LiveTrial>) -> Result<Option<String>, Halt> {
        let (api, mut tries) = (Arc::clone(&self.api), 0);
        let transport = self.transport(&api, live);
        loop {
            match self.dialogue.greeting(&transport).await {
                Ok(greeting) => return Ok(greeting),
                Err(failure) => wait_to_retry(&api, live, &mut tries, failure).await?,
            }
        }
    }

    async fn answer(&mut self, live: &Arc<LiveTrial>) -> Result<Event, Halt> {
        let (api, mut tries) = (Arc::clone(&self.api), 0);
        let transport = self.transport(&api, live);
        live.limits.count(1).await?;
        loop {
            let started = Instant::now();
            match self.dialogue.turn(&transport).await {
                Ok(reply) => return Ok(reply.said(None, started.elapsed())),
                Err(failure) => wait_to_retry(&api, live, &mut tries, failure).await?,
            }
        }
    }

    async fn late_reply(&mut self, live: &Arc<LiveTrial>) -> Option<Event> {
        let record = live.recorder.record();
        let last = record.exchanges.last()?.answer.as_ref()?;
        let rest = self.dialogue.remainder(&self.api.target).await?;
        let mut trace = last.trace.clone();
        trace.spans.extend(rest.spans);
        trace.other_text.extend(rest.other_text);
        trace.coverage.words.and(&rest.coverage.words);
        trace.coverage.tool_calls.and(&rest.coverage.tool_calls);
        trace.target_error = trace.target_error.or(rest.target_error);
        let message = last.message.clone();
        Some(Event::TargetSaid { message, trace, reported: None, out_of_steps: false })
    }

    fn id(&self) -> Option<String> {
        Some(self.dialogue.session_id()).filter(|id| !id.is_null()).as_ref().map(text_of)
    }
}

impl HttpSession {
    fn transport<'a>(&self, api: &'a Api, live: &'a LiveTrial) -> Transport<'a> {
        let (record, trial) = (live.recorder.record(), &live.recorder.trial);
        let values = json!({
            "message": last_user_text(&record),
            "messages": plain_messages(&record),
            "session_id": self.dialogue.session_id(),
            "trial": trial.id,
            "case": trial.case.written_id(),
            "scratch": self.scratch,
            "vars": trial.case.vars,
        });
        Transport {
            api,
            values,
            limit: live.limits.patience(Party::Target).timeout,
            traceparent: live.traceparent(),
            secrets: &live.recorder.trial_runner.prepared.secrets,
        }
    }
}

/// Gives an error if there is to be no further try.
async fn wait_to_retry(
    api: &Api,
    live: &LiveTrial,
    tries: &mut u32,
    failure: Failure,
) -> Result<(), Halt> {
    let message = failure.to_string();
    // A server that keeps state may have taken the message, and must not get it twice.
    let may_repeat = !api.target.keeps_state();
    let wait = match failure {
        Failure::Status { status: StatusCode::UNAUTHORIZED, .. } => {
            return Err(live.limits.refused(Party::Target, message));
        }
        Failure::Status {
            status: StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE,
            retry_after,
            ..
        } => retry_after,
        Failure::Status { status, .. } if status.is_server_error() && may_repeat => None,
        Failure::Unreachable(_) => None,
        Failure::Interrupted(_) if may_repeat => None,
        Failure::UnclearAnswer(_) => return Err(Halt::error(ErrorSource::Tester, message)),
        _ => return Err(Halt::error(Party::Target, message)),
    };
    pause_or_give_up(live, tries, message, wait).await
}
