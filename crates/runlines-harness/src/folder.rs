use std::path::PathBuf;

use runlines_core::env::Env;
use runlines_core::suite::ModelSpec;
use runlines_llm::{Client, Endpoints};
use runlines_tools::Knowledge;
use runlines_tools::chats::ChatStore;

use crate::HarnessError;

const DEFAULT_EMBEDDING_MODEL: &str = "text-embedding-3-small";

/// A working folder, and where the agent's things are in it.
#[derive(Clone, Debug)]
pub struct AgentFolder(pub PathBuf);

impl AgentFolder {
    pub fn chats(&self) -> Result<ChatStore, HarnessError> {
        Ok(ChatStore::open(&self.0.join(".runlines").join("chats.db"))?)
    }

    pub fn knowledge(&self, env: &Env) -> Result<Knowledge, HarnessError> {
        Ok(Knowledge::new(self.knowledge_file(), self.workspace(), embedder(env)?)
            .with_secrets(env.secrets([])))
    }

    pub(crate) fn workspace(&self) -> PathBuf {
        self.0.join(".workspace")
    }

    pub(crate) fn turn_locks(&self) -> PathBuf {
        self.0.join(".runlines").join("turns")
    }

    pub(crate) fn knowledge_file(&self) -> PathBuf {
        self.0.join(".runlines").join("knowledge.db")
    }

    pub(crate) fn mcp_servers_file(&self) -> PathBuf {
        self.0.join("mcp_servers.json")
    }
}

/// Documents go to an embedding model only if one was asked for: a key alone does not ask.
pub(crate) fn embedder(env: &Env) -> Result<Option<Client>, HarnessError> {
    let (model, address) = (env.get("RUNLINES_EMBEDDING_MODEL"), env.get("EMBEDDING_BASE_URL"));
    if model.is_none() && address.is_none() {
        return Ok(None);
    }
    let keys = ["EMBEDDING_API_KEY", "OPENAI_API_KEY", "DEEPSEEK_API_KEY"];
    let keys = if address.is_some() { &keys[..] } else { &keys[..1] };
    let spec = ModelSpec {
        base_url: address.map(Into::into),
        api_key_env: keys.iter().find(|name| env.get(name).is_some()).map(|name| (*name).into()),
        ..ModelSpec::named(model.unwrap_or(DEFAULT_EMBEDDING_MODEL))
    };
    Ok(Some(Endpoints::new(env.clone()).client(&spec)?))
}
