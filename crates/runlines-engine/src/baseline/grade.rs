//! Checking recorded answers as trials that begin where the agent has answered.

use std::sync::Arc;

use runlines_core::Message;
use runlines_core::suite::{Case, CaseId, Rule, RunSettings, Suite, Target};
use runlines_core::trace::Recording;

use super::GoldenTraceError;
use crate::event::{Entry, Event};
use crate::run::{Header, Origin, Plan, Run, Unfinished};
use crate::trial::{TrialId, TrialRecord};
use crate::{Control, PreparedSuite};

/// Checks each recording with the check blocks of its query. Calls judges, but not the agent.
/// After a stop, the same answers are served the rulings that were paid for.
pub async fn grade(
    suite: &Suite,
    answers: &[(&Case, &Recording)],
) -> Result<Vec<TrialRecord>, GoldenTraceError> {
    let scratch = tempfile::tempdir()?;
    let cases = answers.iter().zip(1..).map(|((case, _), place): (_, u32)| {
        let (id, commands) = (CaseId(place.to_string()), Default::default());
        let rules =
            case.rules.iter().map(|rule| Rule { verify: None, check: None, ..Rule::clone(rule) });
        let rules = rules.map(Arc::new).collect();
        Arc::new(Case { id, commands, check: None, rules, ..(*case).clone().for_verdict_only() })
    });
    let is_judged = answers.iter().any(|(case, _)| case.needs_judge());
    let output_dir =
        if is_judged { suite.run.output_dir.join(".grading") } else { scratch.path().to_owned() };
    let run = RunSettings { output_dir, fail_on_warn: false, ..suite.run.clone() };
    let suite = Suite { target: Target::Absent, cases: cases.collect(), run, ..suite.clone() };
    let env = runlines_suite::environment(&suite.dir)?;
    let prepared = Arc::new(PreparedSuite::new(suite.into(), env, None).await.map_err(unchecked)?);
    let numbered = answers.iter().zip(1..);
    let mut prefixes = numbered.map(|((case, said), id)| Ok((TrialId(id), answered(case, said))));
    let said = answers.iter().map(|(_, said)| (&said.answer, &said.trace));
    let unfinished = Unfinished::of(&prepared, &Vec::from_iter(said));
    let header = Header::new(Origin::Live);
    let run = unfinished.take_up(|| Run::create(&prepared, &header, &Plan::Even(1), &mut prefixes));
    let mut run = run.map_err(unchecked)?;
    run.play(&prepared, Arc::new(()), &Control::default()).await;
    let run = run.close().map_err(unchecked)?;
    if let Some(stop) = &run.stop {
        return Err(unchecked(stop));
    }
    let records = run.trials().map(|trial| run.record(trial.id).map_err(unchecked)).collect();
    let dir = run.dir.clone();
    drop(run);
    unfinished.finish().map_err(unchecked)?;
    fs_err::remove_dir_all(dir)?;
    records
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

fn unchecked(why: impl ToString) -> GoldenTraceError {
    GoldenTraceError::Unchecked(why.to_string())
}
