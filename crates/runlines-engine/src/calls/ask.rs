//! Asking a model for JSON, and asking again when its reply cannot be used.

use runlines_core::Message;
use runlines_llm::{CachePlan, LastMessage, OutputSchema, Request};
use serde_json::{Map, Value, json};

use super::answer::answer_in;
use super::{ModelCaller, RoleModel};
use crate::event::{CallKey, Event};
use crate::judge::exchange_ends;
use crate::prompts;
use crate::trial::Halt;

/// The first time and two more.
pub(crate) const MOST_ASKS: usize = 3;

pub(crate) struct Question<'a> {
    /// It comes before `system`, since every judge of every case is given it.
    pub(crate) policy: Option<&'a str>,
    pub(crate) system: String,
    pub(crate) text: String,
    /// Whether it is asked again with a longer transcript in `text`.
    pub(crate) grows: bool,
    pub(crate) schema: &'a OutputSchema,
    /// Tells apart the members of an ensemble.
    pub(crate) asker: u32,
    /// What a fake model answers.
    pub(crate) fake: &'a (dyn Fn() -> Value + Sync),
}

impl ModelCaller {
    /// `read` gives the answer, or says what is wrong with it.
    pub(crate) async fn ask<T>(
        &self,
        role_model: &RoleModel,
        question: Question<'_>,
        read: impl Fn(&Value) -> Result<T, String>,
    ) -> Result<(T, CallKey), Halt> {
        let Question { policy, mut system, text, grows, schema, asker, fake } = question;
        let start = policy.map(|policy| prompts::POLICY.render(json!({"policy": policy})) + "\n\n");
        let start = start.unwrap_or_default();
        system.insert_str(0, &start);
        let ends = grows.then(|| exchange_ends(&text));
        let last_message = ends.as_deref().map_or(LastMessage::Differs, LastMessage::Grows);
        let cache = Some(CachePlan { shared_start: start.len(), last_message });
        let mut messages = [Message::system(system), Message::user(text.as_str())];
        loop {
            let complaints = self.complaints(asker);
            match complaints.last() {
                Some(last) if complaints.len() >= MOST_ASKS => {
                    let message = format!("no usable reply in {MOST_ASKS} tries: {last}");
                    return Err(Halt::error(role_model.party, message));
                }
                Some(reason) => {
                    let again =
                        prompts::ASK_AGAIN.render(json!({"question": text, "reason": reason}));
                    messages[1] = Message::user(again);
                }
                None => {}
            }
            let request = Request { output: Some(schema), cache, ..Request::new(&messages) };
            let called = self.call(role_model, request, asker, &|| fake().to_string()).await?;
            match answer_in(&called.reply, role_model, &text).and_then(|answer| read(&answer)) {
                Ok(answer) => return Ok((answer, called.key)),
                Err(reason) => {
                    self.recorder.note(Event::Unusable { key: called.key, asker, reason })?
                }
            }
        }
    }

    /// Why `asker`'s replies in this step could not be used.
    pub(crate) fn complaints(&self, asker: u32) -> Vec<String> {
        let record = self.recorder.record();
        record
            .complaints
            .iter()
            .filter(|(of, _)| *of == asker)
            .map(|(_, why)| why.clone())
            .collect()
    }
}

/// An object with exactly these properties, in the form that strict servers accept.
pub fn object_schema(properties: impl IntoIterator<Item = (String, Value)>) -> Value {
    let properties: Map<_, _> = properties.into_iter().collect();
    let required: Vec<_> = properties.keys().cloned().collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// The option that `answer[field]` names, in any letter case.
pub(crate) fn choice<T: Copy>(
    answer: &Value,
    field: &str,
    options: &[(&str, T)],
) -> Result<T, String> {
    let given = answer[field].as_str().unwrap_or_default().trim();
    let chosen = options.iter().find(|(name, _)| name.eq_ignore_ascii_case(given));
    chosen.map(|(_, option)| *option).ok_or_else(|| {
        let names: Vec<_> = options.iter().map(|(name, _)| *name).collect();
        format!("`{field}` must be one of {}", names.join(", "))
    })
}
