use std::sync::Arc;

use super::recorder::Recorder;
use crate::calls::{ModelCaller, RoleTools, TrialLimits};
use crate::capture::CapturedFaults;
use crate::otlp::{Inbox, Receiver};

/// The parts of a trial that is being played, for the two sides of its conversation. A judge or an
/// observer gets only the `caller`.
pub(crate) struct LiveTrial {
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) limits: Arc<TrialLimits>,
    pub(crate) caller: Arc<ModelCaller>,
    pub(crate) role_tools: RoleTools,
    pub(crate) captured_faults: Arc<CapturedFaults>,
    /// Where the target's spans arrive, if the run takes any.
    pub(super) spans: Option<Arc<Inbox>>,
}

impl LiveTrial {
    pub(super) fn new(recorder: Recorder) -> Self {
        let spans = recorder.trial_runner.prepared.otlp.as_ref().map(Receiver::open);
        let (recorder, traceparent) = (Arc::new(recorder), spans.as_ref().map(|s| s.traceparent()));
        let caller = Arc::new(ModelCaller::new(Arc::clone(&recorder), traceparent));
        let (limits, (role_tools, captured_faults)) = (caller.limits.clone(), Default::default());
        Self { recorder, limits, caller, role_tools, captured_faults, spans }
    }

    pub(crate) fn traceparent(&self) -> Option<String> {
        self.spans.as_ref().map(|spans| spans.traceparent())
    }
}
