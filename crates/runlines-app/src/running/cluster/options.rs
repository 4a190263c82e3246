use std::sync::Arc;

use runlines_core::env::Env;
use runlines_core::suite::Suite;
use runlines_engine::run::Away;
use runlines_engine::{PreparedSuite, Replay};

use crate::Failure;

pub const USUAL_QUEUE: &str = "runlines";

pub struct ClusterOptions {
    /// The Temporal server. Without one the trials are played here, unless a cluster has the run
    pub address: Option<String>,
    pub task_queue: Option<String>,
    /// Leave once the cluster has the trials
    pub detach: bool,
    /// Gets the cluster's news, which comes from tasks that outlive a borrowed front end
    pub notify: fn(&str),
}

impl Default for ClusterOptions {
    fn default() -> Self {
        Self { address: None, task_queue: None, detach: false, notify: |_| {} }
    }
}

impl ClusterOptions {
    /// A prepared suite whose trials a cluster plays, if one is asked for or has them already, and
    /// else this process.
    pub(crate) async fn prepare(
        &self,
        suite: Suite,
        env: Env,
        away: Option<&Away>,
        replay: Option<Replay>,
    ) -> Result<Arc<PreparedSuite>, Failure> {
        let Some(address) = self.address.as_ref().or(away.map(|away| &away.address)) else {
            return Ok(PreparedSuite::new(suite.into(), env, replay).await?.into());
        };
        if replay.is_some() {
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
        let executor =
            super::connection::executor(address, namespace, queue, self.detach, self.notify, &env)
                .await?;
        if suite.run.parallelism == 1 {
            (self.notify)(
                "The cluster will play one trial at a time; give -w the workers' slots in all.",
            );
        }
        Ok(PreparedSuite::offstage(suite.into(), env, Some(executor)).into())
    }
}
