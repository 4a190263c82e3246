//! What each kind of target implements.

use std::sync::Arc;

use async_trait::async_trait;

use crate::calls::RoleModel;
use crate::event::{Event, Party};
use crate::trial::{Halt, LiveTrial};

/// What the user's own code is told about its trial, as environment variables.
pub(crate) type Variables = Vec<(&'static str, String)>;

#[async_trait]
pub(crate) trait LiveTarget: Send + Sync {
    async fn open(
        &self,
        live: &Arc<LiveTrial>,
        variables: Variables,
    ) -> Result<Box<dyn Session>, Halt>;

    /// The model that plays it, if runlines runs its loop.
    fn role_model(&self) -> Option<&RoleModel> {
        None
    }

    /// Whether a turn with neither words nor calls is a turn to judge, and no error.
    fn may_be_silent(&self) -> bool {
        false
    }

    /// Whether it greets the user before the first message.
    fn speaks_first(&self) -> bool {
        false
    }

    async fn dismiss(&self) {}
}

/// The target's side of one attempt at a trial.
#[async_trait]
pub(crate) trait Session: Send {
    /// Answers the user's last message, as an `Event::TargetSaid`.
    async fn answer(&mut self, live: &Arc<LiveTrial>) -> Result<Event, Halt>;

    /// After the last message: the last reply once more, if the target has since added to it.
    async fn late_reply(&mut self, _meter: &Arc<LiveTrial>) -> Option<Event> {
        None
    }

    /// What a target that speaks first says.
    async fn greeting(&mut self, _meter: &Arc<LiveTrial>) -> Result<Option<String>, Halt> {
        Ok(None)
    }

    /// The id under which the agent's server keeps the conversation.
    fn id(&self) -> Option<String> {
        None
    }

    async fn close(self: Box<Self>) {}
}

/// Stored conversations are judged without a target.
pub(crate) struct Absent;

#[async_trait]
impl LiveTarget for Absent {
    async fn open(&self, _: &Arc<LiveTrial>, _: Variables) -> Result<Box<dyn Session>, Halt> {
        Err(Halt::error(Party::Target, "the suite names no target"))
    }
}
