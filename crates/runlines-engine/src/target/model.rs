//! A model endpoint, with tools if the suite gives it any.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use runlines_agent::TurnEnd;
use runlines_core::suite::AgentSpec;
use runlines_core::trace::{Span, ToolUse, Trace};
use runlines_core::{Completeness, Coverage, ErrorSource, Message, Part, Role};

use super::{LiveTarget, Session, Variables, milliseconds};
use crate::PrepareError;
use crate::calls::{RoleModel, take_turn};
use crate::event::{Event, Party};
use crate::prepared::Preparation;
use crate::trial::{Halt, LiveTrial, TrialRecord};

const NO_TOOLS: &str = "an endpoint that is offered no tools may run its own out of sight. Give it \
    `mock_tools`, or have it send its spans";

#[derive(Clone)]
pub(super) struct ModelTarget(Arc<RoleModel>);

impl ModelTarget {
    pub(super) async fn new(
        preparation: &Preparation<'_>,
        agent: &AgentSpec,
        stateful: bool,
    ) -> Result<Self, PrepareError> {
        let role_model =
            preparation.role_model(Party::Target, agent)?.with_tools(preparation, agent).await?;
        Ok(Self(Arc::new(RoleModel { recalls: !stateful, ..role_model })))
    }

    fn view(&self, record: &TrialRecord) -> Vec<Message> {
        let system = Some(&self.0.instructions).filter(|text| !text.is_empty());
        let mut messages = Vec::from_iter(system.map(Message::system));
        for exchange in &record.exchanges {
            messages.push(exchange.user.clone());
            if let Some(answer) = &exchange.answer {
                messages.extend(answer.steps.iter().cloned());
                // The steps have these already.
                let mut reply = answer.message.clone();
                reply.parts.retain(|part| !matches!(part, Part::BesideCall(_)));
                messages.push(reply);
            }
        }
        messages.extend(record.steps.iter().cloned());
        messages
    }
}

#[async_trait]
impl LiveTarget for ModelTarget {
    async fn open(
        &self,
        live: &Arc<LiveTrial>,
        variables: Variables,
    ) -> Result<Box<dyn Session>, Halt> {
        // What `setup` puts there the target can read, and what it writes `verify` can check.
        let scratch = variables.into_iter().find(|(name, _)| *name == "RUNLINES_SCRATCH");
        live.role_tools.of(&self.0, &live.recorder, scratch.map(|(_, path)| path.into())).await?;
        Ok(Box::new(self.clone()))
    }

    fn role_model(&self) -> Option<&RoleModel> {
        Some(&self.0)
    }
}

#[async_trait]
impl Session for ModelTarget {
    async fn answer(&mut self, live: &Arc<LiveTrial>) -> Result<Event, Halt> {
        let started = Instant::now();
        let mut messages = self.view(&live.recorder.record());
        let turn = take_turn(&live.caller, &live.role_tools, &self.0, &mut messages).await;
        let in_model_calls = turn.as_ref().map_or(Duration::MAX, |turn| turn.in_model_calls);
        let tool_time = started.elapsed().saturating_sub(in_model_calls);
        let aside_ms = turn.as_ref().map_or(0.0, |turn| turn.aside_ms);
        let silence = || Message::new(Role::Assistant, Vec::new());
        let (mut message, target_error, out_of_steps) = match turn.map(|turn| turn.end) {
            Ok(TurnEnd::Answered(reply)) => {
                let flaw =
                    reply.flaw().map(|flaw| flaw.replace("`max_tokens`", "`target.max_tokens`"));
                let is_empty = super::model_calls::is_empty(&reply);
                let empty =
                    || is_empty.then(|| "its reply has neither words nor tool calls".into());
                (reply.message, flaw.or_else(empty), false)
            }
            Ok(TurnEnd::OutOfSteps) => (silence(), None, true),
            // The steps until then can break a prohibition.
            Err(Halt::Error(error)) if error.from == ErrorSource::Target => {
                (silence(), Some(error.message), false)
            }
            Err(halt) => return Err(halt),
        };
        let (record, calls) = (live.recorder.record(), live.recorder.turn_calls());
        let span = Span {
            name: self.0.model.clone(),
            tool_calls: ToolUse::all_in(record.steps.iter().chain([&message])),
            llm_calls: calls.iter().filter_map(|call| call.llm_call()).collect(),
            ..Span::default()
        };
        let subagents = record.subagent_steps.iter().map(|(id, steps)| Span {
            name: format!("subagent {id}"),
            tool_calls: ToolUse::all_in(steps),
            ..Span::default()
        });
        let model_time: f64 = span.llm_calls.iter().filter_map(|call| call.duration_ms).sum();
        let has_tools = self.0.has_tools;
        let mut coverage = Coverage::COMPLETE;
        calls.iter().flat_map(|call| &call.reply).for_each(|reply| coverage.and(&reply.coverage));
        if !has_tools {
            coverage.tool_calls.and(&Completeness::partial(NO_TOOLS));
        }
        let trace = Trace {
            target_error,
            // Waits for a rate limit or a retry are not the agent's slowness.
            total_duration_ms: Some(
                model_time - aside_ms + if has_tools { milliseconds(tool_time) } else { 0.0 },
            ),
            ..Trace::new([span].into_iter().chain(subagents).collect(), coverage)
        };
        // Calls that nobody answered stay in the trace, but would break the next request.
        if message.tool_calls().next().is_some() {
            message.echo = None;
        }
        message.parts.retain(|part| !matches!(part, Part::ToolCall(_) | Part::HostedCall(_)));
        let steps = record.steps.iter().filter(|step| step.role == Role::Assistant);
        let beside_calls = steps.map(Message::text).filter(|text| !text.trim().is_empty());
        message.parts.splice(..0, beside_calls.map(|text| Part::BesideCall(text.into())));
        Ok(Event::TargetSaid { message, trace, reported: None, out_of_steps })
    }
}
