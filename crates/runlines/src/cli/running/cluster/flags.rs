use std::num::NonZeroU16;

use runlines_core::env::Env;
use runlines_core::suite::Suite;
use runlines_engine::PreparedSuite;
use runlines_engine::run::Away;

use super::link;
use crate::cli::shared::{Done, Failure, print_note};

const USUAL_QUEUE: &str = "runlines";

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct ClusterFlags {
    /// Have the workers of this Temporal server play the trials
    #[arg(long, value_name = "ADDRESS")]
    cluster: Option<String>,
    /// The workers' task queue [default: runlines]
    #[arg(long, value_name = "NAME", requires = "cluster")]
    task_queue: Option<String>,
    /// Leave once the cluster has the trials. `resume` attaches again
    #[arg(long, requires = "cluster")]
    detach: bool,
}

#[derive(clap::Args)]
pub(crate) struct WorkerArgs {
    /// The Temporal server [default: TEMPORAL_ADDRESS, else localhost:7233]
    #[arg(long, value_name = "ADDRESS")]
    cluster: Option<String>,
    /// The task queue to take trials from
    #[arg(long, value_name = "NAME", default_value = USUAL_QUEUE)]
    task_queue: String,
    /// Trials at once on this worker
    #[arg(long, value_name = "N", default_value = "8")]
    slots: NonZeroU16,
}

impl ClusterFlags {
    /// A prepared suite whose trials a cluster plays, if one is asked for or has them already.
    pub(crate) async fn prepared(
        &self,
        suite: &Suite,
        env: &Env,
        away: Option<&Away>,
        replays: bool,
    ) -> Result<Option<PreparedSuite>, Failure> {
        let Some(address) = self.cluster.as_ref().or(away.map(|away| &away.address)) else {
            return Ok(None);
        };
        if replays {
            return Err(Failure::new("a replay needs its run's folder, which workers do not have"));
        }
        if !suite.run.flaky_sources.is_empty() {
            return Err(Failure::new(
                "--flaky-sources does not work on a cluster\nUse `runlines blame` on the finished run.",
            ));
        }
        let queue = away.map(|away| &away.queue).or(self.task_queue.as_ref());
        let queue = queue.map_or(USUAL_QUEUE, String::as_str);
        let namespace = away.map(|away| away.namespace.as_str());
        let executor = link::executor(address, namespace, queue, self.detach, env).await?;
        if suite.run.parallelism == 1 {
            print_note(
                "The cluster will play one trial at a time; give -w the workers' slots in all.",
            );
        }
        Ok(Some(PreparedSuite::offstage(suite.clone().into(), env.clone(), Some(executor))))
    }
}

impl WorkerArgs {
    pub(crate) async fn run(self) -> Done {
        link::work(self.cluster, self.task_queue, self.slots.get().into()).await
    }
}
