use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use runlines_core::suite::{Case, Rating, Suite, Target, Variant};
use runlines_core::text::counted;
use runlines_engine::run::{Header, Origin, Plan, Run, StoredRun, is_imported, regraded_history};
use runlines_report::Report;
use runlines_report::words::{near, some_of};
use runlines_suite::{DEFAULTS_CASE, LoadOptions};

use super::refuse_untested;
use crate::golden::GoldenChoice;
use crate::lookup::{load_suite, open_run};
use crate::play::{play_to_report, prepare};
use crate::{Failure, Frontend, Pace};

pub struct RegradeRequest {
    /// A run's folder, or `latest`
    pub run: PathBuf,
    /// The suite with the checks and the grader. By default, runlines.yaml, or AgentCI's file
    pub config: Option<PathBuf>,
    /// The grader's model
    pub judge: Option<String>,
    /// Where the new run's folder is made
    pub output_dir: Option<PathBuf>,
    pub golden: GoldenChoice,
    pub pace: Pace,
}

/// Checks and judges a run's conversations again, in a new run, without calling the agent.
pub async fn regrade(request: RegradeRequest, ui: &dyn Frontend) -> Result<Report, Failure> {
    let source = open_run(&request.run)?;
    if source.suite.variants.is_empty() {
        refuse_untested(&source)?;
    }
    let (suite, places) = request.suite(&source, ui)?;
    let has_made_up_values = source.header.has_made_up_values;
    if has_made_up_values {
        super::personal_values::refuse_in_checks(&suite)?;
    }
    let prepared = prepare(suite).await?;
    let cases = &prepared.suite().cases;
    let repeats = |place: &usize| source.plan.repeats_of(*place).min(source.rated_repeats());
    let plan = Plan::ByCase(places.iter().map(repeats).collect());
    let pairs = places
        .iter()
        .enumerate()
        .flat_map(|(place, stored)| plan.trials_of(cases, place).zip(source.trials_of(*stored)));
    let was_played = !is_imported(&source);
    let mut histories = pairs.map(|(trial, stored)| {
        let played = was_played.then_some(&*stored.case);
        Ok((trial.id, regraded_history(source.record(stored.id)?, &trial.case, played)))
    });
    let header = Header { has_made_up_values, ..Header::new(Origin::Regrade(source.dir.clone())) };
    let run = Run::create(&prepared, &header, &plan, &mut histories)?;
    drop(histories);
    let count = counted(plan.trial_count(cases), "conversation");
    ui.note(format_args!("Regrading {count} in {}", near(&run.stored().dir).display()));
    play_to_report(run, prepared, ui).await
}

impl RegradeRequest {
    /// The suite with only what judging needs, and where each of its cases is in `source`.
    fn suite(&self, source: &StoredRun, ui: &dyn Frontend) -> Result<(Suite, Vec<usize>), Failure> {
        let options = LoadOptions {
            grader_model: self.judge.clone(),
            defaults_as_case: true,
            ..LoadOptions::default()
        };
        let mut suite = load_suite(self.config.as_deref(), &options, ui)?;
        let (places, cases) = matched(&source.suite, &suite.cases, ui)?.into_iter().unzip();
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
        let variant =
            |old: &Variant| Variant { name: old.name.clone(), target: suite.target.clone() };
        suite.variants = source.suite.variants.iter().map(variant).collect();
        suite.run.margin = suite.run.margin.or(source.suite.run.margin);
        if suite.cases.iter().all(|case| case.satisfaction == Rating::Off) {
            suite.tester = source.suite.tester.clone().filter(|tester| tester.model.is_fake());
        }
        suite.observer = None;
        self.golden.apply(&mut suite)?;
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
fn matched(
    stored: &Suite,
    written: &[Arc<Case>],
    ui: &dyn Frontend,
) -> Result<Vec<(usize, Arc<Case>)>, Failure> {
    let (defaults, written): (Vec<_>, Vec<_>) =
        written.iter().partition(|case| case.id.0 == DEFAULTS_CASE);
    // A case that was taken out of its suite is not judged by what the others inherit.
    let defaults = defaults.first().filter(|_| written.is_empty() || stored.file.is_none());
    let by_id: HashMap<_, _> = written.iter().map(|case| (&*case.id.0, *case)).collect();
    let by_query: HashMap<_, _> = written.iter().rev().map(|case| (case.query(), *case)).collect();
    let (mut found, mut left_out) = (Vec::new(), Vec::new());
    for (place, old) in stored.cases.iter().enumerate() {
        let (id, variant) = (old.id.clone(), old.variant.clone());
        let case =
            match (by_id.get(old.written_id()).or_else(|| by_query.get(&old.query())), defaults) {
                (Some(new), _) => Case { id, variant, ..Case::clone(new) },
                (None, Some(defaults)) => {
                    let Case { script, brief, max_replies, vars, .. } = Case::clone(old);
                    Case { id, variant, script, brief, max_replies, vars, ..Case::clone(defaults) }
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
            "no case of the suite has the id or the query of a stored one ({names})\nUse those ids, or give a file with only `defaults`, which then apply to every conversation."
        )));
    }
    if !left_out.is_empty() {
        ui.warn(format_args!("left out, since the suite has no such case: {names}"));
    }
    Ok(found)
}
