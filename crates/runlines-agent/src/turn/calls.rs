//! Running the tool calls of one reply.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use runlines_core::{Message, ToolCall, ToolSpec, locked};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::steps::result_of;
use super::{
    Agent, AgentEvent, Caller, Fatal, Parent, Sink, ToolError, ToolProvider, add_step,
    unanswered_calls,
};

/// The result of a call whose turn was cancelled.
pub const CALL_CANCELLED: &str = "the call was cancelled";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_RESULT_BYTES: usize = 1 << 20;
const MOST_AT_ONCE: usize = 16;

type Output = Result<String, ToolError>;

/// The tools on offer at one step, and who runs each.
#[derive(Default)]
pub(crate) struct Offer<'a> {
    pub(crate) specs: Vec<ToolSpec>,
    runners: HashMap<String, Runner<'a>>,
}

#[derive(Clone, Copy)]
struct Runner<'a> {
    provider: &'a dyn ToolProvider,
    read_only: bool,
    timeout: Duration,
}

impl<'a> Offer<'a> {
    pub(crate) async fn of(providers: &'a [Arc<dyn ToolProvider>]) -> Result<Self, Fatal> {
        let mut offer = Self::default();
        for provider in providers {
            for tool in provider.tools().await? {
                offer.runners.entry(tool.spec.name.clone()).or_insert_with(|| {
                    offer.specs.push(tool.spec);
                    let timeout = tool.timeout.unwrap_or(DEFAULT_TIMEOUT);
                    Runner { provider: provider.as_ref(), read_only: tool.read_only, timeout }
                });
            }
        }
        Ok(offer)
    }

    fn changes_nothing(&self, call: &ToolCall) -> bool {
        self.runners.get(&call.name).is_none_or(|runner| runner.read_only)
    }
}

impl Agent<'_> {
    /// Gives each open call its result, and says whether there was any. Read-only neighbours run
    /// at once; a call that may change something runs alone, in its place.
    pub(super) async fn answer_calls(
        &self,
        offer: &Offer<'_>,
        messages: &mut Vec<Message>,
        sink: &dyn Sink,
    ) -> Result<bool, Fatal> {
        let calls = unanswered_calls(messages);
        let groups = calls.chunk_by(|a, b| offer.changes_nothing(a) && offer.changes_nothing(b));
        for group in groups.collect::<Vec<_>>() {
            let answers: Vec<_> = group.iter().map(|call| self.answer(offer, call, sink)).collect();
            let mut results = stream::iter(answers).buffered(MOST_AT_ONCE);
            while let Some(result) = results.try_next().await? {
                add_step(messages, result);
            }
        }
        Ok(!calls.is_empty())
    }

    async fn answer(
        &self,
        offer: &Offer<'_>,
        call: &ToolCall,
        sink: &dyn Sink,
    ) -> Result<Message, Fatal> {
        let output = match self.unless_cancelled(self.admit(offer, call)).await {
            Ok((runner, arguments)) => self.execute(runner, call, arguments, sink).await?,
            Err(refusal) => Err(refusal),
        };
        let result = result_of(call, output.map(cut).map_err(|error| ToolError(cut(error.0))));
        self.emit(AgentEvent::Stepped(&result), sink).await?;
        Ok(result)
    }

    async fn admit<'o>(
        &self,
        offer: &Offer<'o>,
        call: &ToolCall,
    ) -> Result<(Runner<'o>, Value), ToolError> {
        let unknown = || ToolError(format!("there is no tool named {:?}", call.name));
        let runner = *offer.runners.get(&call.name).ok_or_else(unknown)?;
        let arguments = (call.parsed_arguments())
            .map_err(|error| ToolError(format!("the arguments are not JSON: {error}")))?;
        if !arguments.is_object() {
            return Err(ToolError("the arguments are not a JSON object".into()));
        }
        let _pause = self.lineage.clock().pause();
        for hook in self.hooks {
            unless_it_panics("a hook", hook.permit_for(self.lineage.subagent(), call)).await?;
        }
        Ok((runner, arguments))
    }

    async fn execute(
        &self,
        runner: Runner<'_>,
        call: &ToolCall,
        arguments: Value,
        sink: &dyn Sink,
    ) -> Result<Output, Fatal> {
        self.emit(AgentEvent::ToolStarting { call, read_only: runner.read_only }, sink).await?;
        let parent = Parent { agent: self, sink, call, fatal: None.into() };
        let caller = Caller(Some(&parent));
        let work =
            unless_it_panics(&call.name, runner.provider.call(&call.name, arguments, &caller));
        let late = |_| Err(ToolError(format!("{} did not end in {:?}", call.name, runner.timeout)));
        let timed =
            tokio::time::timeout(runner.timeout, work).map(|done| done.unwrap_or_else(late));
        let output = self.unless_cancelled(timed).await;
        locked(&parent.fatal).take().map_or(Ok(output), Err)
    }

    async fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, ToolError> {
        let done = self.cancel.run_until_cancelled(work).await;
        done.unwrap_or_else(|| Err(ToolError(CALL_CANCELLED.into())))
    }
}

async fn unless_it_panics<T>(
    who: &str,
    work: impl Future<Output = Result<T, ToolError>>,
) -> Result<T, ToolError> {
    let done = AssertUnwindSafe(work).catch_unwind().await;
    done.unwrap_or_else(|_| Err(ToolError(format!("{who} crashed"))))
}

fn cut(mut text: String) -> String {
    let (length, kept) = (text.len(), text.floor_char_boundary(MAX_RESULT_BYTES));
    if kept < length {
        text.truncate(kept);
        text += &format!("\n[cut: {} more bytes]", length - kept);
    }
    text
}

/// A call's arguments as the tool's own type.
pub fn read_arguments<T: DeserializeOwned>(arguments: Value) -> Result<T, ToolError> {
    serde_json::from_value(arguments).map_err(|error| ToolError(format!("bad arguments: {error}")))
}
