use runlines_core::{ErrorSource, Outcome};
use runlines_engine::Listener;
use runlines_engine::event::{self, Entry};
use runlines_engine::trial::{Trial, TrialRecord};

/// What happens in a run. `trial` is the number that names a conversation's folder.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Event {
    /// A trial begins, or begins again because its target could not be continued.
    #[non_exhaustive]
    TrialStarted { trial: u32, case: String },
    /// The user or the agent said something.
    #[non_exhaustive]
    Message { trial: u32, speaker: Speaker, text: String },
    /// A trial has its outcome. `error` says what broke, if that is `Outcome::Error`.
    #[non_exhaustive]
    TrialFinished {
        trial: u32,
        case: String,
        outcome: Outcome,
        error: Option<(ErrorSource, String)>,
    },
}

/// The two sides of a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    /// The tester, or a script.
    User,
    /// The target.
    Agent,
}

/// Hands the engine's entries to a caller's function.
pub(crate) struct Forward<F>(pub(crate) F);

impl<F: Fn(Event) + Send + Sync> Listener for Forward<F> {
    fn noted(&self, of: &Trial, entry: &Entry, _: &TrialRecord) {
        let (trial, case) = (of.id.0, || of.case.id.0.clone());
        let said = |speaker, message: &runlines_core::Message| Event::Message {
            trial,
            speaker,
            text: message.text().into(),
        };
        self.0(match &entry.event {
            event::Event::Started => Event::TrialStarted { trial, case: case() },
            event::Event::UserSaid { message, .. } => said(Speaker::User, message),
            event::Event::TargetSaid { message, .. } => said(Speaker::Agent, message),
            event::Event::Finished(verdict) => {
                let error = verdict.error.clone().map(|error| (error.from, error.message));
                Event::TrialFinished { trial, case: case(), outcome: verdict.outcome, error }
            }
            _ => return,
        });
    }
}
