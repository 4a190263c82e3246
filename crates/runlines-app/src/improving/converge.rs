use std::cell::OnceCell;
use std::path::PathBuf;

use jiff::Timestamp;
use runlines_analysis::ExperimentFolder;
use runlines_analysis::diagnose::Session;
use runlines_core::suite::Suite;
use runlines_core::text::counted;
use runlines_core::verdict::Exit;
use runlines_engine::Stop;
use runlines_engine::run::StoredRun;
use runlines_lab::converge::{
    ConvergeBackend, Convergence, Fix, LiveConvergeBackend, MoreTurns, RoleModels, Status,
    WorkingSet, round_slot,
};
use runlines_lab::improve::{Candidate, LiveImproveBackend, Role, Split};
use runlines_lab::{Experiment, LabError};

use super::converge_log::{ConvergeLog, Converged};
use super::job::{EditOptions, current_suite, suite_of};
use crate::experiment::{run_experiment, state_cost};
use crate::fixing::Input;
use crate::lookup::find_suite;
use crate::play::prepare;
use crate::{Concluded, Event, Failure, Frontend, Pace};

pub struct ConvergeRequest {
    /// A run, or conversation-lab's JSONL files or their folder. By default, latest
    pub input: Vec<PathBuf>,
    /// The suite with the target. By default, the run's own, else runlines.yaml
    pub config: Option<PathBuf>,
    /// Stop once this share of conversations is satisfied
    pub target: f64,
    /// The most cycles
    pub max_cycles: u32,
    /// The most replies in a conversation. By default, 3 more than before, and at least 5
    pub max_rounds: Option<u32>,
    /// Edit the target's prompt or skills, in place of giving more turns
    pub fix: bool,
    /// Diagnose and apply the stop rules, but rerun nothing
    pub dry_run: bool,
    pub editing: EditOptions,
    pub pace: Pace,
}

/// Reruns what went badly, with more turns or an edit, and measures the gain afresh.
pub async fn converge(
    request: ConvergeRequest,
    ui: &dyn Frontend,
) -> Result<Concluded<Converged>, Failure> {
    let EditOptions { candidates, model, apply, .. } = &request.editing;
    if !request.fix && (*apply || model.is_some() || candidates.is_some()) {
        return Err(Failure::new("--apply, --model and --candidates are for --fix"));
    }
    let (sessions, run) = match Input::find(&request.input, ui)? {
        Input::Run(run) => (Session::all_of(&run)?, Some(*run)),
        Input::Sessions(sessions) => (sessions, None),
    };
    let judged = sessions.iter().filter(|session| session.satisfied.is_some());
    let mut working: WorkingSet<_> = judged.cloned().enumerate().collect();
    if working.talks.is_empty() {
        let why = "no conversation has a verdict, so there is nothing to converge\n\
                       `runlines resume` tries a run's errors again.";
        return Err(Failure::new(why).exiting(Exit::Incomplete));
    }
    let mut state = request.new_state(run.as_ref(), &working)?;
    let converge_log = ConvergeLog { ui, lab: None };
    let live_backend = LiveConvergeBackend {
        role_models: None,
        on_moment: &|now, state| converge_log.note(now, state),
    };
    let has_candidates = request.fix || !live_backend.candidates(&working.talks).is_empty();
    if !request.dry_run && state.ends_at_once(has_candidates).is_none() {
        return request.rerun(state, sessions, run.as_ref(), ui).await;
    }
    state.pursue(&live_backend, &mut MoreTurns, &mut working).await?;
    Ok(Concluded { result: converge_log.close(state, sessions)?, exit: Ok(Exit::Passed) })
}

impl ConvergeRequest {
    fn new_state(
        &self,
        run: Option<&StoredRun>,
        working: &WorkingSet<Session>,
    ) -> Result<Convergence, Failure> {
        let mut named = Vec::new();
        for path in run.map_or(&self.input[..], |run| std::slice::from_ref(&run.dir)) {
            named.push(std::path::absolute(path)?.display().to_string());
        }
        let started = Timestamp::now();
        Ok(Convergence {
            run_id: started.strftime("conv_%Y%m%d_%H%M%S").to_string(),
            started,
            input: named.join(", "),
            target: self.target,
            max_cycles: self.max_cycles,
            trials: self.editing.effort(None).trials,
            dry_run: self.dry_run,
            first_try_rate: working.satisfied_rate(),
            ..Convergence::default()
        })
    }

    fn suite(&self, run: Option<&StoredRun>, ui: &dyn Frontend) -> Result<Suite, Failure> {
        let mut suite = match (run, self.config.as_deref()) {
            (Some(run), None) => suite_of(run)?,
            (None, None) if find_suite(None).is_err() => {
                return Err(Failure::new(
                    "recorded sessions do not say which agent to rerun them with\n\
                     Name a suite that has a `target` with --config, or use --dry-run.",
                ));
            }
            (_, file) => current_suite(file, true, ui)?,
        };
        self.pace.apply(&mut suite.run);
        Ok(suite)
    }

    async fn rerun(
        &self,
        mut state: Convergence,
        sessions: Vec<Session>,
        run: Option<&StoredRun>,
        ui: &dyn Frontend,
    ) -> Result<Concluded<Converged>, Failure> {
        let mut suite = self.suite(run, ui)?;
        let mut working = round_slot(&sessions, &mut suite, self.max_rounds)?;
        if working.talks.len() < sessions.len() {
            let left_out = counted(sessions.len() - working.talks.len(), "conversation");
            ui.warn(format_args!(
                "{left_out} left out, because a verdict, a question or a case is missing"
            ));
        }
        let effort = self.editing.effort(Some(self.max_cycles));
        let split = || {
            let wording = Role::Target.wording(&suite)?;
            let split = Split::of(&suite.cases);
            self.editing.check_split(&split, &suite, (Role::Target, effort), ui)?;
            Ok::<_, Failure>((wording, split))
        };
        let fixing = self.fix.then(split).transpose()?;
        let env = runlines_suite::environment(&suite.dir)?;
        let prepared = prepare(suite).await?;
        let adviser = self.fix.then(|| self.editing.adviser(&prepared, ui)).transpose()?;
        let suite = prepared.suite().clone();
        let folder =
            ExperimentFolder::below(run.map_or(&suite.run.output_dir, |run| &run.dir), "converge");
        let earlier = folder.load()?;
        let lab = Experiment::reopen(&folder, prepared)?;
        state.folder = Some(std::path::absolute(folder.path())?);
        self.take_up(&mut state, earlier);

        let (lab, env, label) = (&lab, &env, &state.started.to_string());
        let role_models = RoleModels {
            lab,
            env,
            label,
            max_rounds: self.max_rounds,
            first_error: OnceCell::new(),
        };
        let converge_log = ConvergeLog { ui, lab: Some((lab, &folder)) };
        let live_backend = LiveConvergeBackend {
            role_models: Some(&role_models),
            on_moment: &|now, state| converge_log.note(now, state),
        };
        let on_measured = &|edit: &Candidate| ui.on_event(Event::EditMeasured(edit));
        let improver =
            fixing.as_ref().zip(adviser.as_ref()).map(|((_, split), adviser)| LiveImproveBackend {
                lab,
                env,
                role: Role::Target,
                adviser,
                cases: &suite.cases,
                split,
                effort,
                label,
                run,
                on_measured,
            });
        if !self.fix && !(0..suite.cases.len()).any(|case| live_backend.takes_more_turns(case)) {
            ui.warn(
                "no case can take more turns, so reruns can only show luck; --fix edits the agent",
            );
        }
        let calls = [
            (role_models.most_calls(working.cases.clone(), !self.fix), self.max_cycles),
            (role_models.most_calls(0..suite.cases.len(), !self.fix), 2 * effort.trials),
            (improver.as_ref().map_or(0, LiveImproveBackend::most_calls), 1),
        ];
        let calls = calls.map(|(each, times)| each.saturating_mul(times.into()));
        let calls = calls.into_iter().fold(0, u64::saturating_add);
        state_cost("Converging", calls, &suite, self.editing.yes, ui)?;

        let pursuing = async {
            Ok(match improver.as_ref().zip(fixing.as_ref()) {
                Some((improver, (wording, split))) => {
                    let mut fix = Fix::new(improver, split, wording.clone(), effort.candidates);
                    let fresh = state.pursue(&live_backend, &mut fix, &mut working).await;
                    state.unused_edits = fix.unused_edits();
                    fresh
                }
                None => state.pursue(&live_backend, &mut MoreTurns, &mut working).await,
            })
        };
        let (mut shown, mut exit) = (sessions, Ok(Exit::Passed));
        match run_experiment(lab, pursuing, ui).await? {
            Ok(None) => {}
            Ok(Some(fresh)) => {
                if let Some(wording) = &fresh.setup.wording {
                    let (diff, applied) =
                        self.editing.deliver(&suite, Role::Target, wording, ui)?;
                    (state.diff, state.applied) = (Some(diff), matches!(applied, Ok(true)));
                    exit = applied.map(|_| Exit::Passed);
                }
                shown = fresh.talks.into_iter().flatten().collect();
            }
            Err(error) => exit = Ok(cut_short(&mut state, error, role_models.first_error.get())),
        }
        let kept = converge_log.keep(&state, &working.talks, &shown);
        let closed = kept.and_then(|()| converge_log.close(state, shown));
        let incomplete = |failure: Failure| failure.exiting(Exit::Incomplete);
        let result = closed.map_err(|error| incomplete(error.into()))?;
        Ok(Concluded { result, exit: exit.map_err(incomplete) })
    }

    /// Goes on with an unfinished convergence, or with a finished one whose edit is to be applied.
    /// Under its name, every conversation that it played is served from the journal.
    fn take_up(&self, state: &mut Convergence, earlier: Option<Convergence>) {
        let Some(earlier) = earlier.filter(|earlier| earlier.input == state.input) else { return };
        let is_for_applying = self.editing.apply && earlier.diff.is_some() && !earlier.applied;
        if earlier.can_go_on() || is_for_applying {
            (state.run_id, state.started) = (earlier.run_id, earlier.started);
        }
    }
}

/// The budget is one of the stop rules, so reaching it is no error.
fn cut_short(state: &mut Convergence, error: LabError, first_error: Option<&String>) -> Exit {
    let (status, exit) = match error {
        LabError::Stopped(Stop::Budget(_)) => (Status::BudgetExhausted, Exit::Passed),
        LabError::Stopped(Stop::Interrupted) => (Status::Interrupted, Exit::Interrupted),
        _ => (Status::RerunFailed, Exit::Incomplete),
    };
    let cause = first_error.filter(|_| matches!(error, LabError::Invalid(_)));
    let cause = cause.map(|cause| format!(" ({cause})")).unwrap_or_default();
    (state.status, state.conclusion) = (status, format!("No gain shown: {error}{cause}."));
    exit
}
