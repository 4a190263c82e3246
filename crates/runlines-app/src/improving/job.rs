//! One search for an edit, from the checks before it to the files after it.

use std::path::{Path, PathBuf};

use runlines_analysis::ExperimentFolder;
use runlines_analysis::exploration::Finding;
use runlines_core::suite::{AgentSpec, ModelSpec, Suite, Target};
use runlines_core::text::counted;
use runlines_core::verdict::Exit;
use runlines_engine::run::StoredRun;
use runlines_engine::{Adviser, PreparedSuite, secrets_of};
use runlines_lab::Experiment;
use runlines_lab::improve::{
    Effort, Improvement, LiveImproveBackend, Patch, Proof, Role, Search, Split, Wording,
};
use runlines_suite::LoadOptions;

use crate::experiment::{run_experiment, state_cost};
use crate::lookup::load_suite;
use crate::play::prepare;
use crate::{Event, Failure, Frontend};

/// A judge's cap on its reply may be too low for an edit.
const LEAST_REPLY_TOKENS: u32 = 1024;

/// What `improve` shares with `converge`.
#[derive(Default)]
pub struct EditOptions {
    /// Edits to try in each round. By default, 3
    pub candidates: Option<u32>,
    /// Fresh trials of each case, before and after the change. By default, 5
    pub trials: Option<u32>,
    /// The model that proposes edits. By default, the grader's, else the tester's or the target's
    pub model: Option<String>,
    /// Write an edit that is shown to help into your files
    pub apply: bool,
    /// Do not ask before spending
    pub yes: bool,
}

pub(crate) struct Job<'a> {
    pub(crate) role: Role,
    pub(crate) effort: Effort,
    pub(crate) editing: &'a EditOptions,
    pub(crate) run: Option<&'a StoredRun>,
    /// Of `explore`, to be fixed beside the suite's cases.
    pub(crate) findings: &'a [Finding],
    pub(crate) output_dir: PathBuf,
}

impl Job<'_> {
    pub(crate) async fn improve(
        &self,
        mut suite: Suite,
        ui: &dyn Frontend,
    ) -> Result<Improvement, Failure> {
        let Self { role, effort, editing, run, .. } = *self;
        let wording = role.wording(&suite)?;
        suite.cases.retain(|case| role == Role::Target || case.simulated);
        let split = Split::with_findings(&mut suite, self.findings)?;
        editing.check_split(&split, &suite, (role, effort), ui)?;
        let env = runlines_suite::environment(&suite.dir)?;
        let prepared = prepare(suite).await?;
        let (suite, adviser) = (prepared.suite().clone(), editing.adviser(&prepared, ui)?);
        let parent = run.map_or(&suite.run.output_dir, |run| &run.dir);
        let folder = ExperimentFolder::below(parent, &format!("improve-{role}"));
        // `--apply` writes the edit that the user was shown, so it must not search anew.
        let open = if editing.apply { Experiment::reopen } else { Experiment::open };
        let lab = open(&folder, prepared)?;
        let live_backend = LiveImproveBackend {
            lab: &lab,
            env: &env,
            role,
            adviser: &adviser,
            cases: &suite.cases,
            split: &split,
            effort,
            label: "",
            run,
            on_measured: &|edit| ui.on_event(Event::EditMeasured(edit)),
        };
        state_cost(
            &format!("Improving the {role}"),
            live_backend.most_calls(),
            &suite,
            editing.yes,
            ui,
        )?;
        let searching =
            run_experiment(&lab, Search::complete(&live_backend, wording, effort), ui).await;
        let (search, proof) = searching.inspect_err(|_| {
            ui.note("No improvement is shown so far. The same command goes on from here.");
        })?;

        let mut result = Improvement::of(&live_backend, &search, proof.as_ref());
        let secrets = secrets_of(&suite, &env);
        for text in
            result.candidates.iter_mut().flat_map(|tried| [&mut tried.addition, &mut tried.reason])
        {
            *text = secrets.hide(text).into_owned();
        }
        result.output_dir.clone_from(&self.output_dir);
        let mut applying = Ok(());
        if let Some(winner) = search.winner().filter(|_| result.improved) {
            let (diff, applied) = editing.deliver(&suite, role, &winner.wording, ui)?;
            (result.diff, result.applied) = (Some(diff), applied.as_ref().is_ok_and(|is| *is));
            applying = applied.map(drop);
        }
        let written = super::files::write(&result, &suite, &search, &secrets)
            .and_then(|()| folder.store(&result));
        let is_unjudged = proof.is_some_and(|proof| proof.comparison.is_none());
        let outcome = match written {
            Err(error) => Err(error.into()),
            _ if is_unjudged && !split.sealed.is_empty() => {
                Err(Failure::new("no sealed case got a verdict\nThe same command tries again."))
            }
            _ => applying.map(|()| result),
        };
        outcome.map_err(|failure| failure.exiting(Exit::Incomplete))
    }
}

impl EditOptions {
    pub(super) fn effort(&self, rounds: Option<u32>) -> Effort {
        let usual = Effort::default();
        Effort {
            rounds: rounds.unwrap_or(usual.rounds),
            candidates: self.candidates.unwrap_or(usual.candidates),
            trials: self.trials.unwrap_or(usual.trials),
        }
    }

    /// Refuses before anything is spent what could never show or be applied.
    pub(super) fn check_split(
        &self,
        split: &Split,
        suite: &Suite,
        (role, effort): (Role, Effort),
        ui: &dyn Frontend,
    ) -> Result<(), Failure> {
        if split.training.is_empty() {
            let why = "every case is sealed, so there is none to learn from\n\
                       Take the tag `sealed` off some.";
            return Err(Failure::new(why));
        }
        let sealed = counted(split.sealed.len(), "sealed case");
        if !Proof::is_possible(split.sealed.len(), effort.trials) {
            let hint = if split.sealed.is_empty() { "" } else { ", or raise --trials" };
            let trials = counted(effort.trials, "trial");
            let why = format!("no gain could show on {sealed} with {trials}\nAdd cases{hint}.");
            match role {
                Role::Target => return Err(Failure::new(why)),
                // Its suggestion is of use without a proof.
                Role::Tester => ui.warn(why),
            }
        }
        if self.apply {
            let mut any = role.wording(suite)?;
            let learned = any.skills.last_mut().filter(|_| role == Role::Tester);
            learned.map_or(&mut any.prompt, |skill| &mut skill.text).push_str("An edit.\n");
            Patch::to(suite, role, &any)?;
        }
        ui.note(format_args!("{}, {sealed}.", counted(split.training.len(), "training case")));
        Ok(())
    }

    pub(super) fn adviser(
        &self,
        prepared: &PreparedSuite,
        ui: &dyn Frontend,
    ) -> Result<Adviser, Failure> {
        let suite = prepared.suite();
        let own = [suite.grader.as_ref(), suite.tester.as_ref(), Role::Target.agent(suite).ok()];
        let own = own.into_iter().flatten().map(|agent| agent.model.clone());
        let named = self.model.as_deref().map(ModelSpec::named);
        let mut model = named.or(own.min_by_key(ModelSpec::is_fake)).ok_or_else(|| {
            Failure::new("the suite has no model that could propose edits\nName one with --model, or add a `grader`.")
        })?;
        model.sampling.stop.clear();
        model.sampling.max_tokens = model.sampling.max_tokens.map(|n| n.max(LEAST_REPLY_TOKENS));
        let adviser = Adviser::new(prepared, &AgentSpec::of(model.clone()));
        let adviser = adviser.map_err(|error| Failure::new(error.message))?;
        ui.note(format_args!("Edits come from {}.", model.model));
        Ok(adviser)
    }

    /// The diff of a proven edit, and whether it was applied. A file that cannot take it does not
    /// lose it.
    pub(super) fn deliver(
        &self,
        suite: &Suite,
        role: Role,
        edited: &Wording,
        ui: &dyn Frontend,
    ) -> Result<(String, Result<bool, Failure>), Failure> {
        let (diff, applied) = match Patch::to(suite, role, edited) {
            Ok(patch) if self.apply => (patch.diff.clone(), patch.apply().map(|()| true)),
            Ok(patch) => (patch.diff, Ok(false)),
            Err(refusal) => {
                let diff = Patch::bare_diff(&role.wording(suite)?, edited);
                if !self.apply {
                    ui.warn(&refusal);
                }
                (diff, if self.apply { Err(refusal) } else { Ok(false) })
            }
        };
        let secrets = secrets_of(suite, &runlines_suite::environment(&suite.dir)?);
        Ok((secrets.hide(&diff).into_owned(), applied.map_err(Into::into)))
    }
}

pub(super) fn suite_of(run: &StoredRun) -> Result<Suite, Failure> {
    if run.suite.target == Target::Absent {
        let why = "this run has no target\nName the suite with --config.";
        return Err(Failure::new(why));
    }
    if !run.suite.variants.is_empty() {
        return Err(Failure::new(
            "this run has several variants of the target\nName the suite with --config, or use a run without --variants.",
        ));
    }
    Ok(Suite::clone(&run.suite))
}

/// The suite as `run` would play it. With `defaults_as_case` it needs no case of its own.
pub(super) fn current_suite(
    file: Option<&Path>,
    defaults_as_case: bool,
    ui: &dyn Frontend,
) -> Result<Suite, Failure> {
    let mut suite =
        load_suite(file, &LoadOptions { defaults_as_case, ..LoadOptions::default() }, ui)?;
    if suite.target == Target::Absent {
        return Err(Failure::new("the suite names no agent to test\nAdd `target:`."));
    }
    runlines_engine::baseline::attach(&mut suite, None)?;
    Ok(suite)
}
