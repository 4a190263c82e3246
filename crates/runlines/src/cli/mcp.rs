//! `runlines mcp`: the tools with which a coding agent tests the agent that it edits.

use std::num::NonZeroU64;

use runlines_core::verdict::Exit;
use tokio_util::sync::CancellationToken;

use crate::cli::shared::{Done, Signals, positive};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The most model calls of all tool calls together, until the server is started again
    #[arg(long, value_name = "N", env = "RUNLINES_MCP_MAX_CALLS", default_value = "1000")]
    max_calls: NonZeroU64,
    /// Make no more calls once they have cost this much together
    #[arg(long, value_name = "DOLLARS", env = "RUNLINES_MCP_MAX_COST", value_parser = positive)]
    max_cost: Option<f64>,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let (mut signals, stop) = (Signals::new()?, CancellationToken::new());
        let interrupt_twice = async {
            signals.next().await;
            stop.cancel();
            signals.next().await;
        };
        tokio::select! {
            () = runlines_mcp::serve(self.max_calls.get(), self.max_cost, &stop) => {}
            () = interrupt_twice => {}
        }
        Ok(if stop.is_cancelled() { Exit::Interrupted } else { Exit::Passed })
    }
}
