use std::sync::Arc;

use runlines_core::Message;
use runlines_llm::Patience;

use super::turn::{AgentTurn, take_turn};
use super::{ModelCaller, RoleModel, RoleTools};
use crate::event::Party;
use crate::otlp::{Inbox, Receiver};
use crate::trial::{Halt, Recorder};

/// The parts of a trial that is being played.
pub(crate) struct Meter {
    pub(crate) caller: Arc<ModelCaller>,
    /// Where the target's spans arrive, if the run takes any.
    pub(crate) spans: Option<Arc<Inbox>>,
    pub(crate) role_tools: RoleTools,
    pub(crate) captured_faults: Arc<crate::capture::CapturedFaults>,
}

impl std::ops::Deref for Meter {
    type Target = ModelCaller;

    fn deref(&self) -> &ModelCaller {
        &self.caller
    }
}

impl Meter {
    pub(crate) fn new(recorder: Recorder) -> Self {
        let spans = recorder.trial_runner.prepared.otlp.as_ref().map(Receiver::open);
        let traceparent = spans.as_ref().map(|spans| spans.traceparent());
        let caller = ModelCaller::new(recorder.into(), traceparent).into();
        Self { caller, spans, role_tools: RoleTools::default(), captured_faults: Arc::default() }
    }

    pub(crate) fn traceparent(&self) -> Option<String> {
        self.spans.as_ref().map(|spans| spans.traceparent())
    }

    pub(crate) fn patience(&self, party: Party) -> Patience {
        self.limits.patience(party)
    }

    pub(crate) async fn admit_turn(&self) -> Result<(), Halt> {
        self.limits.admit_turn().await
    }

    pub(crate) async fn count(&self, calls: u64) -> Result<(), Halt> {
        self.limits.count(calls).await
    }

    pub(crate) fn refused(&self, party: Party, message: String) -> Halt {
        self.limits.refused(party, message)
    }

    pub(crate) async fn turn(
        &self,
        role_model: &RoleModel,
        messages: &mut Vec<Message>,
    ) -> Result<AgentTurn, Halt> {
        take_turn(&self.caller, &self.role_tools, role_model, messages).await
    }
}
