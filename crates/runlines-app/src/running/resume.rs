use std::path::PathBuf;
use std::sync::Arc;

use runlines_agent::python::is_hosted;
use runlines_core::suite::{RunSettings, Suite, Target};
use runlines_engine::run::{Run, RunError, StoredRun, changed_cases};
use runlines_engine::{secrets_of, without_secrets};
use runlines_report::Report;
use runlines_suite::LoadOptions;

use super::cluster::ClusterOptions;
use crate::lookup::{find_run, load_suite};
use crate::play::play_to_report;
use crate::{Failure, Frontend, Pace};

#[derive(Default)]
pub struct ResumeRequest {
    /// A run's folder, or `latest`
    pub run: PathBuf,
    /// Take endpoints, budgets and pace from this suite file. Its cases must be unchanged
    pub config: Option<PathBuf>,
    pub pace: Pace,
    pub cluster: ClusterOptions,
    /// Go on here with a run that a cluster has, and give up what was not copied from it
    pub local: bool,
    /// The calling Python program's function, in place of the suite's target
    pub target_function: Option<String>,
}

/// Finishes a run, and tries again the trials that ended in an error.
pub async fn resume(request: ResumeRequest, ui: &dyn Frontend) -> Result<Report, Failure> {
    let dir = find_run(&request.run)?;
    // A folder of agent-convo has no journal yet.
    let (_, begun) = StoredRun::peek(&dir).ok().unzip();
    let begun = begun.unwrap_or_default();
    let options = LoadOptions {
        target_function: request.target_function,
        target_model: begun
            .target
            .swap()
            .and_then(|swap| swap.model.clone())
            .filter(|_| begun.variants.is_empty()),
        variants: begun.variants.into_iter().map(|variant| variant.name).collect(),
        ..LoadOptions::default()
    };
    let mut from_file =
        request.config.map(|file| load_suite(Some(&file), &options, ui)).transpose()?;
    from_file.iter_mut().for_each(Suite::copy_cases_for_variants);
    let mut run = Run::reopen(&dir, from_file.as_ref())?;
    let stored = &*run.stored().suite;
    // A function that would not be called must not seem to have been tested.
    if options.target_function.is_some() && !has_function_as_target(stored) {
        return Err(Failure::new(
            "this run's target is the one in its suite, not a function\nResume it without `target`.",
        ));
    }
    let mut suite = match from_file {
        Some(from_file) => {
            let secrets = secrets_of(&from_file, &runlines_suite::environment(&from_file.dir)?);
            let hidden = without_secrets(&from_file.into(), &secrets);
            amended(stored, Arc::unwrap_or_clone(hidden))?
        }
        None => stored.clone(),
    };
    request.pace.apply(&mut suite.run);
    let env = runlines_suite::environment(&suite.dir)?;
    super::swaps::refuse_changed_prompt(stored, &env)?;
    let away = run.stored().away.clone().filter(|_| !request.local);
    let replay = run.stored().replay()?;
    let prepared = request.cluster.prepare(suite, env, away.as_ref(), replay).await?;
    if request.local {
        run.note_away(None)?;
    }
    play_to_report(run, prepared, ui).await
}

fn has_function_as_target(suite: &Suite) -> bool {
    matches!(&suite.target, Target::Runner(target) if target.conversation_runner.as_deref().is_some_and(is_hosted))
}

/// The stored suite, with the endpoints, budgets and pace of `new`.
fn amended(stored: &Suite, new: Suite) -> Result<Suite, RunError> {
    if stored.target == Target::Mock {
        return Err(RunError::Changed("the run was made with --mock".into()));
    }
    if let Some(change) = changed_cases(stored, &new) {
        return Err(RunError::Changed(change));
    }
    let run = RunSettings {
        parallelism: new.run.parallelism,
        per_turn_timeout_seconds: new.run.per_turn_timeout_seconds,
        max_retries_per_turn: new.run.max_retries_per_turn,
        // A budget from a flag is not lifted by a file that has none.
        max_cost_usd: new.run.max_cost_usd.or(stored.run.max_cost_usd),
        max_calls: new.run.max_calls.or(stored.run.max_calls),
        ..stored.run.clone()
    };
    Ok(Suite { run, cases: stored.cases.clone(), is_selection: stored.is_selection, ..new })
}
