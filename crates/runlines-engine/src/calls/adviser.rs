//! A model that is asked for JSON outside any conversation.

use std::sync::Arc;

use runlines_core::TrialError;
use runlines_core::suite::AgentSpec;
use runlines_llm::{Endpoints, OutputSchema};
use serde_json::Value;

use super::{MOST_ASKS, ModelCaller, Question, RoleModel};
use crate::event::{Entry, Event, Party};
use crate::prepared::Preparation;
use crate::trial::{Halt, Recorder, Trial};
use crate::{PrepareError, PreparedSuite, Stop, TrialRunner};

/// Its calls count as the grader's.
pub struct Adviser(RoleModel);

pub struct Inquiry {
    pub system: String,
    pub text: String,
    pub schema: OutputSchema,
    /// What a `fake:` model answers.
    pub fake: Value,
}

impl Adviser {
    /// Finds the key of `spec`'s model. Its prompt and tools are not used.
    pub fn new(prepared: &PreparedSuite, spec: &AgentSpec) -> Result<Self, PrepareError> {
        let endpoints = Endpoints::new(prepared.env.clone());
        let preparation = Preparation {
            suite: prepared.suite(),
            env: &prepared.env,
            endpoints,
            replays: false,
            recorded_variables: Default::default(),
            between_turns: Arc::default(),
        };
        preparation.role_model(Party::Grader, &AgentSpec::of(spec.model.clone())).map(Self)
    }

    /// Stands for the model and the settings that shape its replies.
    pub fn identity(&self) -> impl serde::Serialize + use<> {
        self.0.settings
    }

    /// Asks until `read` accepts a reply, three times at most. The calls are journaled as `trial`,
    /// and served again from its `history`. `None` if the run was stopped first.
    pub async fn ask<T>(
        &self,
        trial_runner: Arc<TrialRunner>,
        (trial, history): (Trial, Vec<Entry>),
        inquiry: &Inquiry,
        read: impl Fn(&Value) -> Result<T, String>,
    ) -> Option<Result<T, TrialError>> {
        let caller = ModelCaller::new(Recorder::new(trial_runner, trial, &history).into(), None);
        let secrets = &caller.recorder.trial_runner.prepared.secrets;
        let question = Question {
            system: secrets.hide(&inquiry.system).into_owned(),
            text: secrets.hide(&inquiry.text).into_owned(),
            schema: &inquiry.schema,
            policy: None,
            grows: false,
            asker: 0,
            fake: &|| inquiry.fake.clone(),
        };
        let read = |answer: &Value| {
            let mut answer = answer.clone();
            secrets.hide_in_json(&mut answer);
            read(&answer)
        };
        let asked = async {
            if history.is_empty() || caller.complaints(0).len() >= MOST_ASKS {
                caller.recorder.note(Event::Started)?;
            }
            let answer = caller.ask(&self.0, question, read).await;
            caller.recorder.commit().await?;
            answer
        };
        match asked.await {
            Ok((answer, _)) => Some(Ok(answer)),
            Err(Halt::Error(error)) => Some(Err(error)),
            Err(Halt::Paused) => None,
            Err(Halt::Journal(error)) => {
                caller.recorder.trial_runner.control.abort(Stop::Journal(error.0));
                None
            }
        }
    }
}
