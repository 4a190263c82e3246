//! A model that is asked for JSON outside any conversation.

use std::sync::Arc;

use runlines_core::TrialError;
use runlines_core::suite::AgentSpec;
use runlines_llm::{Endpoints, OutputSchema};
use serde_json::Value;

use super::{MOST_ASKS, Meter, Player, Question};
use crate::cast::Casting;
use crate::event::{Entry, Event, Party};
use crate::trial::{Halt, Recorder, Trial};
use crate::{Cast, CastError, Stage, Stop};

/// Its calls count as the grader's.
pub struct Adviser(Player);

pub struct Inquiry {
    pub system: String,
    pub text: String,
    pub schema: OutputSchema,
    /// What a `fake:` model answers.
    pub fake: Value,
}

impl Adviser {
    /// Finds the key of `spec`'s model. Its prompt and tools are not used.
    pub fn new(cast: &Cast, spec: &AgentSpec) -> Result<Self, CastError> {
        let endpoints = Endpoints::new(cast.env.clone());
        let casting = Casting {
            suite: cast.suite(),
            env: &cast.env,
            endpoints,
            replays: false,
            between_turns: Arc::default(),
        };
        casting.player(Party::Grader, &AgentSpec::of(spec.model.clone())).map(Self)
    }

    /// Stands for the model and the settings that shape its replies.
    pub fn identity(&self) -> impl serde::Serialize + use<> {
        self.0.settings
    }

    /// Asks until `read` accepts a reply, three times at most. The calls are journaled as `trial`,
    /// and served again from its `history`. `None` if the stage was stopped first.
    pub async fn ask<T>(
        &self,
        stage: Arc<Stage>,
        (trial, history): (Trial, Vec<Entry>),
        inquiry: &Inquiry,
        read: impl Fn(&Value) -> Result<T, String>,
    ) -> Option<Result<T, TrialError>> {
        let meter = Meter::new(Recorder::new(stage, trial, &history));
        let secrets = &meter.recorder.stage.cast.secrets;
        let question = Question {
            system: secrets.hide(&inquiry.system).into_owned(),
            text: secrets.hide(&inquiry.text).into_owned(),
            schema: &inquiry.schema,
            asker: 0,
            fake: &|| inquiry.fake.clone(),
        };
        let read = |answer: &Value| {
            let mut answer = answer.clone();
            secrets.hide_in_json(&mut answer);
            read(&answer)
        };
        let asked = async {
            if history.is_empty() || meter.complaints(0).len() >= MOST_ASKS {
                meter.recorder.note(Event::Started)?;
            }
            let answer = meter.ask(&self.0, question, read).await;
            meter.recorder.commit().await?;
            answer
        };
        match asked.await {
            Ok((answer, _)) => Some(Ok(answer)),
            Err(Halt::Error(error)) => Some(Err(error)),
            Err(Halt::Paused) => None,
            Err(Halt::Journal(error)) => {
                meter.recorder.stage.control.abort(Stop::Journal(error.0));
                None
            }
        }
    }
}
