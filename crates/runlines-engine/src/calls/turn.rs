//! A turn of the tester or of a model target, on the one agent loop.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use runlines_agent::{Agent, Aside, Fatal, Model, ToolError, TurnEnd};
use runlines_core::{Message, locked};
use runlines_llm::{CachePlan, Client, LastMessage, Patience, Reply, Request};

use super::{KeyHasher, ModelCaller, RoleModel, RoleTools};
use crate::event::{CallKey, Party};
use crate::trial::Halt;

const FAKE_TESTER: [&str; 3] =
    ["Could you be more specific?", "What would that mean for me?", "What should I do next?"];
const FAKE_TARGET: [&str; 3] = [
    "This is a fixed line from a fake model.",
    "A fake model has no details to add.",
    "Name a real model in the suite to get real answers.",
];

pub(crate) struct AgentTurn {
    pub(crate) end: TurnEnd,
    pub(crate) last_key: Option<CallKey>,
    /// Waits and retries included.
    pub(crate) in_model_calls: Duration,
    /// The latencies of subagents' calls, which overlap and pass inside a tool's time.
    pub(crate) aside_ms: f64,
}

pub(crate) async fn take_turn(
    caller: &ModelCaller,
    role_tools: &RoleTools,
    role_model: &RoleModel,
    messages: &mut Vec<Message>,
) -> Result<AgentTurn, Halt> {
    let tool_set = role_tools.of(role_model, &caller.recorder, None).await?;
    if role_model.has_tools {
        tool_set.memory.set(messages);
    }
    let model = LoopModel { caller, role_model, so_far: Mutex::default(), aside_ms: 0.0.into() };
    let agent = Agent::new(&model, &tool_set.equipment.providers, role_model.max_steps)
        .with_hooks(&tool_set.equipment.hooks);
    let end = agent.run(messages, &*caller.recorder).await;
    let end = end.map_err(|fatal| Halt::from_loop(role_model.party, fatal))?;
    let (last_key, in_model_calls) = *locked(&model.so_far);
    Ok(AgentTurn { end, last_key, in_model_calls, aside_ms: *locked(&model.aside_ms) })
}

/// A role's model as the agent loop takes it.
struct LoopModel<'a> {
    caller: &'a ModelCaller,
    role_model: &'a RoleModel,
    /// The last call, and the time spent on all.
    so_far: Mutex<(Option<CallKey>, Duration)>,
    aside_ms: Mutex<f64>,
}

#[async_trait]
impl Model for LoopModel<'_> {
    async fn reply(&self, request: Request<'_>) -> Result<Reply, Fatal> {
        let fake = || {
            let lines =
                if self.role_model.party == Party::Tester { FAKE_TESTER } else { FAKE_TARGET };
            lines[self.caller.recorder.record().answers().count() % lines.len()].to_owned()
        };
        let cache = (self.role_model.party == Party::Tester)
            .then_some(CachePlan { shared_start: 0, last_message: LastMessage::Stays });
        let (request, started) = (Request { cache, ..request }, Instant::now());
        let called = self.caller.call(self.role_model, request, 0, &fake).await?;
        let mut so_far = locked(&self.so_far);
        *so_far = (Some(called.key), so_far.1 + started.elapsed());
        Ok(called.reply)
    }

    async fn embed(
        &self,
        client: &Client,
        texts: &[String],
        patience: Patience,
    ) -> Result<Vec<Vec<f32>>, Fatal> {
        Ok(self
            .caller
            .embed(self.role_model.party, client, texts, patience)
            .await?
            .map_err(ToolError)?)
    }

    /// The suite names the model, so a subagent's wish for another is not granted.
    async fn reply_aside(&self, aside: Aside<'_>, request: Request<'_>) -> Result<Reply, Fatal> {
        let asker = KeyHasher::of(&aside.asker).0 as u32;
        let called = self.caller.call(self.role_model, request, asker, &String::new).await?;
        let latency = self.caller.recorder.recall(called.key).map_or(0.0, |call| call.latency_ms);
        *locked(&self.aside_ms) += latency;
        Ok(called.reply)
    }
}
