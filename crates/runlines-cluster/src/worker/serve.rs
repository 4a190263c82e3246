use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use runlines_engine::Control;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use super::Trials;
use super::activity::HEARTBEAT;
use super::prepared_suites::PreparedSuites;
use crate::error::with_causes;
use crate::workflow::{Batch, Round};
use crate::{Cluster, ClusterError, Notify};

const WORKFLOW_SLOTS: usize = 100;
const KEEP_IDLE_CASTS: Duration = Duration::from_secs(30);
const GLANCE: Duration = Duration::from_millis(100);

/// Plays up to `slots` trials at once, with the files under `home`. Once `control` is drained, each
/// finishes its call in flight and goes to another worker.
pub async fn work(
    cluster: Cluster,
    slots: usize,
    home: PathBuf,
    control: &Control,
    notify: Notify,
) -> Result<(), ClusterError> {
    let name = own_name();
    let prepared_suites =
        Arc::new(PreparedSuites::new(cluster.store.clone(), home, name.clone(), notify));
    let trials = Trials {
        store: cluster.store.clone(),
        prepared_suites: prepared_suites.clone(),
        name,
        notify,
    };
    let failed = |error: &dyn std::error::Error| cluster.failed(with_causes(error));
    let runtime = Runtime::from_current_tokio(Default::default()).map_err(|e| failed(&e))?;
    let options = options(&cluster.queue, slots, trials).map_err(|e| failed(&e))?;
    let mut worker =
        Worker::new(&runtime, cluster.temporal.clone(), options).map_err(|e| failed(&e))?;
    let shut_down = worker.shutdown_handle();
    let tend = async {
        while control.stop().is_none() {
            tokio::time::sleep(GLANCE).await;
            prepared_suites.dismiss_idle(KEEP_IDLE_CASTS).await;
        }
        shut_down();
        control.aborted().await;
    };
    tokio::select! {
        ended = worker.run() => ended.map_err(|e| failed(&e))?,
        () = tend => return Ok(()),
        () = control.aborted() => return Ok(()),
    }
    prepared_suites.dismiss_idle(Duration::ZERO).await;
    Ok(())
}

fn options(
    queue: &str,
    slots: usize,
    trials: Trials,
) -> Result<WorkerOptions, temporalio_sdk::WorkflowRegistrationError> {
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_SLOTS))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
    let build = concat!("runlines-", env!("CARGO_PKG_VERSION"));
    let options = WorkerOptions::new(queue)
        .client_identity_override(trials.name.clone())
        .deployment_options(WorkerDeploymentOptions::from_build_id(build.into()))
        .tuner(tuner.build())
        .max_heartbeat_throttle_interval(HEARTBEAT)
        // A batch starts nothing while it waits for the worker that last had it.
        .sticky_queue_schedule_to_start_timeout(Duration::from_secs(5))
        .graceful_shutdown_period(Duration::ZERO)
        .register_activities(trials);
    Ok(options.register_workflow::<Round>()?.register_workflow::<Batch>()?.build())
}

/// As Temporal's own workers are named.
fn own_name() -> String {
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").ok();
    let host = host.or_else(|| std::env::var("HOSTNAME").ok()).unwrap_or("unknown".into());
    format!("{}@{}", std::process::id(), host.trim())
}
