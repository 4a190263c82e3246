//! Any HTTP API.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use reqwest::StatusCode;
use runlines_core::suite::HttpTarget;
use runlines_core::text::{excerpt, with_causes};
use serde_json::{Value, json};

use super::http_reply::{Body, read_body, reply_of};
use super::http_request::Template;
use super::said::{last_user_text, pause_or_give_up, timed_out};
use super::{LiveTarget, Session, Variables, plain_messages};
use crate::PrepareError;
use crate::calls::Meter;
use crate::event::{Event, Party};
use crate::prepared::Preparation;
use crate::trial::Halt;

pub(super) struct Http(Arc<Api>);

struct Api {
    target: HttpTarget,
    template: Template,
    client: reqwest::Client,
}

struct HttpSession {
    api: Arc<Api>,
    session_id: Value,
}

enum Failure {
    /// Another try may work.
    Passing(String, Option<Duration>),
    Lasting(Halt),
}

impl From<Halt> for Failure {
    fn from(halt: Halt) -> Self {
        Self::Lasting(halt)
    }
}

impl Http {
    pub(super) fn new(
        preparation: &Preparation<'_>,
        target: &HttpTarget,
    ) -> Result<Self, PrepareError> {
        let template = Template::new(target, preparation.env)
            .map_err(|e| PrepareError::new(Party::Target, e))?;
        Ok(Self(Arc::new(Api {
            target: target.clone(),
            template,
            client: preparation.endpoints.http(),
        })))
    }
}

#[async_trait]
impl LiveTarget for Http {
    async fn open(&self, _: &Arc<Meter>, _: Variables) -> Result<Box<dyn Session>, Halt> {
        // Unless the server gives out the id, each attempt makes up its own.
        let session_id = match self.0.target.session_id {
            Some(_) => Value::Null,
            None => random_uuid().into(),
        };
        Ok(Box::new(HttpSession { api: Arc::clone(&self.0), session_id }))
    }
}

#[async_trait]
impl Session for HttpSession {
    async fn answer(&mut self, meter: &Arc<Meter>) -> Result<Event, Halt> {
        let values = {
            let record = meter.recorder.record();
            json!({
                "message": last_user_text(&record),
                "messages": plain_messages(&record),
                "session_id": self.session_id,
                "vars": meter.recorder.trial.case.vars,
            })
        };
        meter.count(1).await?;
        let limit = meter.patience(Party::Target).timeout;
        let mut tries = 0;
        loop {
            match self.try_turn(meter, &values, limit).await {
                Ok(said) => return Ok(said),
                Err(Failure::Lasting(halt)) => return Err(halt),
                Err(Failure::Passing(error, wait)) => {
                    pause_or_give_up(meter, &mut tries, error, wait).await?
                }
            }
        }
    }
}

impl HttpSession {
    async fn try_turn(
        &mut self,
        meter: &Meter,
        values: &Value,
        limit: Duration,
    ) -> Result<Event, Failure> {
        let failed = |message: String| Halt::error(Party::Target, message);
        let mut request = self.api.template.request(&self.api.client, values).map_err(failed)?;
        if let Some(traceparent) = meter.traceparent() {
            request = request.header("traceparent", traceparent);
        }
        let started = Instant::now();
        let sent = tokio::time::timeout(limit, request.send()).await;
        let sent = sent.map_err(|_| self.after_sending(timed_out(limit)))?;
        let response = sent.map_err(|error| match error.is_connect() {
            true => Failure::Passing(with_causes(&error.without_url()), None),
            false if error.is_builder() => failed(with_causes(&error.without_url())).into(),
            false => self.after_sending(with_causes(&error.without_url())),
        })?;
        let (status, headers) = (response.status(), response.headers().clone());
        let mut body = Body::Whole(String::new());
        let read = read_body(response, &mut body);
        let read = tokio::time::timeout(limit.saturating_sub(started.elapsed()), read).await;
        let broke = read.unwrap_or_else(|_| Err(timed_out(limit))).err();
        if !status.is_success() {
            let said = if let Body::Whole(text) = &body { text.as_str() } else { "" };
            let said = excerpt(&meter.recorder.trial_runner.prepared.secrets.hide(said), 200);
            let message = format!("the server answered {status}: {said}");
            return Err(match status {
                StatusCode::UNAUTHORIZED => meter.refused(Party::Target, message).into(),
                StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                    Failure::Passing(message, runlines_llm::retry_after(&headers))
                }
                _ if status.is_server_error() => self.after_sending(message),
                _ => failed(message).into(),
            });
        }
        let (mut account, session_id) = reply_of(&self.api.target, &headers, &body);
        // A stream may echo the conversation.
        for said in values["messages"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|m| m["content"].as_str())
        {
            account.trace.other_text.retain(|text| text != said);
        }
        if let Some(error) = broke {
            let shows_nothing =
                account.answer.is_empty() && account.trace.tool_calls().next().is_none();
            // What the user has read is not taken back by another try.
            if shows_nothing || matches!(body, Body::Whole(_)) {
                return Err(self.after_sending(error));
            }
            account.trace.target_error = Some(error);
        }
        self.session_id = session_id.unwrap_or(self.session_id.take());
        let is_lost = self.session_id.is_null();
        let account = account.with_error(
            is_lost.then(|| "its reply has no session id where `session_id` points".into()),
        );
        Ok(account.said(None, started.elapsed()))
    }

    /// A server that keeps state may have taken the message, and must not get it twice.
    fn after_sending(&self, message: String) -> Failure {
        match self.api.target.keeps_state() {
            true => Halt::error(Party::Target, message).into(),
            false => Failure::Passing(message, None),
        }
    }
}

fn random_uuid() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
