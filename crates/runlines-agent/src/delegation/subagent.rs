use std::time::{Duration, Instant};

use async_trait::async_trait;
use runlines_core::Message;
use runlines_llm::{Client, Patience, Reply, Request};
use serde::Deserialize;

use super::{Delegated, Lineage, Report, ReportStatus};
use crate::tools::Only;
use crate::turn::{Offer, Parent};
use crate::{Agent, AgentEvent, Aside, Fatal, Model, ToolError, TurnEnd, prompts};

pub(crate) const MOST_AT_ONCE: usize = 8;
/// A subagent gets these only by name.
const STARTS_AGENTS: [&str; 2] = ["spawn_subagents", "workflow_execute"];

/// A task for an agent with a fresh history.
#[derive(Default, Deserialize)]
pub(crate) struct Subagent {
    pub(crate) name: String,
    pub(crate) task: String,
    pub(crate) model: Option<String>,
    pub(crate) system_prompt: Option<String>,
    pub(crate) allowed_tools: Option<Vec<String>>,
    pub(crate) max_turns: Option<u32>,
    /// In seconds.
    pub(crate) timeout: Option<f64>,
}

impl Subagent {
    /// `label` tells it from the others that the same call starts.
    pub(crate) async fn run(&self, parent: &Parent<'_>, label: &str) -> Result<Report, Fatal> {
        let id = parent.id_of(label);
        let (name, task) = (self.name.clone(), self.task.clone());
        parent
            .notify(Delegated::SubagentStart { id: id.clone(), name: name.clone(), task })
            .await?;
        let started = Instant::now();
        let limit = Duration::from_secs_f64(self.timeout.unwrap_or(240.0).clamp(10.0, 3600.0));
        let (status, answer) = tokio::select! {
            biased;
            answer = self.answer(parent, &id) => match answer {
                Ok(answer) => (ReportStatus::Ok, Ok(answer)),
                Err(error) => (ReportStatus::Error, Err(error.downcast::<ToolError>()?.0)),
            },
            () = parent.agent.lineage.clock().sleep(limit) => {
                (ReportStatus::Timeout, Err(format!("it did not end in {limit:?}")))
            }
        };
        let report = Report { name, status, output: answer.clone().ok(), error: answer.err() };
        let duration_seconds = started.elapsed().as_secs_f64();
        parent
            .notify(Delegated::SubagentComplete { id, duration_seconds, report: report.clone() })
            .await?;
        Ok(report)
    }

    async fn answer(&self, parent: &Parent<'_>, id: &str) -> Result<String, Fatal> {
        let lineage = parent.agent.lineage.child(id)?;
        let providers = Only::named(parent.agent.providers, &self.tool_names(parent).await?);
        let model = parent.model_for(id, self.model.as_deref());
        let max_turns = self.max_turns.unwrap_or(5).clamp(1, 20);
        let mut agent = Agent::new(&model, &providers, max_turns).with_hooks(parent.agent.hooks);
        agent.lineage = lineage;
        let system = self.system_prompt.as_deref().filter(|prompt| !prompt.trim().is_empty());
        let system = Message::system(system.unwrap_or(prompts::SUBAGENT.trim()));
        let failed = |why: String| Err(ToolError(why).into());
        match agent.run(&mut vec![system, Message::user(&self.task)], parent.sink).await? {
            TurnEnd::Answered(reply) => match (reply.message.text().trim(), reply.flaw()) {
                ("", flaw) => failed(flaw.unwrap_or("its answer was empty".into())),
                (part, Some(flaw)) => failed(format!("{flaw}. It had written: {part}")),
                (answer, None) => Ok(answer.to_owned()),
            },
            TurnEnd::OutOfSteps => {
                failed(format!("it was still calling tools after {max_turns} turns"))
            }
        }
    }

    pub(crate) async fn tool_names(&self, parent: &Parent<'_>) -> Result<Vec<String>, Fatal> {
        let offered = Offer::of(parent.agent.providers).await?.specs;
        let names = offered.into_iter().map(|spec| spec.name);
        let allows = |name: &String| match &self.allowed_tools {
            Some(allowed) => allowed.contains(name),
            None => !STARTS_AGENTS.contains(&name.as_str()),
        };
        Ok(names.filter(allows).collect())
    }
}

impl<'a> Parent<'a> {
    pub(crate) async fn notify(&self, news: Delegated) -> Result<(), Fatal> {
        self.agent.emit(AgentEvent::Delegated(&news), self.sink).await
    }

    pub(crate) fn id_of(&self, label: &str) -> String {
        self.agent.lineage.id_of(&format!("{}/{label}", self.call.id))
    }

    /// The agent's model, for calls outside its conversation.
    pub(crate) fn model_for(&self, asker: &'a str, model: Option<&'a str>) -> impl Model + 'a {
        let model = model.filter(|name| !["", "default"].contains(name));
        Borrowed {
            model: self.agent.model,
            aside: Aside { asker, model },
            lineage: &self.agent.lineage,
        }
    }
}

struct Borrowed<'a> {
    model: &'a dyn Model,
    aside: Aside<'a>,
    lineage: &'a Lineage,
}

#[async_trait]
impl Model for Borrowed<'_> {
    async fn reply(&self, request: Request<'_>) -> Result<Reply, Fatal> {
        self.lineage.take_model_call()?;
        self.model.reply_aside(self.aside, request).await
    }

    async fn reply_aside(&self, aside: Aside<'_>, request: Request<'_>) -> Result<Reply, Fatal> {
        self.model.reply_aside(aside, request).await
    }

    async fn embed(
        &self,
        client: &Client,
        texts: &[String],
        patience: Patience,
    ) -> Result<Vec<Vec<f32>>, Fatal> {
        self.model.embed(client, texts, patience).await
    }
}
