//! A model endpoint, with tools if the suite gives it any.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use runlines_agent::TurnEnd;
use runlines_core::suite::AgentSpec;
use runlines_core::trace::{Span, ToolUse, Trace};
use runlines_core::{Message, Part, Role};
use runlines_llm::Finish;

use super::{LiveTarget, Session, Variables, milliseconds};
use crate::CastError;
use crate::calls::{Meter, Player};
use crate::cast::Casting;
use crate::event::{Event, Party};
use crate::trial::{Halt, TrialRecord};

#[derive(Clone)]
pub(super) struct ModelTarget(Arc<Player>);

impl ModelTarget {
    pub(super) async fn new(
        casting: &Casting<'_>,
        agent: &AgentSpec,
        stateful: bool,
    ) -> Result<Self, CastError> {
        let player = casting.player(Party::Target, agent)?.with_tools(casting, agent).await?;
        Ok(Self(Arc::new(Player { recalls: !stateful, ..player })))
    }

    fn view(&self, record: &TrialRecord) -> Vec<Message> {
        let system = Some(&self.0.instructions).filter(|text| !text.is_empty());
        let mut messages = Vec::from_iter(system.map(Message::system));
        for exchange in &record.exchanges {
            messages.push(exchange.user.clone());
            if let Some(answer) = &exchange.answer {
                messages.extend(answer.steps.iter().cloned());
                messages.push(answer.message.clone());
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
        meter: &Arc<Meter>,
        variables: Variables,
    ) -> Result<Box<dyn Session>, Halt> {
        // What `setup` puts there the target can read, and what it writes `verify` can check.
        let scratch = variables.into_iter().find(|(name, _)| *name == "RUNLINES_SCRATCH");
        meter.props.of(&self.0, &meter.recorder, scratch.map(|(_, path)| path.into())).await?;
        Ok(Box::new(self.clone()))
    }

    fn player(&self) -> Option<&Player> {
        Some(&self.0)
    }
}

#[async_trait]
impl Session for ModelTarget {
    async fn answer(&mut self, meter: &Arc<Meter>) -> Result<Event, Halt> {
        let started = Instant::now();
        let mut messages = self.view(&meter.recorder.record());
        let turn = meter.turn(&self.0, &mut messages).await?;
        let tool_time = started.elapsed().saturating_sub(turn.in_model_calls);
        let (mut message, out_of_steps) = match (turn.end, turn.last_key) {
            (TurnEnd::Answered(reply), Some(key))
                if reply.finish == Finish::Length && reply.message.text().trim().is_empty() =>
            {
                let reason = "its reply was empty at the output cap; raise `target.max_tokens`";
                meter.recorder.note(Event::Unusable { key, asker: 0, reason: reason.into() })?;
                return Err(Halt::error(Party::Target, reason));
            }
            (TurnEnd::Answered(reply), _) => (reply.message, false),
            (TurnEnd::OutOfSteps, _) => (Message::new(Role::Assistant, Vec::new()), true),
        };
        let record = meter.recorder.record();
        let span = Span {
            name: self.0.model.clone(),
            tool_calls: ToolUse::all_in(record.steps.iter().chain([&message])),
            llm_calls: meter.recorder.turn_calls(),
            ..Span::default()
        };
        let subagents = record.subagent_steps.iter().map(|(id, steps)| Span {
            name: format!("subagent {id}"),
            tool_calls: ToolUse::all_in(steps),
            ..Span::default()
        });
        let model_time: f64 = span.llm_calls.iter().filter_map(|call| call.duration_ms).sum();
        let has_tools = self.0.has_tools;
        let trace = Trace {
            // An endpoint that was offered no tools may have run its own, out of sight.
            coverage: if has_tools {
                runlines_core::Coverage::COMPLETE
            } else {
                Trace::words_only().coverage
            },
            // Waits for a rate limit or a retry are not the agent's slowness.
            total_duration_ms: Some(
                model_time - turn.aside_ms + if has_tools { milliseconds(tool_time) } else { 0.0 },
            ),
            ..Trace::observed([span].into_iter().chain(subagents).collect())
        };
        // Calls that nobody answered stay in the trace, but would break the next request.
        if message.tool_calls().next().is_some() {
            message.parts.retain(|part| !matches!(part, Part::ToolCall(_)));
            message.echo = None;
        }
        Ok(Event::TargetSaid { message, trace, reported: None, out_of_steps })
    }
}
