use std::sync::Arc;

use runlines_core::Message;
use runlines_core::suite::{Brief, Case};
use runlines_engine::event::{Ending, Event};
use runlines_engine::trial::{Exchange, TrialRecord};
use serde::Serialize;

/// A trial of an experiment. An equal probe is played once, so another sample of the same thing
/// needs another `sample` or `label`.
#[derive(Clone, Debug, Serialize)]
pub struct Probe {
    pub case: Arc<Case>,
    /// What has already happened. It contains no model call, so no reply is served again.
    prefix: Vec<Event>,
    /// From 1.
    pub sample: u32,
    pub label: String,
}

impl Probe {
    /// A whole new conversation.
    pub fn fresh(case: Arc<Case>) -> Self {
        Self { case, prefix: Vec::new(), sample: 1, label: String::new() }
    }

    /// The user says exactly `lines`, and the case's checks decide.
    pub fn scripted(case: &Case, lines: Vec<Message>) -> Self {
        let unobserved = |brief: &Brief| Brief { halt_when: Vec::new(), ..brief.clone() }.into();
        Self::fresh(Arc::new(Case {
            max_replies: lines.len().max(1) as u32,
            script: lines,
            simulated: false,
            brief: case.brief.as_deref().map(unobserved),
            ..case.clone().for_verdict_only()
        }))
    }

    /// Goes on after `exchanges`, with the case's next scripted line or else the tester. A target
    /// that keeps state starts over, so the case's script must then begin with their messages.
    pub fn after(case: Arc<Case>, exchanges: &[Exchange]) -> Self {
        let mut prefix = vec![Event::Started];
        for Exchange { preface, user, user_steps, is_last, answer, observation, .. } in exchanges {
            prefix.extend(preface.clone().map(Event::Prefaced));
            prefix.extend(user_steps.iter().cloned().map(Event::Stepped));
            prefix.push(Event::UserSaid { message: user.clone(), last: *is_last, key: None });
            if let Some(answer) = answer.clone() {
                prefix.extend(answer.steps.into_iter().map(Event::Stepped));
                prefix.push(Event::TargetSaid {
                    message: answer.message,
                    trace: answer.trace,
                    reported: None,
                    out_of_steps: answer.out_of_steps,
                });
            }
            prefix.extend(observation.iter().map(|(seen, _)| Event::Observed(seen.clone())));
        }
        Self { prefix, ..Self::fresh(case) }
    }

    /// The judge alone rules on a stored conversation, whatever code found in it.
    pub fn judged_again(case: Arc<Case>, record: &TrialRecord) -> Self {
        let case = Arc::unwrap_or_clone(case).for_verdict_only();
        let ending = record.ending.unwrap_or(Ending::ScriptDone);
        let mut probe = Self::after(case.into(), &record.exchanges).ended(ending);
        probe.prefix.push(Event::Checked(Vec::new()));
        probe
    }

    /// Nothing more is said, so only the checks are left.
    pub fn ended(mut self, ending: Ending) -> Self {
        self.prefix.push(Event::Ended(ending));
        self
    }

    pub fn sample(self, sample: u32) -> Self {
        Self { sample, ..self }
    }

    pub fn label(self, label: impl ToString) -> Self {
        Self { label: label.to_string(), ..self }
    }

    pub(crate) fn into_prefix(self) -> Vec<Event> {
        self.prefix
    }
}
