//! A round's workflow, as the client sees it.

use std::time::Duration;

use runlines_engine::Stop;
use temporalio_client::errors::{WorkflowGetResultError, WorkflowStartError};
use temporalio_client::tonic::Code;
use temporalio_client::{Client, WorkflowHandle, WorkflowIdReusePolicy, WorkflowStartOptions};

use crate::connection::describe;
use crate::error::with_causes;
use crate::workflow::{Round, Stretch};
use crate::{Cluster, ClusterError, Notify};

const RETRY_EVERY: Duration = Duration::from_secs(1);

pub(super) struct Watch<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) id: String,
    pub(super) trials: Stretch,
    pub(super) notify: Notify,
}

impl Watch<'_> {
    /// Does nothing if Temporal knows the workflow, running or ended. If it has forgotten it, the
    /// trials that have ended are passed over.
    pub(super) async fn start(&self) -> Result<(), ClusterError> {
        let options = WorkflowStartOptions::new(self.cluster.queue.clone(), self.id.clone())
            .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate);
        match self.cluster.temporal.start_workflow(Round::run, self.trials, options.build()).await {
            Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(()),
            Err(WorkflowStartError::Rpc(status)) => Err(self.cluster.failed(describe(&status))),
            Err(error) => Err(self.cluster.failed(with_causes(&error))),
        }
    }

    /// The round is stopped through PostgreSQL too, so a failure here only delays its end.
    pub(super) async fn cancel(&self) {
        let _ = self.handle().cancel(Default::default()).await;
    }

    /// Waits through any outage, and gives what Temporal knows of an early end.
    pub(super) async fn end(&self) -> Result<Option<Stop>, ClusterError> {
        let mut has_told = false;
        loop {
            match self.handle().get_result(Default::default()).await {
                Ok(left) => return Ok(left.problem.map(Stop::Cluster)),
                Err(WorkflowGetResultError::Cancelled { .. }) => {
                    return Ok(Some(Stop::Interrupted));
                }
                Err(WorkflowGetResultError::NotFound(_)) => self.start().await?,
                Err(WorkflowGetResultError::Rpc(status)) => {
                    let why = describe(&status);
                    if matches!(status.code(), Code::Unauthenticated | Code::PermissionDenied) {
                        return Err(self.cluster.failed(why));
                    }
                    if !std::mem::replace(&mut has_told, true) {
                        (self.notify)(&format!("Waiting for Temporal: {why}"));
                    }
                }
                Err(ended) if ended.is_workflow_outcome() => {
                    return Ok(Some(Stop::Cluster(with_causes(&ended))));
                }
                Err(error) => return Err(self.cluster.failed(with_causes(&error))),
            }
            tokio::time::sleep(RETRY_EVERY).await;
        }
    }

    fn handle(&self) -> WorkflowHandle<Client, Round> {
        self.cluster.temporal.get_workflow_handle(self.id.clone())
    }
}
