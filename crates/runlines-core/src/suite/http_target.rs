//! The settings of an `http` target, as a suite writes them and as a run stores them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::bounded;
use super::target_facts::{
    BadSetting, ReplaySupport, SecretPlace, Sight, SpanDelivery, Spending, TargetFacts, Visibility,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HttpTarget {
    /// The protocol of the agent's framework. With one, `url` is all that is needed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol: Option<Protocol>,
    /// An HTTP or WebSocket address. It, the headers and the body may contain `{{ message }}`,
    /// `{{ messages }}`, `{{ session_id }}`, `{{ trial }}`, `{{ case }}`, `{{ scratch }}` and
    /// `{{ vars.NAME }}`.
    pub url: String,
    /// POST by default.
    #[serde(default)]
    pub method: String,
    /// Values may contain `${NAME}`.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// The JSON to send. With a `protocol`, it is laid over that protocol's request.
    pub body: Option<Value>,
    /// A dotted path to the answer in the JSON reply, or in each event of a stream.
    pub reply: Option<String>,
    /// A dotted path to the session id in the reply, or `header:NAME`.
    pub session_id: Option<String>,
    /// A dotted path to the list of tool calls in the reply.
    pub tool_calls: Option<String>,
    /// The same as `target.stateful`. True by default with a session id, a protocol or a WebSocket.
    pub stateful: Option<bool>,
    /// The LangGraph assistant or the ADK app, if the server has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// What yes and no are sent as, when the agent pauses with a question of its own design.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<Answers>,
    /// For a WebSocket: how the end of the agent's turn is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_of_turn: Option<EndOfTurn>,
    /// For a WebSocket: messages to send once it is open.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub on_connect: Vec<Value>,
    /// For a WebSocket: the agent greets the user before the first message.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub speaks_first: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    AgUi,
    AiSdk,
    A2a,
    Langgraph,
    Adk,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answers {
    /// For a message that begins with yes.
    pub yes: Value,
    /// For a message that begins with no.
    pub no: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EndOfTurn {
    /// The message that ends it: its text, or members that its JSON has.
    pub event: Option<Value>,
    /// It ends with this many messages that have words.
    #[serde(deserialize_with = "bounded::count")]
    pub messages: Option<u32>,
    /// It ends when the agent has said something, and then sends nothing for this long.
    #[serde(deserialize_with = "bounded::positive")]
    pub quiet_seconds: Option<f64>,
}

impl HttpTarget {
    /// Checks what a suite wrote, and fills in the defaults.
    pub(super) fn resolved(mut self, stateful: Option<bool>) -> Result<Self, BadSetting> {
        if !self.url.starts_with("${") {
            self.check_address(&self.url)?;
        }
        self.refuse_unused_keys()?;
        self.method =
            if self.method.is_empty() { "POST".into() } else { self.method.to_uppercase() };
        if !["GET", "POST", "PUT", "PATCH"].contains(&self.method.as_str()) {
            return Err(BadSetting::new("method", "`method` must be GET, POST, PUT or PATCH"));
        }
        let has_session = self.sends("session_id") || self.session_id.is_some();
        // What a protocol or a connection has of a conversation, a transcript does not.
        let must_keep_state = self.protocol.is_some() || self.end_of_turn.is_some();
        let stateful = self.stateful.or(stateful).unwrap_or(has_session || must_keep_state);
        if must_keep_state && !stateful {
            let message = "`stateful` cannot be false with a `protocol` or a WebSocket";
            return Err(BadSetting::new("stateful", message));
        }
        self.stateful = Some(stateful);
        Ok(self)
    }

    /// `address` is the URL with its variables filled in.
    pub fn check_address(&self, address: &str) -> Result<(), BadSetting> {
        let scheme = address.split_once("://").map_or("", |(scheme, _)| scheme);
        let (key, message) = match (&*scheme.to_ascii_lowercase(), &self.end_of_turn) {
            ("ws" | "wss", _) if self.protocol.is_some() => {
                ("protocol", "a `protocol` needs an http:// or https:// address")
            }
            ("http" | "https", None) | ("ws" | "wss", Some(_)) => return Ok(()),
            ("http" | "https", Some(_)) => {
                ("end_of_turn", "`end_of_turn` applies only to a ws:// or wss:// address")
            }
            ("ws" | "wss", None) => (
                "url",
                "a WebSocket needs `end_of_turn`, such as {event: {type: done}}, {messages: 1} or \
                 {quiet_seconds: 2}",
            ),
            _ => ("url", "`url` must start with http://, https://, ws://, wss:// or ${NAME}"),
        };
        Err(BadSetting::new(key, message))
    }

    /// A key that would be ignored is a mistake.
    fn refuse_unused_keys(&self) -> Result<(), BadSetting> {
        let (protocol, is_socket) = (self.protocol, self.end_of_turn.is_some());
        let is_one_of = |protocols: &[Protocol]| protocol.is_some_and(|it| protocols.contains(&it));
        let (plain, socket) = ("without a `protocol`", "to a WebSocket with `end_of_turn`");
        let has_method = !self.method.is_empty() && !self.method.eq_ignore_ascii_case("post");
        let unused = [
            ("method", has_method && (is_socket || protocol.is_some()), "to plain HTTP"),
            (
                "reply",
                self.reply.is_some() && protocol.is_some_and(|it| it != Protocol::Langgraph),
                "without a `protocol`, or to `langgraph`",
            ),
            ("session_id", self.session_id.is_some() && protocol.is_some(), plain),
            ("tool_calls", self.tool_calls.is_some() && protocol.is_some(), plain),
            ("end_of_turn", is_socket && protocol.is_some(), plain),
            (
                "agent",
                self.agent.is_some() && !is_one_of(&[Protocol::Langgraph, Protocol::Adk]),
                "to `langgraph` and `adk`",
            ),
            (
                "answers",
                self.answers.is_some() && protocol.is_none_or(|it| it == Protocol::A2a),
                "with a `protocol` other than `a2a`",
            ),
            ("on_connect", !self.on_connect.is_empty() && !is_socket, socket),
            ("speaks_first", self.speaks_first && !is_socket, socket),
        ];
        if let Some((key, _, place)) = unused.into_iter().find(|(_, is_unused, _)| *is_unused) {
            return Err(BadSetting::new(key, format!("`{key}` applies only {place}")));
        }
        if self.end_of_turn == Some(EndOfTurn::default()) {
            let message = "`end_of_turn` needs `event`, `messages` or `quiet_seconds`";
            return Err(BadSetting::new("end_of_turn", message));
        }
        if protocol.is_some() && self.body.as_ref().is_some_and(|body| !body.is_object()) {
            return Err(BadSetting::new(
                "body",
                "with a `protocol`, `body` must be keys and values",
            ));
        }
        Ok(())
    }

    pub fn has_header(&self, name: &str) -> bool {
        self.headers.keys().any(|written| written.eq_ignore_ascii_case(name))
    }

    fn visibility(&self) -> Visibility {
        let with_tools = |cost| Visibility::of_tools(Sight::Seen, Sight::SeenIf(cost));
        let no_cost = Sight::Unseen("a plain API has no standard form for it");
        match self.protocol {
            Some(Protocol::AgUi) => {
                with_tools("`RUN_FINISHED` has `usage`, of a model with a price")
            }
            Some(Protocol::AiSdk) => {
                with_tools("its `messageMetadata` has `totalUsage` and `model`")
            }
            Some(Protocol::Langgraph | Protocol::Adk) => with_tools("its model has a price"),
            Some(Protocol::A2a) => {
                let unseen = Sight::Unseen("A2A has no standard form for them");
                Visibility::of_tools(unseen, Sight::Unseen("A2A has no standard form for it"))
            }
            None if self.tool_calls.is_some() => Visibility {
                tool_calls: Sight::SeenIf("they are where `tool_calls` points"),
                results: Sight::SeenIf("its reply has them"),
                cost: no_cost,
            },
            None => Visibility::of_tools(
                Sight::Unseen("`tool_calls` does not say where its reply has them"),
                no_cost,
            ),
        }
    }

    pub fn keeps_state(&self) -> bool {
        self.stateful == Some(true)
    }

    /// Whether the server can see which conversation a request belongs to.
    pub fn tells_conversations_apart(&self) -> bool {
        self.protocol.is_some()
            || self.end_of_turn.is_some()
            || ["session_id", "trial", "scratch"].iter().any(|name| self.sends(name))
    }

    /// Whether the request contains `{{ name }}`.
    fn sends(&self, name: &str) -> bool {
        let request = serde_json::json!([self.url, self.headers, self.body]).to_string();
        let mut placeholders = request.split("{{").skip(1).filter_map(|rest| rest.split_once("}}"));
        placeholders.any(|(inner, _)| inner.trim() == name)
    }

    pub(super) fn facts(&self) -> TargetFacts<'_> {
        let request = [SecretPlace::Url(&self.url), SecretPlace::Headers(&self.headers)];
        TargetFacts {
            name: "an HTTP endpoint",
            keeps_state: self.keeps_state(),
            secret_places: self
                .body
                .iter()
                .chain(&self.on_connect)
                .map(SecretPlace::Json)
                .chain(request)
                .collect(),
            replay: ReplaySupport::Live,
            spending: Spending::ByRequest,
            spans: SpanDelivery::UsualPort,
            visibility: self.visibility(),
            when_ready: Some(format!("{} (not called)", self.url)),
        }
    }
}
