//! An HTTP API of the user's own design: the suite gives the request and the paths in the reply.

use async_trait::async_trait;
use runlines_core::suite::HttpTarget;
use serde_json::Value;

use super::body::Body;
use super::dialogue::{Dialogue, first_session_id};
use super::reply::{reply_of, without_echoes};
use super::request::with_json;
use super::transport::{Failure, Received, Transport};
use crate::target::target_reply::TargetReply;

pub(super) struct Plain {
    session_id: Value,
}

impl Plain {
    pub(super) fn new(target: &HttpTarget) -> Self {
        Self { session_id: first_session_id(target) }
    }
}

#[async_trait]
impl Dialogue for Plain {
    async fn turn(&mut self, transport: &Transport<'_>) -> Result<TargetReply, Failure> {
        let (target, template) = (&transport.api.target, &transport.api.template);
        let mut request = transport.request(template.method.clone(), transport.url(&[])?)?;
        if let Some(body) = template.body(&transport.values)? {
            request = with_json(request, &body, target);
        }
        let Received { headers, body, broke } = transport.send(request).await?;
        let (reply, session_id) = reply_of(target, &headers, &body);
        let mut reply = without_echoes(reply, &transport.values["messages"]);
        if let Some(error) = broke {
            let shows_nothing =
                reply.answer.is_empty() && reply.trace.tool_calls().next().is_none();
            // What the user has read is not taken back by another try.
            if shows_nothing || matches!(body, Body::Whole(_)) {
                return Err(Failure::Interrupted(error));
            }
            reply.trace.target_error = Some(error);
        }
        self.session_id = session_id.unwrap_or(self.session_id.take());
        let lost = || "its reply has no session id where `session_id` points".into();
        Ok(reply.with_error(self.session_id.is_null().then(lost)))
    }

    fn session_id(&self) -> Value {
        self.session_id.clone()
    }
}
