//! What the rest of runlines needs to know about a kind of target. Nothing here has a default, so
//! a new kind must state all of it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::AgentSpec;

pub struct TargetFacts<'a> {
    /// Its name in reports. Never an address or a command line, which may contain a secret.
    pub name: &'a str,
    /// Whether it remembers a conversation itself, and so cannot be continued from a transcript.
    pub keeps_state: bool,
    /// Each of its settings in which `${NAME}` may stand for a secret.
    pub secret_places: Vec<SecretPlace<'a>>,
    pub replay: ReplaySupport,
    /// How its turns count toward a budget, and so what `--dry-run` says.
    pub spending: Spending,
    pub spans: SpanDelivery,
    /// What `doctor` says can be seen of it.
    pub visibility: Visibility,
    /// What `doctor` says once it is prepared. `None` if that has nothing to check but a model.
    pub when_ready: Option<String>,
}

pub enum SecretPlace<'a> {
    /// A model with its tool servers.
    Agent(&'a AgentSpec),
    /// Every variable in it is a secret.
    Url(&'a str),
    /// Every variable in their values is a secret.
    Headers(&'a BTreeMap<String, String>),
    /// Named values, such as an environment. The name or the value shows which are secrets.
    Settings(&'a BTreeMap<String, String>),
    /// The same, at any depth.
    Json(&'a Value),
}

/// What `--replay` does with its model calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReplaySupport {
    /// runlines makes them, and so can serve them again.
    OwnCalls,
    /// They pass the capture proxy, which serves them again.
    Captured,
    /// Nothing: the target runs as it always does.
    Live,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spending {
    /// runlines makes each of its model calls, if it has any.
    ByCall,
    /// It may make calls out of sight, and report them at the end of its turn.
    ByTurn,
    /// The same, and its session counts each request as one call before it sends it.
    ByRequest,
}

/// How its OpenTelemetry spans reach runlines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SpanDelivery {
    /// There is no agent to send any.
    Never,
    /// runlines starts its process and tells it the address, so any port will do.
    AnnouncedPort,
    /// It was started elsewhere, and sends to the usual port.
    UsualPort,
}

/// Its words are always seen.
#[derive(Clone, Copy)]
pub struct Visibility {
    pub tool_calls: Sight,
    pub results: Sight,
    pub cost: Sight,
}

#[derive(Clone, Copy)]
pub enum Sight {
    Seen,
    /// It reads on after "seen if".
    SeenIf(&'static str),
    /// It reads on after "not seen, because".
    Unseen(&'static str),
}

impl Visibility {
    pub fn of_tools(tools: Sight, cost: Sight) -> Self {
        Self { tool_calls: tools, results: tools, cost }
    }
}

/// Why a target's block is refused.
pub struct BadSetting {
    /// The key in the block to point at.
    pub key: &'static str,
    pub message: String,
}

impl BadSetting {
    pub fn new(key: &'static str, message: impl Into<String>) -> Self {
        Self { key, message: message.into() }
    }
}
