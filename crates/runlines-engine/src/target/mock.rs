//! `--mock`: answers made up from what each case expects.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use runlines_core::Message;
use runlines_core::suite::CaseId;
use runlines_core::trace::Recording;

use super::{LiveTarget, Session, Variables};
use crate::event::Event;
use crate::prepared::Preparation;
use crate::trial::{Halt, LiveTrial};

#[derive(Clone)]
pub(super) struct Mock {
    /// The cases that leave out their expected terms on every second repeat.
    flaky: Arc<HashSet<CaseId>>,
}

impl Mock {
    pub(super) fn new(preparation: &Preparation<'_>) -> Self {
        let asked = preparation.env.get("AGENTCI_MOCK_FLAKY").unwrap_or_default().to_lowercase();
        let cases = preparation.suite.cases.iter().step_by(2);
        let flaky =
            cases.filter(|_| matches!(&*asked, "1" | "true" | "yes")).map(|case| case.id.clone());
        Self { flaky: Arc::new(flaky.collect()) }
    }
}

#[async_trait]
impl LiveTarget for Mock {
    async fn open(&self, _: &Arc<LiveTrial>, _: Variables) -> Result<Box<dyn Session>, Halt> {
        Ok(Box::new(self.clone()))
    }

    fn may_be_silent(&self) -> bool {
        true
    }
}

#[async_trait]
impl Session for Mock {
    async fn answer(&mut self, live: &Arc<LiveTrial>) -> Result<Event, Halt> {
        let (trial, record) = (&live.recorder.trial, live.recorder.record());
        let case = &trial.case;
        let with_terms = !(trial.repetition.is_multiple_of(2) && self.flaky.contains(&case.id));
        let query =
            record.exchanges.last().map(|exchange| exchange.user.text()).unwrap_or_default();
        let Recording { mut answer, mut trace } = case.mock_reply(&case.checks, &query, with_terms);
        let each_turn = case.mock_reply(&case.per_turn, &query, with_terms);
        // The whole conversation's tools and calls happen once, in the first turn.
        if record.exchanges.len() > 1 {
            trace = runlines_core::trace::Trace::observed(Vec::new());
            trace.total_duration_ms = Some(0.0);
        }
        if case.checks.is_empty() {
            (answer, trace) = (each_turn.answer, each_turn.trace);
        } else if !case.per_turn.is_empty() {
            answer = format!("{answer} {}", each_turn.answer);
            trace.spans.extend(each_turn.trace.spans);
        }
        Ok(Event::TargetSaid {
            message: Message::assistant(answer),
            trace,
            reported: None,
            out_of_steps: false,
        })
    }
}
