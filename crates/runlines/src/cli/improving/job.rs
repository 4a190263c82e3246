//! One search for an edit, from the checks before it to the files after it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use runlines_core::suite::{AgentSpec, ModelSpec, Suite, Target};
use runlines_core::text::{counted, printable};
use runlines_engine::run::StoredRun;
use runlines_engine::{Adviser, PreparedSuite};
use runlines_lab::improve::{
    Effort, Improvement, LiveImproveBackend, Patch, Proof, Role, Search, Split, Wording,
};
use runlines_lab::{Experiment, ExperimentFolder};
use runlines_report::Exit;
use runlines_suite::LoadOptions;

use super::evidence::print_candidate;
use super::files;
use super::improve::Editing;
use crate::cli::shared::{Failure, conduct, load_suite, print_note, state_cost, warn};

/// A judge's cap on its reply may be too low for an edit.
const LEAST_REPLY_TOKENS: u32 = 1024;

pub(super) struct Job<'a> {
    pub(super) role: Role,
    pub(super) effort: Effort,
    pub(super) editing: &'a Editing,
    pub(super) run: Option<&'a StoredRun>,
    pub(super) output_dir: PathBuf,
}

impl Job<'_> {
    pub(super) async fn improve(&self, mut suite: Suite) -> Result<Improvement, Failure> {
        let Self { role, effort, editing, run, .. } = *self;
        let wording = role.wording(&suite)?;
        suite.cases.retain(|case| role == Role::Target || case.simulated);
        let split = editing.prepare(&suite, role, effort)?;
        let env = runlines_suite::environment(&suite.dir)?;
        let prepared = Arc::new(PreparedSuite::new(suite.into(), env.clone(), None).await?);
        let (suite, adviser) = (prepared.suite().clone(), editing.adviser(&prepared)?);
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
            on_measured: &print_candidate,
        };
        state_cost(
            &format!("Improving the {role}"),
            live_backend.most_calls(),
            &suite,
            editing.yes,
        )?;
        let searching = conduct(&lab, Search::complete(&live_backend, wording, effort)).await;
        let (search, proof) = searching.inspect_err(|_| {
            print_note("No improvement is shown so far. The same command goes on from here.");
        })?;

        let mut result = Improvement::of(&live_backend, &search, proof.as_ref());
        result.output_dir.clone_from(&self.output_dir);
        let mut applying = Ok(());
        if let Some(winner) = search.winner().filter(|_| result.improved) {
            let (diff, applied) = editing.deliver(&suite, role, &winner.wording)?;
            (result.diff, result.applied) = (Some(diff), applied.as_ref().is_ok_and(|is| *is));
            applying = applied.map(drop);
        }
        let written = files::write(&result, &suite, &search).and_then(|()| folder.store(&result));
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

impl Editing {
    /// Seals cases, and refuses before anything is spent what could never show or be applied.
    pub(super) fn prepare(
        &self,
        suite: &Suite,
        role: Role,
        effort: Effort,
    ) -> Result<Split, Failure> {
        let split = Split::of(&suite.cases);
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
                Role::Tester => warn(why),
            }
        }
        if self.apply {
            let mut any = role.wording(suite)?;
            let learned = any.skills.last_mut().filter(|_| role == Role::Tester);
            learned.map_or(&mut any.prompt, |skill| &mut skill.text).push_str("An edit.\n");
            Patch::to(suite, role, &any)?;
        }
        print_note(format_args!("{}, {sealed}.", counted(split.training.len(), "training case")));
        Ok(split)
    }

    pub(super) fn adviser(&self, prepared: &PreparedSuite) -> Result<Adviser, Failure> {
        let suite = prepared.suite();
        let own = [suite.grader.as_ref(), suite.tester.as_ref(), Role::Target.agent(suite).ok()];
        let own = own.into_iter().flatten().map(|agent| agent.model.clone());
        let named = self.model.as_deref().map(ModelSpec::named);
        let mut model = named.or(own.min_by_key(ModelSpec::is_fake)).unwrap_or_default();
        model.sampling.stop.clear();
        model.sampling.max_tokens = model.sampling.max_tokens.map(|n| n.max(LEAST_REPLY_TOKENS));
        let adviser = Adviser::new(prepared, &AgentSpec::of(model.clone()));
        let adviser = adviser.map_err(|error| Failure::new(error.message))?;
        print_note(printable(&format!("Edits come from {}.", model.model)));
        Ok(adviser)
    }

    /// The diff of a proven edit, and whether it was applied. A file that cannot take it does not
    /// lose it.
    pub(super) fn deliver(
        &self,
        suite: &Suite,
        role: Role,
        edited: &Wording,
    ) -> Result<(String, Result<bool, Failure>), Failure> {
        Ok(match Patch::to(suite, role, edited) {
            Ok(patch) if self.apply => {
                (patch.diff.clone(), patch.apply().map(|()| true).map_err(Into::into))
            }
            Ok(patch) => (patch.diff, Ok(false)),
            Err(refusal) => {
                let diff = Patch::bare_diff(&role.wording(suite)?, edited);
                if self.apply {
                    return Ok((diff, Err(refusal.into())));
                }
                warn(refusal);
                (diff, Ok(false))
            }
        })
    }
}

pub(super) fn suite_of(run: &StoredRun) -> Result<Suite, Failure> {
    if run.suite.target == Target::Absent {
        let why = "this run does not hold its target\nName the suite with --config.";
        return Err(Failure::new(why));
    }
    Ok(Suite::clone(&run.suite))
}

/// The suite as `run` would play it. With `defaults_as_case` it needs no case of its own.
pub(super) fn current_suite(file: Option<&Path>, defaults_as_case: bool) -> Result<Suite, Failure> {
    let mut suite = load_suite(file, &LoadOptions { defaults_as_case, ..LoadOptions::default() })?;
    if suite.target == Target::Absent {
        return Err(Failure::new("the suite names no agent to test\nAdd `target:`."));
    }
    runlines_engine::baseline::attach(&mut suite, None)?;
    Ok(suite)
}
