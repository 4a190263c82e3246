use std::num::NonZeroU32;
use std::path::PathBuf;

use runlines_app::compat::{evolve_tester, write_eval_reports};
use runlines_app::running::{GateOptions, RunRequest, Selection, SuiteSource, estimate};
use runlines_app::{Failure, find_suite};
use runlines_core::stats::FlipSource;
use runlines_core::verdict::Exit;
use runlines_engine::run::Shard;
use runlines_report::words::near;
use runlines_suite::LoadOptions;

use super::cluster::ClusterFlags;
use super::from_python::FromPython;
use crate::cli::baselines::GoldenFlags;
use crate::cli::shared::{
    Done, Output, Pace, Terminal, positive, print_failure, print_note, share,
};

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
    /// Only the cases with any of these tags
    #[arg(short, long, alias = "tag", value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
    /// Only this case, persona or scenario; `*` stands for any text. May be repeated
    #[arg(long = "case", value_name = "ID")]
    cases: Vec<String>,
    /// Trials of each case
    #[arg(short = 'n', long, visible_alias = "runs", value_name = "N")]
    count: Option<NonZeroU32>,
    /// Play one share of the trials, such as 2/8. `merge` joins the shares
    #[arg(long, value_name = "I/N", conflicts_with_all = ["against", "flaky_sources"])]
    shard: Option<Shard>,
    /// The target's model. For a runner or a command, it is swapped into the agent's calls
    #[arg(short, long)]
    model: Option<String>,
    /// Compare these of the suite's `variants`, or `all`
    #[arg(long, alias = "variant", value_name = "NAMES", value_delimiter = ',')]
    variants: Vec<String>,
    /// How much pass rate a cheaper variant may lose and still be chosen [default: 0.05]
    #[arg(long, value_name = "SHARE", value_parser = share, requires = "variants")]
    margin: Option<f64>,
    /// A name for the run, which other commands take in place of its folder
    #[arg(long)]
    name: Option<String>,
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
    /// Show what would run, the most calls that it could take, and its likely cost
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
    baselines: GoldenFlags,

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
    /// Fail only on a regression from this run or baseline file, and not on noise
    #[arg(long, value_name = "RUN")]
    against: Option<PathBuf>,
    /// Spend trials in stages while the verdict is in doubt, up to --runs a case. The default
    /// without --runs, with up to 10
    #[arg(long, requires = "against")]
    adaptive: bool,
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
        let (is_dry, writes_eval_report) = (self.dry_run, self.writes_eval_report);
        let (request, output) = self.into_request()?;
        if is_dry {
            super::dry_run::show(&estimate(request, &Terminal::default())?, &output)?;
            return Ok(Exit::Passed);
        }
        let (evolves_tester, yes) = (request.evolves_tester, request.yes);
        let terminal = Terminal::for_run(&output)?;
        let report = runlines_app::running::run(request, &terminal).await?;
        let exit = terminal.show_run(&report)?;
        if exit == Exit::AgentFailed {
            print_note(format_args!(
                "To see the causes: runlines diagnose {}",
                near(&report.run.dir).display()
            ));
        }
        if writes_eval_report && exit != Exit::Interrupted {
            write_eval_reports(&report.run, &terminal)
                .map_err(|failure| failure.exiting(Exit::Incomplete))?;
        }
        if evolves_tester && let Err(failure) = evolve_tester(&report.run, yes, &terminal).await {
            // The gate's verdict outranks what came after it.
            print_failure(failure);
            return Ok(if exit == Exit::Passed { Exit::Incomplete } else { exit });
        }
        Ok(exit)
    }

    fn into_request(self) -> Result<(RunRequest, Output), Failure> {
        let python = self.python.request()?;
        let suite = match (self.suite, self.file.or(self.config), python.text) {
            (Some(name), ..) => SuiteSource::Named(name),
            (_, Some(place), Some(text)) => SuiteSource::Text { text, place },
            (_, file, _) => SuiteSource::File(file),
        };
        let Gate { fail_on_warn, fail_on_flaky, flaky_sources, fail_on_cost, against, adaptive } =
            self.gate;
        let request = RunRequest {
            suite,
            load: LoadOptions {
                mock: self.mock,
                target_function: python.function,
                target_model: self.model,
                grader_model: self.judge,
                variants: self.variants,
                no_judge: self.no_judge,
                ..LoadOptions::default()
            },
            selection: Selection { tags: self.tags, cases: self.cases, ids: python.only },
            name: self.name,
            margin: self.margin,
            count: self.count,
            shard: self.shard,
            output_dir: self.output_dir,
            replay: self.replay,
            gate: GateOptions {
                against,
                adaptive,
                fail_on_warn,
                fail_on_flaky,
                flaky_sources,
                fail_on_cost,
            },
            golden: self.baselines.into(),
            pace: self.pace.into(),
            cluster: self.cluster.into(),
            evolves_tester: self.evolve_tester_agent,
            yes: self.yes,
        };
        Ok((request, self.output))
    }
}
