use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use runlines_agent::guard::Approval;
use runlines_agent::workflow::Plans;
use runlines_agent::{Compaction, DEFAULT_MAX_STEPS};
use runlines_core::env::{Env, Secrets};
use runlines_core::suite::AgentSpec;
use runlines_core::{Message, locked};
use runlines_plugins::{Plugins, Source, read_mcp_servers};
use runlines_tools::StoreError;
use runlines_tools::chats::{ChatStore, DEFAULT_NAMESPACE, MemorySearch};

use super::approvals::Approvals;
use super::chat_model::{ChatModel, Models};
use super::chat_recorder::ChatRecorder;
use super::event::ChatEventSender;
use super::open_chat::OpenChat;
use super::turn_keeper::TurnKeeper;
use super::turn_lock::TurnLocks;
use super::{Happening, Listener, StoredChats, Turn, TurnReport, TurnRequest};
use crate::toolkit::Place;
use crate::{AgentFolder, DUMMY, HarnessError, ModelChoice, Toolkit};

pub const DEFAULT_COMPACT_ABOVE: usize = 8000;
/// How long a call waits for approval where the question may go unseen.
pub const USUAL_PATIENCE: Duration = Duration::from_secs(60);
/// How long `close` waits for cancelled turns to store their end.
const CLOSING_TIME: Duration = Duration::from_secs(2);

pub struct Settings {
    pub folder: AgentFolder,
    pub model: ModelChoice,
    /// The prompt, tools, approvals and limit of steps. Its `model` is not read.
    pub agent: AgentSpec,
    /// Whether someone will answer `ApprovalRequested`. If not, such calls are refused at once.
    pub asks: bool,
    /// Requests of more tokens have their old messages summarised. 0 turns that off.
    pub compact_above: usize,
}

/// Runs the stored chats of a working folder, any number at once.
pub struct Harness {
    settings: Settings,
    toolkit: Toolkit,
    stored: StoredChats,
    models: Models,
    model_description: String,
    secrets: Secrets,
    listener: Listener,
    rooms: Mutex<HashMap<String, Arc<OpenChat>>>,
    warnings: Vec<String>,
}

impl Harness {
    /// Checks the model's settings, and starts the plugins and the servers of `mcp_servers.json`.
    pub async fn open(
        settings: Settings,
        env: &Env,
        listener: Listener,
    ) -> Result<Self, HarnessError> {
        let models = Models::new(settings.model.clone(), env);
        let model_description =
            models.live(None)?.map_or(DUMMY.into(), |live| live.client.describe());
        let secrets = models.env.secrets([]);
        let servers = read_mcp_servers(&settings.folder.mcp_servers_file())?;
        let toolkit = Toolkit::start(&settings.agent, settings.folder.clone(), env).await?;
        let mut warnings = Vec::new();
        for server in servers {
            if let Err(error) = toolkit.plugins.load(Source::Mcp { server, prefix: true }).await {
                warnings.push(secrets.hide(&error.to_string()).into());
            }
        }
        let (store, rooms) = (settings.folder.chats()?, Mutex::default());
        let stored = StoredChats { store, locks: TurnLocks(settings.folder.turn_locks()) };
        Ok(Self {
            settings,
            toolkit,
            stored,
            models,
            model_description,
            secrets,
            listener,
            rooms,
            warnings,
        })
    }

    /// Why servers of `mcp_servers.json` were left out.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The model and its address, or [`DUMMY`].
    pub fn model(&self) -> &str {
        &self.model_description
    }

    pub fn chats(&self) -> &ChatStore {
        &self.stored.store
    }

    pub fn stored(&self) -> &StoredChats {
        &self.stored
    }

    /// Shared by all chats. A change shows at the next step of each.
    pub fn plugins(&self) -> &Plugins {
        &self.toolkit.plugins
    }

    pub fn new_chat(&self) -> Result<String, HarnessError> {
        Ok(self.chats().create(DEFAULT_NAMESPACE)?.id)
    }

    /// Runs one turn, after cancelling the chat's running one. `model` replaces the chosen model
    /// for this turn. To stop it call [`Self::cancel`], and let this future end.
    pub async fn send(
        &self,
        chat_id: &str,
        message: Message,
        model: Option<&str>,
    ) -> Result<TurnReport, HarnessError> {
        let (message, model) = (Some(message), model.map(Into::into));
        let request = TurnRequest { message, model, patience: Some(USUAL_PATIENCE) };
        Ok(self.begin(chat_id, request).await?.play().await)
    }

    /// The first half of [`Self::send`]. When it returns, the message is stored.
    pub async fn begin(&self, chat_id: &str, request: TurnRequest) -> Result<Turn, HarnessError> {
        self.open_chat(chat_id).await?.begin(request).await
    }

    /// What the model has written that is no message yet. `None` unless this runs a turn there.
    pub fn draft(&self, chat_id: &str) -> Option<String> {
        let open_chat = self.find_open_chat(chat_id)?;
        open_chat.keeper.draft().filter(|_| open_chat.floor.try_lock().is_err())
    }

    pub fn cancel(&self, chat_id: &str) {
        self.find_open_chat(chat_id).inspect(|open_chat| locked(&open_chat.cancel).cancel());
    }

    /// The `ApprovalRequested` that the chat waits on, for a client that has just joined.
    pub fn open_approval(&self, chat_id: &str) -> Option<Happening> {
        self.find_open_chat(chat_id)?.approvals.open_request()
    }

    /// Whether that question was still open.
    pub fn approve(&self, chat_id: &str, approval_id: u64, approval: Approval) -> bool {
        self.find_open_chat(chat_id)
            .is_some_and(|open_chat| open_chat.approvals.answer(approval_id, approval))
    }

    /// The chat's plans, to read or edit while they run.
    pub async fn plans(&self, chat_id: &str) -> Result<Arc<Plans>, HarnessError> {
        Ok(self.open_chat(chat_id).await?.plans.clone())
    }

    /// Cancels the chat's turn and drops its approvals. The stored chat stays.
    pub fn leave(&self, chat_id: &str) {
        self.cancel(chat_id);
        locked(&self.rooms).remove(chat_id);
    }

    /// Cancels every turn, and lets the plugins and servers end by themselves. Dropping the harness
    /// kills them.
    pub async fn close(&self) {
        let open_chats: Vec<_> = locked(&self.rooms).values().cloned().collect();
        open_chats.iter().for_each(|open_chat| locked(&open_chat.cancel).cancel());
        let ended = async {
            for open_chat in &open_chats {
                drop(open_chat.floor.lock().await);
            }
        };
        let _ = tokio::time::timeout(CLOSING_TIME, ended).await;
        self.toolkit.close().await;
    }

    fn find_open_chat(&self, chat_id: &str) -> Option<Arc<OpenChat>> {
        locked(&self.rooms).get(chat_id).cloned()
    }

    async fn open_chat(&self, chat_id: &str) -> Result<Arc<OpenChat>, HarnessError> {
        if let Some(open_chat) = self.find_open_chat(chat_id) {
            return Ok(open_chat);
        }
        let open_chat = Arc::new(self.furnish(chat_id).await?);
        Ok(locked(&self.rooms).entry(chat_id.into()).or_insert(open_chat).clone())
    }

    async fn furnish(&self, chat_id: &str) -> Result<OpenChat, HarnessError> {
        let Settings { folder, agent, asks, compact_above, .. } = &self.settings;
        let chat =
            self.chats().get(chat_id)?.ok_or_else(|| StoreError::NoSuchChat(chat_id.into()))?;
        let prefix = format!("plan-{}", &chat_id[..chat_id.floor_char_boundary(8)]);
        let plans = Arc::new(Plans::new(prefix, self.stored.plans(&chat)?));
        let event_sender = ChatEventSender { chat_id: chat.id, listener: self.listener.clone() };
        let keeper =
            Arc::new(TurnKeeper::new(self.chats().clone(), chat_id.into(), self.secrets.clone()));
        let approvals = Arc::new(Approvals::new(event_sender.clone(), keeper.clone()));
        let place = Place {
            workspace: folder.workspace(),
            knowledge_file: folder.knowledge_file(),
            memory: Arc::new(MemorySearch::new(self.chats().clone(), chat_id)),
            plans: plans.clone(),
            approver: asks.then(|| approvals.clone() as _),
        };
        let mut equipment = self.toolkit.equip(place).await?;
        let chat_model =
            Arc::new(ChatModel::new(self.models.clone(), event_sender.clone(), keeper.clone()));
        if *compact_above > 0 {
            // Before the plugins: it knows its summaries by the messages that they stand for.
            equipment
                .hooks
                .insert(0, Arc::new(Compaction::new(chat_model.clone(), *compact_above)));
        }
        Ok(OpenChat {
            equipment,
            chat_recorder: ChatRecorder {
                keeper: keeper.clone(),
                plans: plans.clone(),
                event_sender,
            },
            plans,
            approvals,
            chat_model,
            keeper,
            stored: self.stored.clone(),
            instructions: agent.instructions(),
            max_steps: agent.max_steps.unwrap_or(DEFAULT_MAX_STEPS),
            cancel: Mutex::default(),
            floor: Default::default(),
        })
    }
}
