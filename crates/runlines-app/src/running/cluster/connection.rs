use std::sync::Arc;

use runlines_cluster::{Cluster, Dispatcher, Place};
use runlines_core::env::Env;
use runlines_core::text::counted;
use runlines_core::verdict::Exit;
use runlines_engine::Control;
use runlines_engine::run::RemoteExecutor;

use crate::{Failure, Frontend};

pub(super) async fn executor(
    address: &str,
    namespace: Option<&str>,
    queue: &str,
    detaches: bool,
    notify: fn(&str),
    env: &Env,
) -> Result<Arc<dyn RemoteExecutor>, Failure> {
    let (address, namespace) = (Some(address.into()), namespace.map(Into::into));
    let cluster = Cluster::connect(Place { address, namespace, queue: queue.into() }, env).await?;
    if !cluster.has_workers().await? {
        notify(&format!(
            "The trials will wait for a worker: runlines worker --cluster {} --task-queue {queue}",
            cluster.address
        ));
    }
    Ok(Arc::new(Dispatcher { cluster, detaches, notify }))
}

/// Plays the trials of `queue` until the user stops it.
pub async fn work_for_cluster(
    address: Option<String>,
    queue: String,
    slots: usize,
    notify: fn(&str),
    ui: &dyn Frontend,
) -> Result<(), Failure> {
    let home = std::env::current_dir()?;
    let place = Place { address, namespace: None, queue };
    let cluster = Cluster::connect(place, &runlines_suite::environment(&home)?).await?;
    let Cluster { address, queue, .. } = &cluster;
    let greeting = format!("Taking {} at once from {queue} at {address}", counted(slots, "trial"));
    let control = Control::default();
    let work = async {
        notify(&greeting);
        runlines_cluster::work(cluster, slots, home, &control, notify).await
    };
    ui.stoppable(&control, work)
        .await
        .map_err(|error| Failure::from(error).exiting(Exit::Incomplete))
}
