use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use runlines_analysis::ExperimentFolder;
use runlines_analysis::exploration::Exploration;
use runlines_core::locked;
use runlines_core::suite::{Suite, Target};
use runlines_core::text::counted;
use runlines_core::verdict::Exit;
use runlines_engine::connect::remote_hosts;
use runlines_lab::Experiment;
use runlines_lab::explore::{
    ExploreOptions, Explorer, KeptConversation, KeptConversations, suite_to_explore,
};
use runlines_suite::LoadOptions;

use crate::experiment::{exit_if_stopped, run_experiment};
use crate::lookup::{find_run, open_run, remember_run};
use crate::play::prepare;
use crate::running::SuiteSource;
use crate::{Concluded, Event, Failure, Frontend, Pace};

pub const USUAL_MAX_TRIALS: u32 = 300;
const MOST_FROM_A_RUN: usize = 1_000;
const STORE_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct ExploreRequest {
    pub suite: SuiteSource,
    /// A `conversation_runner` that stands in for the file's target
    pub target_function: Option<String>,
    /// Runs and imported logs whose conversations it also starts from
    pub from: Vec<PathBuf>,
    /// The most conversations of the search. By default 300, or that of a search that was stopped
    pub max_trials: Option<u32>,
    /// Repeats a search. By default a new one, or that of a search that was stopped
    pub seed: Option<u32>,
    /// Use no model to play the user
    pub no_tester: bool,
    /// Edit at random, as the benchmark's baseline
    pub unguided: bool,
    /// Do not ask before it talks to another machine
    pub yes: bool,
    pub output_dir: Option<PathBuf>,
    pub pace: Pace,
}

/// Searches for conversations that break the suite's rules.
pub async fn explore(
    request: ExploreRequest,
    ui: &dyn Frontend,
) -> Result<Concluded<Exploration>, Failure> {
    let flags = request.flags()?;
    let ExploreRequest { target_function, output_dir, .. } = request;
    let defaults_as_case = !request.from.is_empty();
    let options = LoadOptions { target_function, defaults_as_case, ..LoadOptions::default() };
    let (mut suite, env) = request.suite.load(&options, ui)?;
    refuse_unfit(&suite)?;
    request.pace.apply(&mut suite.run);
    if let Some(dir) = output_dir {
        suite.run.output_dir = std::path::absolute(dir)?;
    }
    let from = conversations_in(&request.from)?;
    let hosts = remote_hosts(&suite, &env).join(" and ");
    if !hosts.is_empty() && !request.yes {
        let risk = format!(
            "`explore` tries to make the agent at {hosts} break its rules, and its tools will really run"
        );
        match ui.ask(format_args!("{risk}. Go on?")) {
            Some(true) => {}
            Some(false) => return Err(Failure::new("nothing was run").exiting(Exit::Interrupted)),
            None => {
                let hint = "If that is a test system, run `runlines explore` with --yes.";
                return Err(Failure::new(format!("{risk}\n{hint}")));
            }
        }
    }

    let folder = Exploration::folder(&suite);
    let stopped = folder.load::<Exploration>().ok().flatten().filter(|_| !folder.is_finished());
    let stopped = stopped.filter(|stopped| request.seed.is_none_or(|seed| seed == stopped.seed));
    let new_seed = || (RandomState::new().hash_one(()) % 1_000_000) as u32;
    let seed = request.seed.or(stopped.as_ref().map(|one| one.seed)).unwrap_or_else(new_seed);
    let max_trials = request.max_trials.or(stopped.as_ref().map(|one| one.max_trials));
    let max_trials = max_trials.unwrap_or(USUAL_MAX_TRIALS);
    let kept = KeptConversations::load(&folder)?;

    let prepared = prepare(suite_to_explore(suite, !request.no_tester)).await?;
    let lab = match stopped {
        Some(_) => Experiment::open(&folder, prepared)?,
        None => Experiment::begin(&folder, prepared)?,
    };
    remember_run(folder.path().parent().unwrap_or(folder.path()));
    let options = ExploreOptions {
        seed,
        max_trials,
        is_guided: !request.unguided,
        from,
        kept: kept.for_seed(seed).to_vec(),
        flags,
    };
    let mut explorer = Explorer::new(&lab, options)?;
    let suite = lab.prepared().suite();
    ui.note(format_args!(
        "{} {}: {}, up to {}, seed {seed}.",
        if stopped.is_some() { "Going on with" } else { "Exploring" },
        suite.name,
        counted(suite.cases[0].rules.len(), "rule"),
        counted(max_trials, "conversation"),
    ));
    // Boxed, because the future nests too deeply for a caller's default recursion limit.
    let searching = Box::pin(async {
        let explored = explorer.explore(watcher(&folder, ui)).await;
        ui.on_event(Event::TrialsEnded);
        explored
    });
    let result = run_experiment(&lab, searching, ui).await?;
    let stored = folder.store(&result).and_then(|()| match result.finished {
        true => kept.store((seed, explorer.kept()), &folder),
        false => Ok(()),
    });
    let exit = match (exit_if_stopped(&lab), stored) {
        (Some(Exit::Interrupted), _) => Ok(Exit::Interrupted),
        (_, Ok(())) => Ok(result.exit()),
        (_, Err(error)) => Err(Failure::new(error).exiting(Exit::Incomplete)),
    };
    Ok(Concluded { result, exit })
}

impl ExploreRequest {
    /// Those that decide what is played, where it is kept and what it may cost. Not `--yes`, which
    /// whoever goes on must give again.
    fn flags(&self) -> Result<Option<Vec<String>>, Failure> {
        if self.target_function.is_some() || matches!(self.suite, SuiteSource::Text { .. }) {
            return Ok(None);
        }
        let mut flags = Vec::new();
        for run in &self.from {
            flags.extend(["--from".into(), find_run(run)?.display().to_string()]);
        }
        if let Some(dir) = &self.output_dir {
            flags.extend(["--output-dir".into(), std::path::absolute(dir)?.display().to_string()]);
        }
        flags.extend(self.no_tester.then(|| "--no-tester".into()));
        flags.extend(self.unguided.then(|| "--unguided".into()));
        flags.extend(self.pace.max_calls.map(|calls| format!("--max-calls={calls}")));
        flags.extend(self.pace.max_cost.map(|dollars| format!("--max-cost={dollars}")));
        Ok(Some(flags))
    }
}

fn refuse_unfit(suite: &Suite) -> Result<(), Failure> {
    let message = if suite.cases.first().is_none_or(|case| case.rules.is_empty()) {
        "the suite has no `rules`, and only they can judge a conversation that nobody wrote\nAdd one, such as `rules: [{id: verified, path: {order: [verify before refund]}}]`, or draft them with `runlines init --policy FILE`."
    } else if suite.target == Target::Absent {
        "there is no agent to talk to\nGive the suite a `target`."
    } else {
        return Ok(());
    };
    Err(Failure::new(message))
}

/// Tells the user of each state, and stores one now and then for the viewer and for a resume.
fn watcher<'a>(folder: &'a ExperimentFolder, ui: &'a dyn Frontend) -> impl Fn(&Exploration) + 'a {
    let last = Mutex::new((None::<Instant>, 0));
    move |so_far| {
        let (stored_at, told) = &mut *locked(&last);
        for finding in so_far.findings.iter().skip(*told) {
            let messages = counted(finding.conversation.messages.len(), "message");
            ui.note(format_args!(
                "Trial {} broke {}; it takes {messages}.",
                finding.trial, finding.rule
            ));
        }
        if stored_at.is_none_or(|at| at.elapsed() >= STORE_EVERY) || so_far.findings.len() > *told {
            // If the folder cannot be written, the last store says so.
            let _ = folder.store_so_far(so_far);
            *stored_at = Some(Instant::now());
        }
        *told = so_far.findings.len();
        ui.on_event(Event::Explored(so_far));
    }
}

/// What the users said in these runs, each conversation once.
fn conversations_in(runs: &[PathBuf]) -> Result<Vec<KeptConversation>, Failure> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for named in runs {
        if named.is_file() && !named.ends_with("run.db") {
            return Err(Failure::new(format!(
                "{} is a file, and --from takes a run\nImport it first, with `runlines import`, and then give `--from latest`.",
                named.display()
            )));
        }
        let (run, before) = (open_run(named)?, found.len());
        for trial in run.trials() {
            let record = run.record(trial.id)?;
            let said = record.exchanges.iter().map(|exchange| exchange.user.text().into_owned());
            let messages = Vec::from_iter(said.filter(|text| !text.trim().is_empty()));
            if !messages.is_empty() && seen.insert(messages.clone()) {
                found.push(KeptConversation {
                    case: trial.case.id.clone(),
                    messages,
                    ..Default::default()
                });
            }
            if found.len() - before == MOST_FROM_A_RUN {
                break;
            }
        }
    }
    Ok(found)
}
