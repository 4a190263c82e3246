use std::collections::BTreeSet;
use std::fmt;

use jiff::Timestamp;
use runlines_core::checks::CheckResult;
use runlines_core::trace::{LlmCall, Trace};
use runlines_core::{Message, Outcome, Spend, TrialError, is_default};
use runlines_llm::Reply;
use serde::{Deserialize, Serialize};

use super::{Party, PartySpend, Satisfaction, Score, StoredRequest};

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub at: Timestamp,
    pub event: Event,
}

impl From<Event> for Entry {
    fn from(event: Event) -> Self {
        Self { at: Timestamp::now(), event }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "events are folded one at a time")]
pub enum Event {
    /// An attempt begins. Earlier attempts keep only their cost and their model replies.
    Started,
    /// The trial is taken up again after an error.
    Reopened,
    Called(Box<ModelCall>),
    /// The reply to a call of an earlier attempt serves again.
    Recalled(CallKey),
    /// A call was billed that `Called` gives no cost for: it failed or came too late, or is no chat.
    Billed {
        party: Party,
        spend: Spend,
    },
    /// A call failed and is tried again.
    Retried {
        party: Party,
        error: String,
    },
    /// The reply to a call could not be used, and must not be served again.
    Unusable {
        key: CallKey,
        asker: u32,
        reason: String,
    },
    /// Within a turn, the model called tools or a tool gave its result.
    Stepped(Message),
    /// The same, in the turn of a subagent.
    SubagentStepped {
        subagent: String,
        step: Message,
    },
    /// A tool that may change something begins.
    ToolStarted {
        call_id: String,
    },
    /// A `teardown` is owed from now on, with this scratch folder.
    TeardownOwed(std::path::PathBuf),
    TornDown,
    Prefaced(Preface),
    UserSaid {
        message: Message,
        /// The tester will say no more.
        #[serde(default, skip_serializing_if = "is_default")]
        last: bool,
        /// The call that wrote it. `None` for a scripted line.
        #[serde(default, skip_serializing_if = "is_default")]
        key: Option<CallKey>,
    },
    TargetSaid {
        message: Message,
        trace: Trace,
        /// What the target says that it spent, when its calls did not pass through runlines.
        #[serde(default, skip_serializing_if = "is_default")]
        reported: Option<Spend>,
        /// It was still calling tools at its limit of steps.
        #[serde(default, skip_serializing_if = "is_default")]
        out_of_steps: bool,
    },
    /// The target's last reply was broken, and it is asked again.
    Retracted,
    /// An error ended the talk early. What was said until then can still break a prohibition.
    BrokeOff(TrialError),
    Observed(Observation),
    Ended(Ending),
    /// The conversation is another run's, and the state that its commands saw is gone. This is
    /// what the checks that need it found.
    StateGone {
        #[serde(deserialize_with = "none_one_or_many")]
        verified: Vec<CheckResult>,
    },
    /// The checks that code decides.
    Checked(Vec<CheckResult>),
    Rated(Satisfaction),
    /// The case's dimensions.
    Scored(Vec<Score>),
    /// One rubric, or all criteria.
    Judged(Vec<CheckResult>),
    Finished(Verdict),
}

/// Older journals have the result of one `verify`, or null.
fn none_one_or_many<'de, D: serde::Deserializer<'de>>(
    stored: D,
) -> Result<Vec<CheckResult>, D::Error> {
    let list = match serde_json::Value::deserialize(stored)? {
        serde_json::Value::Null => return Ok(Vec::new()),
        list @ serde_json::Value::Array(_) => list,
        one => vec![one].into(),
    };
    Vec::deserialize(list).map_err(serde::de::Error::custom)
}

impl Event {
    /// What it adds to the trial's spend.
    pub fn spend(&self) -> Option<(Party, Spend)> {
        match self {
            Self::Called(call) => Some((call.party, call.spend()?)),
            Self::Billed { party, spend } => Some((*party, *spend)),
            Self::TargetSaid { reported, .. } => Some((Party::Target, (*reported)?)),
            _ => None,
        }
    }
}

/// What came before the user's first message in an imported conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preface {
    pub system_prompt: Option<String>,
    pub greeting: Option<String>,
}

/// Names a request within a trial, so that its reply is found again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CallKey(pub(crate) u64);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelCall {
    pub party: Party,
    pub key: CallKey,
    /// Stands for all of `key` but the conversation and the tools. A captured call has none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub setup: Option<CallKey>,
    pub request: StoredRequest,
    /// `None` for a captured call that is no chat, such as one for embeddings.
    pub reply: Option<Reply>,
    /// The bytes that the target's own code got, for a captured call.
    #[serde(default, skip_serializing_if = "is_default")]
    pub raw: Option<RawReply>,
    pub latency_ms: f64,
    /// Served from another run, so it cost nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replayed: bool,
    /// The kinds of difference from the recorded request that the replay ignored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignored: BTreeSet<String>,
}

impl ModelCall {
    /// A call that has no reply yet.
    pub(crate) fn new(party: Party, key: CallKey) -> Self {
        let (setup, request, reply, raw, latency_ms, replayed, ignored) = Default::default();
        Self { party, key, setup, request, reply, raw, latency_ms, replayed, ignored }
    }

    pub fn spend(&self) -> Option<Spend> {
        let reply = self.reply.as_ref().filter(|_| !self.replayed)?;
        Some(Spend::of_call(reply.usage, reply.cost_usd))
    }

    /// The call as a trace shows it, with what it cost when it was first made.
    pub fn llm_call(&self) -> Option<LlmCall> {
        let reply = self.reply.as_ref()?;
        Some(LlmCall {
            model: reply.model.clone().unwrap_or_default(),
            tokens_in: reply.usage.map(|usage| usage.input),
            tokens_out: reply.usage.map(|usage| usage.output),
            cost_usd: reply.cost_usd,
            duration_ms: Some(self.latency_ms),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RawReply {
    /// The variable that led the call to the proxy.
    #[serde(default, skip_serializing_if = "is_default")]
    pub variable: Option<String>,
    pub path: String,
    pub content_type: String,
    /// AWS's binary stream is kept as the text of its events.
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub decision: Decision,
    /// A hint for the tester's next turn, or the reason for a halt.
    pub feedback: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tester_left_role: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Continue,
    HaltSuccess,
    HaltFailure,
}

/// Why a conversation ended. None of these is a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    HaltSuccess,
    HaltFailure,
    TesterDone,
    ScriptDone,
    ToolCalled,
    TurnLimit,
    StepLimit,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::HaltSuccess => "the observer saw the goal reached",
            Self::HaltFailure => "the observer saw no way to the goal",
            Self::TesterDone => "the user had no more to say",
            Self::ScriptDone => "the script ended",
            Self::ToolCalled => "the agent called the tool in `stop_when`",
            Self::TurnLimit => "the turn limit was reached",
            Self::StepLimit => "the agent was still calling tools at `max_steps`",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<TrialError>,
    /// A soft rule was broken, or could not be observed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub warned: bool,
    /// Over all attempts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spend: PartySpend,
    /// Why the conversation ended, and after how many replies, so that totals need not read it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ended: Option<(Ending, u32)>,
}

impl Verdict {
    pub(crate) fn error(from: runlines_core::ErrorSource, message: impl Into<String>) -> Self {
        let error = Some(TrialError::new(from, message));
        Self {
            outcome: Outcome::Error,
            error,
            warned: false,
            spend: PartySpend::default(),
            ended: None,
        }
    }
}
