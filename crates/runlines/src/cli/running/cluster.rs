//! The cluster's flags, which every build knows.

use std::num::NonZeroU16;

use runlines_app::running::{ClusterOptions, USUAL_QUEUE, work_for_cluster};
use runlines_core::text::printable;
use runlines_core::verdict::Exit;

use crate::cli::shared::{Done, Terminal, print_note};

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

impl From<ClusterFlags> for ClusterOptions {
    fn from(ClusterFlags { cluster, task_queue, detach }: ClusterFlags) -> Self {
        Self { address: cluster, task_queue, detach, notify }
    }
}

impl WorkerArgs {
    pub(crate) async fn run(self) -> Done {
        let (slots, terminal) = (self.slots.get().into(), Terminal::default());
        work_for_cluster(self.cluster, self.task_queue, slots, notify, &terminal).await?;
        Ok(Exit::Passed)
    }
}

fn notify(line: &str) {
    print_note(printable(line));
}
