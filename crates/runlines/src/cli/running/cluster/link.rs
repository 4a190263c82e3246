use std::sync::Arc;

use runlines_cluster::{Cluster, Dispatcher, Place};
use runlines_core::env::Env;
use runlines_core::text::{counted, printable};
use runlines_engine::Control;
use runlines_engine::run::RemoteExecutor;
use runlines_report::Exit;

use crate::cli::shared::{Done, Failure, heed_signals, print_note};

pub(super) async fn executor(
    address: &str,
    namespace: Option<&str>,
    queue: &str,
    detaches: bool,
    env: &Env,
) -> Result<Arc<dyn RemoteExecutor>, Failure> {
    let (address, namespace) = (Some(address.into()), namespace.map(Into::into));
    let cluster = Cluster::connect(Place { address, namespace, queue: queue.into() }, env).await?;
    if !cluster.has_workers().await? {
        print_plainly(&format!(
            "The trials will wait for a worker: runlines worker --cluster {} --task-queue {queue}",
            cluster.address
        ));
    }
    Ok(Arc::new(Dispatcher { cluster, detaches, notify: print_plainly }))
}

pub(super) async fn work(address: Option<String>, queue: String, slots: usize) -> Done {
    let home = std::env::current_dir()?;
    let place = Place { address, namespace: None, queue };
    let cluster = Cluster::connect(place, &runlines_suite::environment(&home)?).await?;
    let Cluster { address, queue, .. } = &cluster;
    let greeting = format!("Taking {} at once from {queue} at {address}", counted(slots, "trial"));
    let control = Control::default();
    let work = async {
        print_plainly(&greeting);
        runlines_cluster::work(cluster, slots, home, &control, print_plainly).await
    };
    tokio::select! {
        biased;
        () = heed_signals(&control, print_plainly) => {}
        worked = work => worked.map_err(|error| Failure::from(error).exiting(Exit::Incomplete))?,
    }
    Ok(Exit::Passed)
}

fn print_plainly(line: &str) {
    print_note(printable(line));
}
