//! One message to a suite's target, through the same path as any trial. Nothing is stored.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use runlines_core::env::Env;
use runlines_core::suite::{Case, CaseId, Suite};
use runlines_core::trace::Trace;
use runlines_core::{Message, Spend, locked};

use super::tools::{Tools, add_called_tools, add_declared_tools};
use crate::event::{Entry, rebuild_requests};
use crate::journal::{Journal, JournalError, Row};
use crate::trial::{Trial, TrialId, TrialRecord};
use crate::{Control, Listener, PreparedSuite, TrialRunner};

pub(super) const GREETING: &str = "Hello! What can you help me with?";

/// The agent's reply, with secrets hidden.
pub struct Greeting {
    pub words: String,
    pub trace: Trace,
    /// Those that it offered to its model, or called.
    pub tools: Tools,
}

impl Greeting {
    pub(super) fn of(message: &Message, trace: Trace) -> Result<Self, String> {
        match &trace.target_error {
            Some(error) => Err(error.clone()),
            None => {
                let mut tools = Tools::new();
                add_called_tools(&mut tools, &trace);
                Ok(Self { words: message.text().into_owned(), trace, tools })
            }
        }
    }
}

#[derive(Default)]
struct History(Mutex<Vec<Entry>>);

impl Listener for History {
    fn noted(&self, _: &Trial, entry: &Entry, _: &TrialRecord) {
        locked(&self.0).push(entry.clone());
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
    let (journal, history) = (Arc::new(NoJournal), Arc::<History>::default());
    let runner = TrialRunner::new(
        prepared.clone(),
        journal,
        history.clone(),
        Control::default(),
        Spend::default(),
    );
    let record = runner.play(Trial { id: TrialId(1), case, repetition: 1 }, Vec::new()).await;
    prepared.dismiss().await;
    match record.answers().next() {
        Some(answer) => {
            let mut greeting = Greeting::of(&answer.message, answer.trace.clone())?;
            for (_, body) in rebuild_requests(&locked(&history.0)) {
                let request = serde_json::from_str(&body).unwrap_or_default();
                add_declared_tools(&mut greeting.tools, &request);
            }
            Ok(greeting)
        }
        None => {
            let error = record.verdict.as_ref().and_then(|verdict| verdict.error.as_ref());
            Err(error.map_or("it gave no answer".into(), |error| error.message.clone()))
        }
    }
}
