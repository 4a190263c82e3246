use std::num::NonZeroU32;
use std::path::PathBuf;

use runlines_core::env::Env;
use runlines_core::stats::FlipSource;
use runlines_core::suite::{Suite, Target};
use runlines_core::text::counted;
use runlines_core::verdict::Exit;
use runlines_engine::run::{Against, Header, Origin, Plan, Run, Shard};
use runlines_engine::{Replay, models_of};
use runlines_report::Report;
use runlines_report::words::near;
use runlines_suite::LoadOptions;

use super::against::baseline_and_plan;
use super::cluster::ClusterOptions;
use super::estimate::Estimate;
use super::selection::Selection;
use super::source::SuiteSource;
use crate::compat::check_evolution;
use crate::golden::GoldenChoice;
use crate::lookup::open_run;
use crate::play::play_to_report;
use crate::{Failure, Frontend, Pace};

/// A run without a budget asks before it could make this many calls.
const CALLS_WORTH_ASKING: u64 = 1000;

#[derive(Default)]
pub struct RunRequest {
    pub suite: SuiteSource,
    pub load: LoadOptions,
    pub selection: Selection,
    /// What other commands may call the run
    pub name: Option<String>,
    /// How much pass rate a cheaper variant may lose and still be chosen
    pub margin: Option<f64>,
    /// Trials of each case
    pub count: Option<NonZeroU32>,
    pub shard: Option<Shard>,
    /// Where the run's folder is made
    pub output_dir: Option<PathBuf>,
    /// The run that serves every model reply
    pub replay: Option<PathBuf>,
    pub gate: GateOptions,
    pub golden: GoldenChoice,
    pub pace: Pace,
    pub cluster: ClusterOptions,
    /// Refuse a suite whose tester could not be evolved after the run
    pub evolves_tester: bool,
    /// Do not ask before a large run
    pub yes: bool,
}

#[derive(Default)]
pub struct GateOptions {
    /// Fail only on a regression from this run or baseline file
    pub against: Option<PathBuf>,
    /// Spend trials in stages, also when their number is given
    pub adaptive: bool,
    pub fail_on_warn: bool,
    pub fail_on_flaky: bool,
    pub flaky_sources: Vec<FlipSource>,
    pub fail_on_cost: Option<f64>,
}

/// A request with its suite loaded.
struct Planned {
    most: Estimate,
    env: Env,
    against: Option<Against>,
    /// The trials that the run begins with.
    plan: Plan,
}

/// What `run` would do. Nothing is called.
pub fn estimate(mut request: RunRequest, ui: &dyn Frontend) -> Result<Estimate, Failure> {
    Ok(request.plan(ui)?.most)
}

/// Plays a suite in a new run.
pub async fn run(mut request: RunRequest, ui: &dyn Frontend) -> Result<Report, Failure> {
    let Planned { most, env, against, plan } = request.plan(ui)?;
    if most.suite.target == Target::Absent {
        return Err(Failure::new(
            "the suite names no agent to test\nAdd `target:` or `runner: module:function`, or try the suite with --mock.",
        ));
    }
    if request.evolves_tester {
        check_evolution(&most.suite)?;
    }
    let replayed = request.replay.as_deref().map(open_run).transpose()?;
    let origin = replayed.as_ref().map_or(Origin::Live, |run| Origin::Replay(run.dir.clone()));
    let most_calls = most.calls();
    let prepared =
        request.cluster.prepare(most.suite, env, None, replayed.map(Replay::new)).await?;
    request.confirm_size(prepared.suite(), most_calls, ui)?;
    let header = Header { against, name: request.name, ..Header::new(origin) };
    let run = Run::create(&prepared, &header, &plan, &mut std::iter::empty())?;
    let trials = counted(plan.trial_count(&prepared.suite().cases), "trial");
    let dir = near(&run.stored().dir).display();
    ui.note(format!("Running {}: {trials} in {dir}", prepared.suite().name));
    play_to_report(run, prepared, ui).await
}

impl RunRequest {
    fn plan(&mut self, ui: &dyn Frontend) -> Result<Planned, Failure> {
        let (mut suite, env) = std::mem::take(&mut self.suite).load(&self.load, ui)?;
        self.refuse_conflicts()?;
        self.selection.apply(&mut suite)?;
        self.golden.apply(&mut suite)?;
        suite.copy_cases_for_variants();

        let (run, gate) = (&mut suite.run, &self.gate);
        self.pace.apply(run);
        run.count = self.count.map_or(run.count, Into::into);
        run.output_dir = std::path::absolute(self.output_dir.as_ref().unwrap_or(&run.output_dir))?;
        run.margin = self.margin.or(run.margin);
        run.fail_on_warn |= gate.fail_on_warn;
        run.fail_on_flaky |= gate.fail_on_flaky;
        run.flaky_sources.clone_from(&gate.flaky_sources);
        run.fail_on_cost_usd = gate.fail_on_cost;

        let is_counted = self.count.is_some() || self.replay.is_some();
        let (against, plan) =
            baseline_and_plan(gate.against.as_deref(), &mut suite, is_counted, gate.adaptive)?;
        let plan =
            if suite.variants.is_empty() { plan } else { Plan::first_stage_of_variants(&suite) };
        let share = self.shard.map(|shard| shard.narrow(&mut suite));
        let most = Estimate { plan: share.clone().unwrap_or(Plan::Even(suite.run.count)), suite };
        Ok(Planned { most, env, against, plan: share.unwrap_or(plan) })
    }

    fn refuse_conflicts(&self) -> Result<(), Failure> {
        let has_variants = !self.load.variants.is_empty();
        let is_reserved = |name: &str| ["", "latest", "explore"].contains(&name.trim());
        let message = if has_variants && self.gate.against.is_some() {
            "--variants compares the variants with each other, and not with a baseline\nLeave out --against."
        } else if has_variants && self.load.target_model.is_some() {
            "--model cannot be used with --variants\nGive each variant its `model`."
        } else if self.name.as_deref().is_some_and(is_reserved) {
            "a run's name cannot be blank, `latest` or `explore`"
        } else {
            return Ok(());
        };
        Err(Failure::new(message))
    }

    fn confirm_size(&self, suite: &Suite, calls: u64, ui: &dyn Frontend) -> Result<(), Failure> {
        let has_budget = suite.run.max_calls.is_some() || suite.run.max_cost_usd.is_some();
        let is_fake = matches!(suite.target, Target::Model { .. } | Target::Mock)
            && models_of(suite).iter().all(|(_, model)| model.is_fake());
        if self.yes || has_budget || is_fake || self.replay.is_some() {
            return Ok(());
        }

        let question =
            format_args!("This run may take up to {calls} calls, and has no budget. Go on?");
        match calls > CALLS_WORTH_ASKING && ui.ask(question) == Some(false) {
            true => Err(Failure::new("nothing was run").exiting(Exit::Interrupted)),
            false => Ok(()),
        }
    }
}
