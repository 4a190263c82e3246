use std::num::NonZeroU32;
use std::path::PathBuf;

use runlines_core::Message;
use runlines_core::suite::Case;
use runlines_engine::run::{Header, Origin, Plan, Run};
use runlines_engine::trial::TrialId;
use runlines_lab::Fork;
use runlines_report::Report;
use runlines_report::words::near;

use super::trial::{TrialName, prepare_for, suite_of};
use crate::play::play_to_report;
use crate::{Failure, Frontend, Pace};

pub struct ForkRequest {
    pub trial: TrialName,
    /// The first of the user's messages to be answered anew, from 1
    pub at: usize,
    /// What the user says there. By default, the same again
    pub message: Option<String>,
    /// Go on with this suite's target, other roles and version of the case. By default, the run's
    pub config: Option<PathBuf>,
    /// The target's model
    pub model: Option<String>,
    /// How many times to go on from there
    pub runs: NonZeroU32,
    pub pace: Pace,
}

/// Goes on from a turn of a conversation in a new run, with another message or target.
pub async fn fork(request: ForkRequest, ui: &dyn Frontend) -> Result<Report, Failure> {
    if request.message.as_ref().is_some_and(|text| text.trim().is_empty()) {
        return Err(Failure::new("--message is blank"));
    }
    let (source, trial) = request.trial.find(|_, _| false)?;
    let mut suite = suite_of(&source, request.config.as_deref(), ui)?;
    request.pace.apply(&mut suite.run);
    suite.target = suite.target_of(&trial.case).clone();
    suite.variants.clear();
    if let Some(name) = &request.model {
        suite.target.set_model(name).map_err(|why| Failure::new(format!("`--model`: {why}")))?;
    }
    let case =
        suite.cases.iter().find(|case| case.id.0 == trial.case.written_id()).unwrap_or(&trial.case);
    let case = Case { baseline: trial.case.baseline.clone(), ..Case::clone(case) };
    let fork =
        Fork::at(&case, &source.record(trial.id)?, request.at, request.message.map(Message::user))?;
    if request.at > 1 && (suite.target.keeps_state() || case.commands.setup.is_some()) {
        ui.note("The target keeps state of its own, so the earlier messages are sent again.");
    }
    suite.run.count = request.runs.get();
    suite.run.output_dir = source.dir.parent().map_or(suite.run.output_dir, Into::into);
    let prepared = prepare_for(fork.case.clone(), suite).await?;
    let mut histories = (1..=request.runs.get()).map(|id| Ok((TrialId(id), fork.history())));
    let header = Header::new(Origin::Fork(source.dir.clone()));
    let run = Run::create(&prepared, &header, &Plan::Even(request.runs.get()), &mut histories)?;
    let dir = near(&run.stored().dir).display();
    ui.note(format_args!("Forking trial {} at turn {} in {dir}", trial.id, request.at));
    play_to_report(run, prepared, ui).await
}
