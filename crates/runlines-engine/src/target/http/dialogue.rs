//! What each way of talking to an address implements.

use async_trait::async_trait;
use runlines_core::suite::HttpTarget;
use runlines_core::trace::Trace;
use serde_json::Value;

use super::transport::{Failure, Transport};
use crate::target::target_reply::TargetReply;

/// One conversation. After a failure it must be able to try the same turn again.
#[async_trait]
pub(super) trait Dialogue: Send {
    async fn turn(&mut self, transport: &Transport<'_>) -> Result<TargetReply, Failure>;

    /// Null until the server has given one out.
    fn session_id(&self) -> Value;

    /// What the agent says before the user's first message.
    async fn greeting(&mut self, _transport: &Transport<'_>) -> Result<Option<String>, Failure> {
        Ok(None)
    }

    /// At the end of the conversation, and only once: what no turn has listed.
    async fn remainder(&mut self, _target: &HttpTarget) -> Option<Trace> {
        None
    }
}

/// Unless the server gives out the id, each attempt at a trial makes up its own.
pub(super) fn first_session_id(target: &HttpTarget) -> Value {
    if target.session_id.is_some() { Value::Null } else { random_uuid().into() }
}

pub(super) fn random_uuid() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
