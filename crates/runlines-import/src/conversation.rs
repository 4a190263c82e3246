use runlines_core::trace::{LlmCall, Span, SpanKind, Trace};
use runlines_core::{Completeness, Coverage, Message, Part, Role};
use serde::{Deserialize, Serialize};

use crate::messages::{Step, system_prompt, whole_replies};
use crate::tools::{Results, Unanswered, tool_span, with_handoffs};
use crate::usage;

pub(crate) const SILENT: &str = "the reply has neither words nor tool calls";
const MAY_BE_STRIPPED: &str = "the log shows no tool call, and may have been stripped of them; \
    if the agent made none, add a `tools` key beside `messages`";
const NO_USAGE: &str = "the log does not state it; record each reply's `usage`";
const CALL_MISSING: &str = "a model stopped to call a tool, and the recording does not have the \
    call; record the `tool_calls` of each reply";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    /// What the export calls the task. Conversations that share it are trials of one case.
    pub case: Option<String>,
    /// Which of its case's trials the export says that it is.
    pub trial: Option<u64>,
    /// The simulated user's brief.
    pub goal: Option<String>,
    pub system_prompt: Option<String>,
    /// What the agent said before the user spoke.
    pub greeting: Option<String>,
    pub exchanges: Vec<Exchange>,
    /// A last user message after which the agent did nothing.
    pub unanswered: Option<Message>,
    /// Whether it passed, if the export says.
    pub verdict: Option<bool>,
    /// Why it cannot pass: the recorded run broke, or its messages were not recorded.
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    /// Has no parts if the export does not show it.
    pub user: Message,
    /// What the agent said beside its tool calls, and then its closing text.
    pub reply: Message,
    pub trace: Trace,
}

impl Conversation {
    pub fn user_messages(&self) -> impl Iterator<Item = &Message> {
        self.exchanges.iter().map(|exchange| &exchange.user).chain(&self.unanswered)
    }

    /// A log that shows no tool call may have had them stripped, unless `records_tools`.
    pub(crate) fn of_steps(steps: Vec<Step>, records_tools: bool) -> Self {
        let shows_tools =
            |step: &Step| step.calls().next().is_some() || step.results().next().is_some();
        let observed = records_tools || steps.iter().any(shows_tools);
        let (system, steps): (Vec<_>, _) =
            whole_replies(steps).into_iter().partition(|step| step.message.role == Role::System);
        let mut conversation = Self { system_prompt: system_prompt(&system), ..Self::default() };
        let mut turns = turns(steps);
        if turns.last().is_some_and(|(_, steps)| steps.is_empty()) {
            conversation.unanswered = turns.pop().map(|(user, _)| user);
        }
        let only_talks = |step: &Step| !shows_tools(step) && step.coverage.is_complete();
        if turns.len() > 1 && turns[0].0.parts.is_empty() && turns[0].1.iter().all(only_talks) {
            conversation.greeting = Some(reply(&turns.remove(0).1).text().into_owned());
        }
        let mut unanswered = Unanswered::default();
        let exchange = |(user, steps): (Message, Vec<Step>)| Exchange {
            user,
            reply: reply(&steps),
            trace: trace(&steps, observed, &mut unanswered),
        };
        conversation.exchanges = turns.into_iter().map(exchange).collect();
        conversation
    }

    /// Counts the totals that are stated for the whole conversation. They do not say how its turns
    /// shared them, so the last turn gets what the others do not account for.
    pub(crate) fn count_totals(&mut self, stated: &LlmCall) {
        let tokens = stated.tokens_in.and(stated.tokens_out).map(|_| usage::tokens(stated));
        let Some((last, earlier)) = self.exchanges.split_last_mut() else { return };
        let last = &mut last.trace;
        if let Some(total) = tokens {
            let each = earlier.iter_mut().map(|turn| *turn.trace.total_tokens.get_or_insert(0));
            last.total_tokens = last.total_tokens.max(Some(each.fold(total, u64::saturating_sub)));
        }
        if let Some(total) = stated.cost_usd {
            let each = earlier.iter_mut().map(|turn| *turn.trace.total_cost_usd.get_or_insert(0.0));
            let rest = total - each.sum::<f64>();
            last.total_cost_usd = Some(rest.max(last.total_cost_usd.unwrap_or(0.0)));
        }
        if tokens.is_some() || stated.cost_usd.is_some() {
            for turn in &mut self.exchanges {
                turn.trace.coverage.usage = Completeness::Complete;
            }
        }
    }
}

/// What the user said, in one message or several, with all that followed it.
fn turns(steps: Vec<Step>) -> Vec<(Message, Vec<Step>)> {
    let mut turns: Vec<(Message, Vec<Step>)> = Vec::new();
    for mut step in steps {
        let is_users = step.message.role == Role::User;
        let (said, done): (Vec<_>, Vec<_>) = (step.message.parts.into_iter())
            .partition(|part| is_users && !matches!(part, Part::ToolResult(_)));
        step.message.parts = done;
        if !is_users || !step.message.parts.is_empty() {
            match turns.last_mut() {
                Some((_, steps)) => steps.push(step),
                None => turns.push((Message::new(Role::User, Vec::new()), vec![step])),
            }
        }
        match turns.last_mut() {
            _ if said.is_empty() => {}
            Some((user, steps)) if steps.is_empty() => user.parts.extend(said),
            _ => turns.push((Message::new(Role::User, said), Vec::new())),
        }
    }
    turns
}

fn reply(steps: &[Step]) -> Message {
    let (beside_calls, closing): (Vec<_>, Vec<_>) =
        steps.iter().map(|step| step.words().into()).unzip();
    let closing: Vec<String> = closing.into_iter().flatten().collect();
    reply_of(beside_calls.into_iter().flatten(), closing.join("\n\n"))
}

pub(crate) fn reply_of(beside_calls: impl IntoIterator<Item = String>, closing: String) -> Message {
    let parts = beside_calls.into_iter().map(Part::BesideCall).chain([Part::Text(closing)]);
    let mut parts: Vec<_> = parts.collect();
    if parts.len() > 1 {
        parts.pop_if(|part| *part == Part::Text(String::new()));
    }
    Message::new(Role::Assistant, parts)
}

fn trace(steps: &[Step], tools_observed: bool, unanswered: &mut Unanswered) -> Trace {
    let (mut spans, mut coverage) = (Vec::new(), Coverage::COMPLETE);
    // Results pair only with the calls just before them, since ids are reused.
    for round in steps.chunk_by(|before, after| before.is_agents() || !after.is_agents()) {
        let mut results = Results::of(round.iter().flat_map(Step::results));
        for step in round {
            coverage.and(&step.coverage);
            if step.is_agents() && step.is_known() {
                let text = Some(step.message.text().into_owned()).filter(|text| !text.is_empty());
                let stop_reason = step.stop_reason.clone();
                spans.push(Span {
                    output_data: text.into(),
                    stop_reason,
                    ..model_span(step.call.clone())
                });
            }
            step.calls().for_each(|call| unanswered.add(call));
            spans.extend(step.calls().map(|call| tool_span(results.pair(call))));
            spans
                .extend(step.results().filter_map(|it| unanswered.missing_call(it)).map(tool_span));
        }
        if round.iter().any(Step::asks_for_tools) && round.iter().flat_map(Step::calls).count() == 0
        {
            coverage.tool_calls.and(&call_missing());
        }
    }
    let is_silent = coverage.words.is_complete() && coverage.tool_calls.is_complete() && {
        let is_thought = |part: &Part| match part {
            Part::Text(text) => text.trim().is_empty(),
            part => matches!(part, Part::Reasoning(_)),
        };
        steps.iter().flat_map(|step| &step.message.parts).all(is_thought)
    };
    if !tools_observed {
        coverage.tool_calls.and(&Completeness::partial(MAY_BE_STRIPPED));
        if steps.iter().all(|step| step.call.tokens_in.is_none() && step.call.cost_usd.is_none()) {
            coverage.usage.and(&Completeness::partial(NO_USAGE));
        }
    }
    let fault = steps.iter().rfind(|step| step.is_agents()).and_then(Step::fault);
    let target_error = fault.or_else(|| is_silent.then(|| SILENT.to_owned()));
    Trace { target_error, ..Trace::new(with_handoffs(spans), coverage) }
}

pub(crate) fn call_missing() -> Completeness {
    Completeness::partial(CALL_MISSING)
}

pub(crate) fn model_span(call: LlmCall) -> Span {
    Span {
        kind: SpanKind::LlmCall,
        name: call.model.clone(),
        total_tokens_in: call.tokens_in,
        total_tokens_out: call.tokens_out,
        total_cost_usd: call.cost_usd,
        llm_calls: vec![call],
        ..Span::default()
    }
}
