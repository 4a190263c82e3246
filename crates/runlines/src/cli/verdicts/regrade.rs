use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use runlines_core::suite::{Case, Rating, Suite, Target};
use runlines_core::text::counted;
use runlines_engine::PreparedSuite;
use runlines_engine::run::{Header, Origin, Plan, Run, StoredRun, is_imported, regraded_history};
use runlines_report::words::{near, some_of};
use runlines_suite::{DEFAULTS_CASE, LoadOptions};

use crate::cli::baselines::Choice;
use crate::cli::shared::{
    Done, Failure, Output, Pace, load_suite, open_run, perform, print_note, warn,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's folder, or `latest`
    #[arg(default_value = "latest")]
    run: PathBuf,
    /// The suite with the checks and the grader [default: runlines.yaml, or AgentCI's file]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The grader's model
    #[arg(short, long, value_name = "MODEL")]
    judge: Option<String>,
    /// Where the new run's folder is made
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    #[command(flatten)]
    baselines: Choice,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        self.output.check()?;
        let source = open_run(&self.run)?;
        let (suite, places) = self.suite(&source)?;
        let env = runlines_suite::environment(&suite.dir)?;
        let prepared = PreparedSuite::new(suite.into(), env, None).await?;
        let cases = &prepared.suite().cases;
        let repeats = |place: &usize| source.plan.repeats_of(*place).min(source.rated_repeats());
        let plan = Plan::ByCase(places.iter().map(repeats).collect());
        let pairs = places.iter().enumerate().flat_map(|(place, stored)| {
            plan.trials_of(cases, place).zip(source.trials_of(*stored))
        });
        let was_played = !is_imported(&source);
        let mut histories = pairs.map(|(trial, stored)| {
            let played = was_played.then_some(&*stored.case);
            Ok((trial.id, regraded_history(source.record(stored.id)?, &trial.case, played)))
        });
        let header = Header::new(Origin::Regrade(source.dir.clone()));
        let run = Run::create(&prepared, &header, &plan, &mut histories)?;
        drop(histories);
        let count = counted(plan.trial_count(cases), "conversation");
        print_note(format_args!("Regrading {count} in {}", near(&run.stored().dir).display()));
        perform(run, prepared, &self.output).await
    }

    /// The suite with only what judging needs, and where each of its cases is in `source`.
    fn suite(&self, source: &StoredRun) -> Result<(Suite, Vec<usize>), Failure> {
        let options = LoadOptions {
            grader_model: self.judge.clone(),
            defaults_as_case: true,
            ..LoadOptions::default()
        };
        let mut suite = load_suite(self.config.as_deref(), &options)?;
        let (places, cases) = matched(&source.suite, &suite.cases)?.into_iter().unzip();
        suite.cases = cases;
        if suite.grader.is_none() && suite.ensemble.is_empty() && suite.cases.iter().any(is_judged)
        {
            return Err(Failure::new(
                "the suite's checks need a judge\nAdd `grader: {model: …}`, or give --judge MODEL.",
            ));
        }
        // Made-up speakers stay on record, so that reports go on saying so.
        suite.target =
            Some(source.suite.target.clone()).filter(Target::is_fake).unwrap_or_default();
        if suite.cases.iter().all(|case| case.satisfaction == Rating::Off) {
            suite.tester = source.suite.tester.clone().filter(|tester| tester.model.is_fake());
        }
        suite.observer = None;
        self.baselines.apply(&mut suite)?;
        self.pace.apply(&mut suite.run);
        let output_dir = self.output_dir.as_ref().unwrap_or(&suite.run.output_dir);
        suite.run.output_dir = std::path::absolute(output_dir)?;
        Ok((suite, places))
    }
}

fn is_judged(case: &Arc<Case>) -> bool {
    case.needs_judge() || !case.dimensions.is_empty()
}

/// Each stored case that `written` has checks for, by its place. It keeps its stored id, so that
/// the two runs can be compared.
fn matched(stored: &Suite, written: &[Arc<Case>]) -> Result<Vec<(usize, Arc<Case>)>, Failure> {
    let (defaults, written): (Vec<_>, Vec<_>) =
        written.iter().partition(|case| case.id.0 == DEFAULTS_CASE);
    // A case that was taken out of its suite is not judged by what the others inherit.
    let defaults = defaults.first().filter(|_| written.is_empty() || stored.file.is_none());
    let by_id: HashMap<_, _> = written.iter().map(|case| (&case.id, *case)).collect();
    let by_query: HashMap<_, _> = written.iter().rev().map(|case| (case.query(), *case)).collect();
    let (mut found, mut left_out) = (Vec::new(), Vec::new());
    for (place, old) in stored.cases.iter().enumerate() {
        let id = old.id.clone();
        let case = match (by_id.get(&old.id).or_else(|| by_query.get(&old.query())), defaults) {
            (Some(new), _) => Case { id, ..Case::clone(new) },
            (None, Some(defaults)) => {
                let Case { script, brief, max_replies, vars, .. } = Case::clone(old);
                Case { id, script, brief, max_replies, vars, ..Case::clone(defaults) }
            }
            (None, None) => {
                left_out.push(id);
                continue;
            }
        };
        found.push((place, case.into()));
    }
    let names = some_of(&left_out, left_out.len());
    if found.is_empty() {
        return Err(Failure::new(format!(
            "no case of the suite has the id or the query of a stored one ({names})\nUse those ids, or give a file with only `defaults`, which then hold for every conversation."
        )));
    }
    if !left_out.is_empty() {
        warn(format_args!("left out, since the suite has no such case: {names}"));
    }
    Ok(found)
}
