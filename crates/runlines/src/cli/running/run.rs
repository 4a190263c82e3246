use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use runlines_core::env::Env;
use runlines_core::stats::FlipSource;
use runlines_core::suite::{Suite, Target};
use runlines_core::text::{counted, printable};
use runlines_engine::run::{Header, Origin, Plan, Run, Shard};
use runlines_engine::{PreparedSuite, Replay, models_of};
use runlines_report::Exit;
use runlines_report::words::near;
use runlines_suite::LoadOptions;

use super::cluster::ClusterFlags;
use super::dry_run;
use super::from_python::FromPython;
use super::selection::Selection;
use crate::cli::agent::eval::{shipped_suite, write_reports};
use crate::cli::baselines::Choice;
use crate::cli::improving::{check_evolution, evolve_tester};
use crate::cli::shared::{
    Done, Failure, Output, Pace, confirm, find_suite, open_run, perform, positive, print_note,
    share,
};
use crate::cli::verdicts::AgainstFlags;

/// At a terminal, a run without a budget asks before it could make this many calls.
const CALLS_WORTH_ASKING: u64 = 1000;
const SAMPLE_SUITE: &str = include_str!("../../../templates/mock_sample.yaml");

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The suite [default: runlines.yaml, or AgentCI's file]
    #[arg(group = "named_suite")]
    file: Option<PathBuf>,
    /// The suite, as a flag
    #[arg(short, long, value_name = "FILE", group = "named_suite")]
    config: Option<PathBuf>,
    /// A suite file, or else evals/NAME.yaml
    #[arg(short, long, value_name = "NAME", group = "named_suite")]
    suite: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// Trials of each case
    #[arg(short = 'n', long, visible_alias = "runs", value_name = "N")]
    count: Option<NonZeroU32>,
    /// Play one share of the trials, such as 2/8. `merge` joins the shares
    #[arg(long, value_name = "I/N", conflicts_with_all = ["against", "flaky_sources"])]
    shard: Option<Shard>,
    /// The target's model
    #[arg(short, long)]
    model: Option<String>,
    /// The grader's model
    #[arg(short, long, value_name = "MODEL")]
    judge: Option<String>,
    /// Decide a `tasks:` suite by its checks alone
    #[arg(long)]
    no_judge: bool,
    #[arg(skip)]
    writes_eval_report: bool,
    /// Where the run's folder is made
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// Make up answers from the checks, to try a suite with no agent and no key
    #[arg(long)]
    mock: bool,
    /// Serve every model reply from this run, with no key and no cost
    #[arg(long, value_name = "RUN", conflicts_with = "mock")]
    replay: Option<PathBuf>,
    /// Show what would run and the most calls that it could take
    #[arg(long)]
    dry_run: bool,
    /// Afterwards, look for a better tester, as `tester-evolution` says
    #[arg(long, conflicts_with = "replay")]
    evolve_tester_agent: bool,
    /// Do not ask before a large run
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    baselines: Choice,
    #[command(flatten)]
    against: AgainstFlags,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    python: FromPython,
    #[command(flatten)]
    _accepted: Accepted,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Gate")]
struct Gate {
    /// Fail a trial that breaks a soft rule
    #[arg(long)]
    fail_on_warn: bool,
    /// Fail a case that both passes and fails
    #[arg(long)]
    fail_on_flaky: bool,
    /// Find out why cases flip, and fail those that flip for these: agent, judge, user, infra, mixed
    #[arg(long, value_name = "SOURCES", value_delimiter = ',')]
    flaky_sources: Vec<FlipSource>,
    /// Fail the run if the target costs more than this; an unknown cost exits 3
    #[arg(long, value_name = "DOLLARS", value_parser = positive)]
    fail_on_cost: Option<f64>,
}

/// AgentCI's flags for what runlines always does, or that had no effect there either.
#[derive(clap::Args)]
struct Accepted {
    #[arg(long, hide = true)]
    ci: bool,
    #[arg(long, hide = true)]
    record: bool,
    #[arg(long, hide = true, alias = "no-diff")]
    diff: bool,
    #[arg(long, hide = true, value_parser = share)]
    sample_ensemble: Option<f64>,
}

impl Args {
    /// As `run`, with what PyHarness's `eval` adds.
    pub(crate) async fn eval(mut self) -> Done {
        let names_none = self.file.is_none() && self.config.is_none() && self.suite.is_none();
        if names_none && !self.mock && find_suite(None).is_err() {
            self.suite = Some("basic".into());
        }
        self.writes_eval_report = self.suite.is_some();
        self.run().await
    }

    pub(crate) async fn run(self) -> Done {
        let (mut suite, env) = self.suite()?;
        let is_counted = self.count.is_some() || self.replay.is_some();
        let (against, plan) = self.against.resolve(&mut suite, is_counted)?;
        let share = self.shard.map(|shard| shard.narrow(&mut suite));
        let most = share.clone().unwrap_or(Plan::Even(suite.run.count));
        if self.dry_run {
            dry_run::show(&suite, &most, &self.output)?;
            return Ok(Exit::Passed);
        }
        if suite.target == Target::Absent {
            return Err(Failure::new(
                "the suite names no agent to test\nAdd `target:` or `runner: module:function`, or try the suite with --mock.",
            ));
        }
        self.output.check()?;
        if self.evolve_tester_agent {
            check_evolution(&suite)?;
        }
        let replayed = self.replay.as_deref().map(open_run).transpose()?;
        let origin = replayed.as_ref().map_or(Origin::Live, |run| Origin::Replay(run.dir.clone()));
        let plan = share.unwrap_or(plan);
        let prepared = match self.cluster.prepared(&suite, &env, None, replayed.is_some()).await? {
            Some(prepared) => prepared,
            None => PreparedSuite::new(suite.into(), env, replayed.map(Replay::new)).await?,
        };
        self.confirm_size(prepared.suite(), &most)?;
        let header = Header { against, ..Header::new(origin) };
        let run = Run::create(&prepared, &header, &plan, &mut std::iter::empty())?;
        let (name, trials) =
            (printable(&prepared.suite().name), plan.trial_count(&prepared.suite().cases));
        print_note(format_args!(
            "Running {name}: {} in {}",
            counted(trials, "trial"),
            near(&run.stored().dir).display()
        ));
        let dir = run.stored().dir.clone();
        let exit = perform(run, prepared, &self.output).await?;
        if exit == Exit::AgentFailed {
            print_note(format_args!(
                "To see the causes: runlines diagnose {}",
                near(&dir).display()
            ));
        }
        if self.writes_eval_report && exit != Exit::Interrupted {
            write_reports(&dir).map_err(|failure| failure.exiting(Exit::Incomplete))?;
        }
        if self.evolve_tester_agent
            && let Err(failure) = evolve_tester(&dir, self.yes).await
        {
            // The gate's verdict outranks what came after it.
            failure.report();
            return Ok(if exit == Exit::Passed { Exit::Incomplete } else { exit });
        }
        Ok(exit)
    }

    /// The suite as the flags change it, and its variables.
    fn suite(&self) -> Result<(Suite, Env), Failure> {
        let request = self.python.request()?;
        let options = LoadOptions {
            mock: self.mock,
            target_function: request.function.clone(),
            target_model: self.model.clone(),
            grader_model: self.judge.clone(),
            no_judge: self.no_judge,
            ..LoadOptions::default()
        };
        let by_name =
            self.suite.as_ref().map(|name| match name.exists() || name.extension().is_some() {
                true => name.clone(),
                false => Path::new("evals").join(name).with_extension("yaml"),
            });
        let named = self.file.as_deref().or(self.config.as_deref()).or(by_name.as_deref());
        let is_sample = self.mock && find_suite(named).is_err();
        let mut suite = match shipped_suite(by_name.as_deref(), &options)? {
            Some(shipped) => shipped,
            None if is_sample => sample_suite()?,
            None => request.load(named, &options)?,
        };
        self.selection.apply(&mut suite)?;
        self.baselines.apply(&mut suite)?;

        let run = &mut suite.run;
        self.pace.apply(run);
        run.count = self.count.map_or(run.count, Into::into);
        run.output_dir = std::path::absolute(self.output_dir.as_ref().unwrap_or(&run.output_dir))?;
        run.fail_on_warn |= self.gate.fail_on_warn;
        run.fail_on_flaky |= self.gate.fail_on_flaky;
        run.flaky_sources.clone_from(&self.gate.flaky_sources);
        run.fail_on_cost_usd = self.gate.fail_on_cost;
        let env = runlines_suite::environment(&suite.dir)?;
        let flaky = is_sample.then_some(("AGENTCI_MOCK_FLAKY", "1"));
        let env = env.iter().chain(flaky).collect();
        Ok((suite, env))
    }

    fn confirm_size(&self, suite: &Suite, plan: &Plan) -> Result<(), Failure> {
        let has_budget = suite.run.max_calls.is_some() || suite.run.max_cost_usd.is_some();
        let is_fake = matches!(suite.target, Target::Model { .. } | Target::Mock)
            && models_of(suite).iter().all(|(_, model)| model.is_fake());
        if self.yes || has_budget || is_fake || self.replay.is_some() {
            return Ok(());
        }
        let calls = dry_run::calls_by_party(suite, plan).into_values().fold(0, u64::saturating_add);
        let question =
            format_args!("This run may take up to {calls} calls, and has no budget. Go on?");
        match calls > CALLS_WORTH_ASKING && confirm(question) == Some(false) {
            true => Err(Failure::new("nothing was run").exiting(Exit::Interrupted)),
            false => Ok(()),
        }
    }
}

fn sample_suite() -> Result<Suite, Failure> {
    print_note(
        "There is no suite here, so this is a built-in sample. `runlines init` writes one of your own.",
    );
    let suite =
        runlines_suite::load_text(SAMPLE_SUITE, &std::path::absolute("runlines.yaml")?)?.suite;
    Ok(Suite { target: Target::Mock, file: None, ..suite })
}
