//! A chat's model.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use runlines_agent::{Aside, Fatal, Model, ToolError};
use runlines_core::env::Env;
use runlines_core::suite::ModelSpec;
use runlines_core::{Message, Spend, Usage, locked};
use runlines_llm::{
    CallError, Client, Endpoints, Finish, Patience, Reply, Request, SetupError, Watch,
};

use super::Happening;
use super::event::ChatEventSender;
use super::turn_keeper::TurnKeeper;
use super::turn_state::Retrying;
use crate::{DUMMY, ModelChoice};

const PATIENCE: Patience = Patience { timeout: Duration::from_secs(600), max_retries: 2 };

/// Makes clients for the user's choice of model. Cheap to clone.
#[derive(Clone)]
pub(super) struct Models {
    choice: ModelChoice,
    pub(super) env: Env,
    endpoints: Endpoints,
}

impl Models {
    pub(super) fn new(choice: ModelChoice, env: &Env) -> Self {
        let env = choice.with_key(env);
        Self { choice, endpoints: Endpoints::new(env.clone()), env }
    }

    /// `None` is the dummy. `name` replaces the chosen model.
    pub(super) fn live(&self, name: Option<&str>) -> Result<Option<Live>, SetupError> {
        let name = name.filter(|name| !["", "default"].contains(name));
        let model = name.map(Into::into).or_else(|| self.choice.model.clone());
        let spec = ModelChoice { model, ..self.choice.clone() }.spec(&self.env);
        let live = |spec: ModelSpec| {
            let client = self.endpoints.client(&ModelSpec { stream: true, ..spec.clone() })?;
            Ok(Live { spec, client })
        };
        spec.map(live).transpose()
    }

    /// A model may ask for another model, but not for another provider.
    fn aside(&self, main: &Live, name: Option<&str>) -> Result<Client, SetupError> {
        let mut spec = main.spec.clone();
        if let Some(name) = name.or(self.env.get("OPENROUTER_MODEL")).or(self.env.get("LLM_MODEL"))
        {
            let prefix = main.spec.model.strip_suffix(main.client.model()).unwrap_or_default();
            let usual =
                if main.client.model().starts_with("claude") { "anthropic:" } else { "openai:" };
            let prefix = if prefix.is_empty() { usual } else { prefix };
            spec.model = format!("{prefix}{}", name.strip_prefix(prefix).unwrap_or(name));
        }
        self.endpoints.client(&spec)
    }
}

#[derive(Clone)]
pub(super) struct Live {
    spec: ModelSpec,
    pub(super) client: Client,
}

pub(super) struct ChatModel {
    models: Models,
    event_sender: ChatEventSender,
    keeper: Arc<TurnKeeper>,
    /// Of the turn under way.
    model: Mutex<Option<Live>>,
    spend: Mutex<Spend>,
}

impl ChatModel {
    pub(super) fn new(
        models: Models,
        event_sender: ChatEventSender,
        keeper: Arc<TurnKeeper>,
    ) -> Self {
        Self { models, event_sender, keeper, model: None.into(), spend: Mutex::default() }
    }

    pub(super) fn choose(&self, name: Option<&str>) -> Result<(), SetupError> {
        *locked(&self.model) = self.models.live(name)?;
        Ok(())
    }

    pub(super) fn take_spend(&self) -> Spend {
        std::mem::take(&mut locked(&self.spend))
    }

    async fn call(
        &self,
        client: &Client,
        request: Request<'_>,
        watch: &dyn Watch,
    ) -> Result<Reply, CallError> {
        let reply = client.call(request, PATIENCE, watch).await?.reply;
        *locked(&self.spend) += Spend::of_call(reply.usage, reply.cost_usd);
        Ok(reply)
    }
}

#[async_trait]
impl Model for ChatModel {
    async fn reply(&self, request: Request<'_>) -> Result<Reply, Fatal> {
        let stream = TextStream { chat_model: self, held: Mutex::default(), failures: 0.into() };
        let live = locked(&self.model).clone();
        let reply = match live {
            Some(live) => self.call(&live.client, request, &stream).await?,
            None => {
                let reply = dummy_reply(request);
                stream.text(&reply.message.text());
                reply
            }
        };
        // What is held of a reply that breaks off may be the start of a secret.
        if reply.finish != Finish::Broken {
            stream.notify(self.keeper.secrets.hide(&locked(&stream.held)).into_owned());
        }
        Ok(reply)
    }

    async fn reply_aside(&self, aside: Aside<'_>, request: Request<'_>) -> Result<Reply, Fatal> {
        let Some(live) = locked(&self.model).clone() else { return Ok(dummy_reply(request)) };
        let client = self.models.aside(&live, aside.model).map_err(|e| ToolError(e.to_string()))?;
        Ok(self.call(&client, request, &()).await.map_err(|error| ToolError(error.message))?)
    }
}

/// Tells the listener a reply's text as it arrives, with secrets hidden.
struct TextStream<'a> {
    chat_model: &'a ChatModel,
    held: Mutex<String>,
    failures: AtomicU32,
}

impl TextStream<'_> {
    fn notify(&self, text: String) {
        if !text.is_empty() {
            self.chat_model.keeper.change(|state| {
                state.draft += &text;
                state.retrying = None;
            });
            self.chat_model.event_sender.notify(Happening::Text { text });
        }
    }
}

impl Watch for TextStream<'_> {
    fn text(&self, piece: &str) {
        let held = &mut *locked(&self.held);
        held.push_str(piece);
        self.notify(self.chat_model.keeper.secrets.take_shown(held));
    }

    fn retry(&self, error: &CallError, wait: Duration) {
        locked(&self.held).clear();
        let (error, wait_seconds) = (error.message.clone(), wait.as_secs_f64());
        let failures = self.failures.fetch_add(1, Ordering::Relaxed) + 1;
        self.chat_model.keeper.change(|state| {
            state.draft.clear();
            state.retrying = Some(Retrying { failures, error: error.clone(), wait_seconds });
        });
        self.chat_model.event_sender.notify(Happening::Retrying { error, wait_seconds });
    }
}

fn dummy_reply(request: Request<'_>) -> Reply {
    let said = request.messages.last().map(Message::text).unwrap_or_default();
    Reply {
        usage: Some(Usage::default()),
        cost_usd: Some(0.0),
        model: Some(DUMMY.into()),
        ..Reply::of(Message::assistant(format!("[{DUMMY}] You said: {said}")))
    }
}
