//! Checking recorded answers as trials that begin where the agent has answered.

use std::sync::Arc;

use runlines_core::Message;
use runlines_core::suite::{Case, CaseId, RunSettings, Suite, Target};
use runlines_core::trace::Recording;

use super::BaselineError;
use crate::event::{Entry, Event};
use crate::run::{Header, Origin, Plan, Run};
use crate::trial::{TrialId, TrialRecord};
use crate::{Cast, Control};

/// Holds each recording to the check blocks of its query. Calls judges, but not the agent.
pub async fn grade(
    suite: &Suite,
    answers: &[(&Case, &Recording)],
) -> Result<Vec<TrialRecord>, BaselineError> {
    let scratch = tempfile::tempdir()?;
    let cases = answers.iter().zip(1..).map(|((case, _), place): (_, u32)| {
        let (id, commands) = (CaseId(place.to_string()), Default::default());
        Arc::new(Case { id, commands, ..(*case).clone().for_verdict_only() })
    });
    let output_dir = scratch.path().to_owned();
    let run = RunSettings { output_dir, fail_on_warn: false, ..suite.run.clone() };
    let suite = Suite { target: Target::Absent, cases: cases.collect(), run, ..suite.clone() };
    let env = runlines_suite::environment(&suite.dir)?;
    let cast = Arc::new(Cast::new(suite.into(), env, None).await.map_err(unchecked)?);
    let numbered = answers.iter().zip(1..);
    let mut prefixes = numbered.map(|((case, said), id)| Ok((TrialId(id), answered(case, said))));
    let run = Run::create(&cast, &Header::new(Origin::Live), &Plan::Even(1), &mut prefixes);
    let mut run = run.map_err(unchecked)?;
    run.play(&cast, Arc::new(()), &Control::default()).await;
    let run = run.close().map_err(unchecked)?;
    match &run.stop {
        Some(stop) => Err(unchecked(stop)),
        None => run.trials().map(|trial| run.record(trial.id).map_err(unchecked)).collect(),
    }
}

fn answered(case: &Case, recording: &Recording) -> Vec<Entry> {
    let asked = Event::UserSaid { message: Message::user(case.query()), last: false, key: None };
    let said = Event::TargetSaid {
        message: Message::assistant(recording.answer.clone()),
        trace: recording.trace.clone(),
        reported: None,
        out_of_steps: false,
    };
    [Event::Started, asked, said].map(Entry::from).into()
}

fn unchecked(why: impl ToString) -> BaselineError {
    BaselineError::Unchecked(why.to_string())
}
