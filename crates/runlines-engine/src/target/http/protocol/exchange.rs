//! What each protocol implements, and the user's message as an answer to a pause.

use async_trait::async_trait;
use runlines_core::suite::Answers;
use runlines_core::text::excerpt;
use serde_json::Value;

use super::reading::Reading;
use super::waiting::Pause;
use crate::target::http::body::Body;
use crate::target::http::stream_event::StreamEvent;
use crate::target::http::transport::{Failure, Received, Transport};
use crate::target::pause::yes_or_no;

#[async_trait]
pub(super) trait Exchange: Send + Sync {
    /// Sends the user's input and reads the agent's turn. A failure leaves the history as it was.
    async fn exchange(
        &mut self,
        transport: &Transport<'_>,
        input: &UserInput<'_>,
        reading: &mut Reading,
    ) -> Result<(), Failure>;

    fn session_id(&self) -> Option<&str>;
}

pub(super) struct UserInput<'a> {
    pub(super) text: &'a str,
    /// What it answers. If there is none, it is a new message.
    pub(super) pauses: &'a [Pause],
    decision: Option<bool>,
    answers: Option<&'a Answers>,
}

impl<'a> UserInput<'a> {
    pub(super) fn new(transport: &'a Transport<'_>, pauses: &'a [Pause]) -> Result<Self, Failure> {
        let (text, answers) = (transport.message(), transport.api.target.answers.as_ref());
        let input = Self { text, pauses, decision: yes_or_no(text), answers };
        if pauses.iter().any(Pause::is_approval) {
            input.is_approved()?;
        }
        Ok(input)
    }

    pub(super) fn is_refusal(&self) -> bool {
        self.decision == Some(false)
    }

    /// A message that is neither yes nor no is an error, since a guess could blame the agent.
    pub(super) fn is_approved(&self) -> Result<bool, Failure> {
        self.decision.ok_or_else(|| {
            Failure::UnclearAnswer(format!(
                "the agent waits for approval, so the user's next message must begin with a plain yes or \
                 no, but it is: {}",
                excerpt(self.text, 120)
            ))
        })
    }

    /// A refusal that says more than no.
    pub(super) fn reason(&self) -> Option<&str> {
        (self.is_refusal() && self.text.split_whitespace().nth(1).is_some()).then_some(self.text)
    }

    /// The value that the suite gives for yes or no, or the JSON that the message is.
    pub(super) fn structured(&self) -> Option<Value> {
        let given = self.answers.zip(self.decision);
        let given = given.map(|(answers, yes)| if yes { &answers.yes } else { &answers.no });
        let written = || self.text.parse::<Value>().ok();
        let is_structured = |it: &Value| it.is_object() || it.is_array() || it.is_boolean();
        given.cloned().or_else(|| written().filter(is_structured))
    }

    pub(super) fn value(&self) -> Value {
        self.structured().unwrap_or_else(|| self.text.into())
    }
}

/// The events of a reply that must be a stream. Why it broke off is noted in `reading`.
pub(super) fn events_of(
    transport: &Transport<'_>,
    received: Received,
    reading: &mut Reading,
) -> Vec<StreamEvent> {
    received.broke.into_iter().for_each(|error| reading.fail(error));
    match received.body {
        Body::Events(events) => events,
        Body::Whole(text) => {
            reading
                .fail(format!("its reply is not a stream of events: {}", transport.shown(&text)));
            Vec::new()
        }
    }
}

/// For a suite that names no agent.
pub(super) fn only_agent(names: Vec<String>) -> Result<String, Failure> {
    match <[String; 1]>::try_from(names) {
        Ok([name]) => Ok(name),
        Err(names) if names.is_empty() => Err(Failure::Lasting("the server has no agent".into())),
        Err(names) => Err(Failure::Lasting(format!(
            "the server has several agents; set `target.http.agent` to one of {}",
            excerpt(&names.join(", "), 200)
        ))),
    }
}

pub(super) fn text<'a>(object: &'a Value, key: &str) -> &'a str {
    object[key].as_str().unwrap_or_default()
}

pub(super) fn append(text: &mut Value, piece: &str) {
    match text {
        Value::String(so_far) => so_far.push_str(piece),
        other => *other = piece.into(),
    }
}
