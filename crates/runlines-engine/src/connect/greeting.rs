//! One message to a suite's target, through the same path as any trial. Nothing is stored.

use std::sync::Arc;

use async_trait::async_trait;
use runlines_core::env::Env;
use runlines_core::suite::{Case, CaseId, Suite};
use runlines_core::trace::Trace;
use runlines_core::{Message, Spend};

use crate::journal::{Journal, JournalError, Row};
use crate::trial::{Trial, TrialId};
use crate::{Control, PreparedSuite, TrialRunner};

pub(super) const GREETING: &str = "Hello! What can you help me with?";

/// The agent's reply, with secrets hidden.
pub struct Greeting {
    pub words: String,
    pub trace: Trace,
}

impl Greeting {
    pub(super) fn of(message: &Message, trace: Trace) -> Result<Self, String> {
        match &trace.target_error {
            Some(error) => Err(error.clone()),
            None => Ok(Self { words: message.text().into_owned(), trace }),
        }
    }
}

struct NoJournal;

#[async_trait]
impl Journal for NoJournal {
    fn queue(&self, _: Vec<Row>) {}

    async fn commit(&self, _: Vec<Row>) -> Result<(), JournalError> {
        Ok(())
    }
}

/// The greeting has the `vars` of the suite's first case, since a request may need them.
pub async fn greet(suite: &Suite, env: &Env) -> Result<Greeting, String> {
    let case = Arc::new(Case {
        id: CaseId("greeting".into()),
        script: vec![Message::user(GREETING)],
        max_replies: 1,
        vars: suite.cases.first().map(|case| case.vars.clone()).unwrap_or_default(),
        ..Case::default()
    });
    let mut suite = Suite { cases: vec![Arc::clone(&case)], ..suite.clone() };
    suite.run.max_retries_per_turn = 0;
    let prepared = PreparedSuite::new(suite.into(), env.clone(), None).await;
    let prepared = Arc::new(prepared.map_err(|error| error.message)?);
    let (journal, listener) = (Arc::new(NoJournal), Arc::new(()));
    let runner =
        TrialRunner::new(prepared.clone(), journal, listener, Control::default(), Spend::default());
    let record = runner.play(Trial { id: TrialId(1), case, repetition: 1 }, Vec::new()).await;
    prepared.dismiss().await;
    match record.answers().next() {
        Some(answer) => Greeting::of(&answer.message, answer.trace.clone()),
        None => {
            let error = record.verdict.as_ref().and_then(|verdict| verdict.error.as_ref());
            Err(error.map_or("it gave no answer".into(), |error| error.message.clone()))
        }
    }
}
