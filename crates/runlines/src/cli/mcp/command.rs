use std::cell::RefCell;
use std::collections::HashMap;
use std::num::NonZeroU64;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use runlines_report::Exit;
use serde_json::Value;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use super::allowance::Allowance;
use super::job::Job;
use super::protocol::{Incoming, Request, send};
use crate::cli::shared::{Done, Failure, Signals, positive};

const MOST_MESSAGE_BYTES: usize = 1 << 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The most model calls of all tool calls together, until the server is started again
    #[arg(long, value_name = "N", env = "RUNLINES_MCP_MAX_CALLS", default_value = "1000")]
    max_calls: NonZeroU64,
    /// Make no more calls once they have cost this much together
    #[arg(long, value_name = "DOLLARS", env = "RUNLINES_MCP_MAX_COST", value_parser = positive)]
    max_cost: Option<f64>,
}

/// The requests under way, by id.
type Jobs = RefCell<HashMap<String, Job>>;

impl Args {
    pub(crate) async fn run(self) -> Done {
        let (allowance, jobs) =
            (Allowance::new(self.max_calls.get(), self.max_cost), Jobs::default());
        let codec =
            AnyDelimiterCodec::new_with_max_length(b"\n".into(), vec![], MOST_MESSAGE_BYTES);
        let mut lines = FramedRead::new(tokio::io::stdin(), codec);
        let (mut signals, mut answering) = (Signals::new()?, FuturesUnordered::new());
        let ending = loop {
            tokio::select! {
                line = lines.next() => match line.map(|line| line.map(|line| Incoming::read(&line))) {
                    Some(Ok(Incoming::Request(request))) => answering.push(answer(request, &allowance, &jobs)),
                    Some(Ok(Incoming::Cancel(id))) => jobs.borrow_mut().remove(&id.to_string()).iter().for_each(Job::stop),
                    Some(Ok(Incoming::Unreadable(complaint))) => send(&complaint),
                    Some(Ok(Incoming::Other)) => {}
                    Some(Err(why)) => break Err(Failure::new(format!("cannot read a message of up to 1 MiB: {why}"))),
                    None => break Ok(Exit::Passed),
                },
                Some(()) = answering.next() => {}
                () = signals.next() => break Ok(Exit::Interrupted),
            }
        };
        // The calls in flight are paid for, so their replies are awaited and kept.
        jobs.borrow().values().for_each(Job::stop);
        tokio::select! {
            () = answering.collect() => ending,
            () = signals.next() => Ok(Exit::Interrupted),
        }
    }
}

fn answer<'a>(
    request: Request,
    allowance: &'a Allowance,
    jobs: &'a Jobs,
) -> impl Future<Output = ()> {
    let (key, job) = (request.id.to_string(), Job::default());
    jobs.borrow_mut().insert(key.clone(), job.clone());
    async move {
        let response: Value = tokio::select! {
            response = request.answer(allowance, &job) => response,
            never = request.show_progress() => match never {},
        };
        // A cancelled request gets no response.
        if jobs.borrow_mut().remove(&key).is_some() {
            send(&response);
        }
    }
}
