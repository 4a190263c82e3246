use runlines_core::trace::{LlmCall, Span, SpanKind, Trace};
use runlines_core::{Message, Part, Role};

use crate::messages::system_prompt;
use crate::tools::{Results, tool_span, with_handoffs};

#[derive(Clone, Debug, Default, PartialEq)]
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
    /// Why it cannot be judged: the recorded run broke, or its messages were not recorded.
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    /// Has no parts if the export does not show it.
    pub user: Message,
    /// Empty if the agent only called tools.
    pub reply: String,
    pub trace: Trace,
}

/// A message, and the model call that wrote it as far as the export shows it.
pub(crate) type Step = (Message, LlmCall);

impl Conversation {
    /// A log that shows no tool call may have had them stripped, unless `records_tools`.
    pub(crate) fn of_messages(messages: Vec<Message>, records_tools: bool) -> Self {
        let steps = messages.into_iter().map(|message| (message, LlmCall::default()));
        Self::of_steps(steps.collect(), records_tools)
    }

    pub(crate) fn of_steps(steps: Vec<Step>, records_tools: bool) -> Self {
        let observed =
            records_tools || steps.iter().any(|(message, _)| message.tool_calls().next().is_some());
        let (system, steps): (Vec<_>, _) =
            steps.into_iter().partition(|(message, _)| message.role == Role::System);
        let system: Vec<_> = system.into_iter().map(|(message, _)| message).collect();
        let mut conversation = Self { system_prompt: system_prompt(&system), ..Self::default() };
        let mut turns = turns(steps);
        if turns.last().is_some_and(|(_, steps)| steps.is_empty()) {
            conversation.unanswered = turns.pop().map(|(user, _)| user);
        }
        let only_greets = |(user, steps): &(Message, Vec<Step>)| {
            user.parts.is_empty() && steps.iter().all(|step| step.0.tool_calls().next().is_none())
        };
        if turns.len() > 1 && only_greets(&turns[0]) {
            conversation.greeting = Some(reply(&turns.remove(0).1));
        }
        let exchange = |(user, steps): (Message, Vec<Step>)| Exchange {
            user,
            reply: reply(&steps),
            trace: if observed { trace(&steps) } else { Trace::words_only() },
        };
        conversation.exchanges = turns.into_iter().map(exchange).collect();
        conversation
    }
}

/// What the user said, in one message or several, with all that followed it.
fn turns(steps: Vec<Step>) -> Vec<(Message, Vec<Step>)> {
    let mut turns: Vec<(Message, Vec<Step>)> = Vec::new();
    for (message, call) in steps {
        let (said, done): (Vec<_>, Vec<_>) = (message.parts.into_iter())
            .partition(|part| message.role == Role::User && !matches!(part, Part::ToolResult(_)));
        if message.role != Role::User || !done.is_empty() {
            let step = (Message::new(message.role, done), call);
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

/// Words beside a tool call are a remark on the way, and the reply only if there is no other.
fn reply(steps: &[Step]) -> String {
    let spoken = steps.iter().map(|(message, _)| message);
    let spoken = spoken.filter(|said| said.role == Role::Assistant && !said.text().is_empty());
    let (answers, remarks): (Vec<_>, Vec<_>) =
        spoken.partition(|message| message.tool_calls().next().is_none());
    let chosen =
        if answers.is_empty() { remarks.last().copied().into_iter().collect() } else { answers };
    chosen.into_iter().map(Message::text).collect::<Vec<_>>().join("\n\n")
}

fn trace(steps: &[Step]) -> Trace {
    let is_agents = |(message, _): &Step| message.role == Role::Assistant;
    let mut spans = Vec::new();
    // Results pair only with the calls just before them, since ids are reused.
    for round in steps.chunk_by(|before, after| is_agents(before) || !is_agents(after)) {
        let mut results = Results::of(round.iter().flat_map(|(message, _)| message.tool_results()));
        for (message, call) in round.iter().filter(|step| is_agents(step)) {
            let text = Some(message.text().into_owned()).filter(|text| !text.is_empty());
            spans.push(Span { output_data: text.into(), ..model_span(call.clone()) });
            spans.extend(message.tool_calls().map(|call| tool_span(results.pair(call))));
        }
    }
    Trace::observed(with_handoffs(spans))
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
