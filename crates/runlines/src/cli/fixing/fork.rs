use std::num::NonZeroU32;
use std::path::PathBuf;

use runlines_core::Message;
use runlines_core::suite::Case;
use runlines_engine::run::{Header, Origin, Plan, Run};
use runlines_engine::trial::TrialId;
use runlines_lab::Fork;
use runlines_report::words::near;

use super::trial::{Named, prepare_for, suite_of};
use crate::cli::shared::{Done, Failure, Output, Pace, perform, print_note};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    named: Named,
    /// The first of the user's messages to be answered anew, from 1
    #[arg(long, value_name = "TURN")]
    at: usize,
    /// What the user says there [default: the same again]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Go on with this suite's target, other roles and version of the case [default: the run's]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The target's model
    #[arg(short, long)]
    model: Option<String>,
    /// How many times to go on from there
    #[arg(short = 'n', long, visible_alias = "count", value_name = "N", default_value = "1")]
    runs: NonZeroU32,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        self.output.check()?;
        if self.message.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(Failure::new("--message is blank"));
        }
        let (source, trial) = self.named.find(|_, _| false)?;
        let mut suite = suite_of(&source, self.config.as_deref())?;
        self.pace.apply(&mut suite.run);
        match (suite.target.agent_mut(), self.model) {
            (_, None) => {}
            (Some(agent), Some(name)) => agent.model.model = name,
            _ => {
                return Err(Failure::new(
                    "`--model` names the target's model, but this target chooses its own",
                ));
            }
        }
        let case = suite.cases.iter().find(|case| case.id == trial.case.id).unwrap_or(&trial.case);
        let case = Case { baseline: trial.case.baseline.clone(), ..Case::clone(case) };
        let fork =
            Fork::at(&case, &source.record(trial.id)?, self.at, self.message.map(Message::user))?;
        if self.at > 1 && (suite.target.keeps_state() || case.commands.setup.is_some()) {
            print_note(
                "The target keeps state of its own, so the earlier messages are sent again.",
            );
        }
        suite.run.count = self.runs.get();
        suite.run.output_dir = source.dir.parent().map_or(suite.run.output_dir, Into::into);
        let prepared = prepare_for(fork.case.clone(), suite).await?;
        let mut histories = (1..=self.runs.get()).map(|id| Ok((TrialId(id), fork.history())));
        let header = Header::new(Origin::Fork(source.dir.clone()));
        let run = Run::create(&prepared, &header, &Plan::Even(self.runs.get()), &mut histories)?;
        let dir = near(&run.stored().dir).display();
        print_note(format_args!("Forking trial {} at turn {} in {dir}", trial.id, self.at));
        perform(run, prepared, &self.output).await
    }
}
