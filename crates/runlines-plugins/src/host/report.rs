use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PluginInfo {
    pub name: String,
    pub source: String,
    /// The MCP version that a server speaks.
    pub protocol: Option<String>,
    /// By the names that the model sees.
    pub tools: Vec<String>,
    pub hooks: Vec<String>,
    /// What loaded but will not work as its author meant.
    pub warnings: Vec<String>,
    /// Why its latest version did not load. All else here is of the old one, which still runs.
    pub reload_error: Option<String>,
}

impl PluginInfo {
    /// Its warnings, after a failed reload if there was one.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        let stale = |error| format!("the old version of {} still runs: {error}", self.name);
        self.reload_error.iter().map(stale).chain(self.warnings.iter().cloned())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Notice {
    /// For the first time, or in a new version.
    Loaded {
        name: String,
    },
    Unloaded {
        name: String,
    },
    /// A reload or a hook that watches events failed. The plugin stays as it was.
    Failed {
        name: String,
        error: String,
    },
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loaded { name } => write!(f, "plugin {name} loaded"),
            Self::Unloaded { name } => write!(f, "plugin {name} unloaded"),
            Self::Failed { error, .. } => f.write_str(error),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PluginError {
    #[error("cannot load the plugin {name}: {reason}")]
    Load { name: String, reason: String },
    #[error("a plugin named {0} is already loaded\nhint: reload it, or give this one another name")]
    Duplicate(String),
    #[error("the plugins {first} and {second} both have a tool named {tool}\nhint: rename one")]
    SameTool { tool: String, first: String, second: String },
    #[error("no plugin named {name} is loaded (loaded: {loaded})")]
    Unknown { name: String, loaded: String },
    #[error("the plugins have been closed")]
    Closed,
    #[error("cannot read {}: {reason}", path.display())]
    ServersFile { path: PathBuf, reason: String },
}
