use std::sync::Arc;

use runlines_core::{ErrorSource, Outcome, TrialError};

use super::commands::TrialWorkspace;
use super::step::{Step, has_failed, next_step};
use super::{Halt, LiveTrial, Recorder, Trial, TrialRecord, check, observer, tester};
use crate::calls::has_lost_tool_state;
use crate::event::{Ending, Entry, Event, Party, Preface, Verdict};
use crate::target::{Session, vetted};
use crate::{Stop, TrialRunner, judge};

pub(crate) async fn play(
    trial_runner: Arc<TrialRunner>,
    trial: Trial,
    history: Vec<Entry>,
) -> Arc<TrialRecord> {
    let live = Arc::new(LiveTrial::new(Recorder::new(trial_runner, trial, &history)));
    drop(history);
    let recorder = &live.recorder;
    let Recorder { trial_runner, shown_trial: trial, .. } = &**recorder;
    trial_runner.listener.entered(trial, &recorder.shown_record());
    let mut resources = TrialResources { live: &live, session: None, workspace: None };
    let attempts = recorder.record().attempts;
    let cleaned_up = Box::pin(TrialWorkspace::tear_down_skipped(recorder)).await;
    let result = resources.perform().await;
    let mut result = resources.close(result).await;
    // A new attempt has a teardown of its own, and the old one may have found nothing set up.
    if matches!(result, Ok(Outcome::Pass)) && recorder.record().attempts == attempts {
        result = cleaned_up.and(result);
    }
    match finish(recorder, result).await {
        Err(Halt::Journal(error)) => trial_runner.control.abort(Stop::Journal(error.to_string())),
        _ => trial_runner.listener.left(trial, &recorder.shown_record()),
    }
    recorder.shown_record()
}

/// What a trial keeps open while it runs. Each is opened by the first step that needs it.
struct TrialResources<'a> {
    live: &'a Arc<LiveTrial>,
    session: Option<Box<dyn Session>>,
    workspace: Option<TrialWorkspace>,
}

impl TrialResources<'_> {
    async fn perform(&mut self) -> Result<Outcome, Halt> {
        let recorder = &self.live.recorder;
        let suite = recorder.trial_runner.prepared.suite();
        take_up(recorder)?;
        loop {
            let step = next_step(suite, &recorder.trial.case, &recorder.record());
            tracing::debug!(trial = %recorder.trial.id, "next step: {}", step.name());
            // A model or the target must not be given a marker in place of what was said.
            let reads_text =
                !matches!(step, Step::End(_) | Step::BreakOff(_) | Step::Check | Step::Finish(_));
            if let Some(lost) = recorder.lost().filter(|lost| lost.in_case || reads_text) {
                if !lost.in_case && has_failed(suite, &recorder.record()) {
                    return Ok(Outcome::Fail);
                }
                return Err(Halt::error(ErrorSource::Check, lost.why.to_string()));
            }
            let is_rating = matches!(step, Step::Rate | Step::Score);
            let is_judging = matches!(step, Step::Judge(_));
            let taken = match step {
                Step::Finish(result) => return Ok(result?),
                step => self.take(step).await,
            };
            let event = match taken {
                Err(Halt::Error(error)) => {
                    let record = recorder.record();
                    let was_answered = record.answers().next().is_some();
                    match &record.broke_off {
                        Some(first) => return Err(first.clone().into()),
                        None if record.ending.is_none() && was_answered => Event::BrokeOff(error),
                        // A missing rating must not hide what code has already found.
                        None if is_rating && has_failed(suite, &record) => {
                            return Ok(Outcome::Fail);
                        }
                        // The failure stands. The ruling is still owed, so its case cannot pass.
                        None if is_judging && has_failed(suite, &record) => {
                            let (party, error) = (Party::Grader, error.message);
                            recorder.note(Event::Retried { party, error })?;
                            return Ok(Outcome::Fail);
                        }
                        None => return Err(error.into()),
                    }
                }
                taken => taken?,
            };
            recorder.note(event)?;
        }
    }

    async fn take(&mut self, step: Step) -> Result<Event, Halt> {
        let recorder = &self.live.recorder;
        let case = &recorder.trial.case;
        let awaits_greeting = recorder.trial_runner.prepared.target.speaks_first()
            && self.session.is_none()
            && recorder.record().exchanges.is_empty();
        Ok(match step {
            Step::Script(_) | Step::Tester if awaits_greeting => self.hear_greeting().await?,
            Step::Script(line) => {
                Event::UserSaid { message: case.script[line].clone(), last: false, key: None }
            }
            Step::Tester => match tester::speak(self.live).await? {
                Event::Ended(ending) => self.end(ending).await,
                said => said,
            },
            Step::Target => self.answer().await?,
            Step::Observe => Event::Observed(observer::observe(&self.live.caller).await?),
            Step::End(ending) => self.end(ending).await,
            Step::BreakOff(error) => Event::BrokeOff(error),
            Step::Check => {
                let results = check::check(recorder, self.workspace.as_ref()).await?;
                self.late_reply().await.unwrap_or(Event::Checked(results))
            }
            Step::Rate => Event::Rated(judge::rate(&self.live.caller).await?),
            Step::Score => Event::Scored(judge::score_dimensions(&self.live.caller).await?),
            Step::Judge(task) => {
                let mut results = judge::judge(&self.live.caller, &task).await?;
                if recorder.record().broke_off.is_some() {
                    results.retain(check::breaks_prohibition);
                }
                Event::Judged(results)
            }
            Step::SkipJudge => Event::Judged(Vec::new()),
            Step::Finish(_) => unreachable!("`perform` ends the trial"),
        })
    }

    /// `verify` may need the target alive, so with one its last words are awaited after the checks.
    async fn end(&mut self, ending: Ending) -> Event {
        let is_needed = self.live.recorder.trial.case.custom_checks().next().is_some();
        let late = if is_needed { None } else { self.late_reply().await };
        late.unwrap_or(Event::Ended(ending))
    }

    async fn late_reply(&mut self) -> Option<Event> {
        self.session.as_mut()?.late_reply(self.live).await
    }

    async fn answer(&mut self) -> Result<Event, Halt> {
        self.live.limits.admit_turn().await?;
        self.live.limits.reserve_turn().await?;
        let said = self.ask_target().await;
        let reported = |said: &Event| said.spend().map(|(_, spend)| spend).unwrap_or_default();
        self.live.limits.settle_turn(said.as_ref().ok().map(reported))?;
        vetted(said?, &self.live.recorder)
    }

    /// Opens the session at its first use.
    async fn session(&mut self) -> Result<&mut Box<dyn Session>, Halt> {
        let recorder = &self.live.recorder;
        Ok(match &mut self.session {
            Some(session) => session,
            none => {
                let mut variables = recorder.trial.variables();
                if let Some(workspace) = TrialWorkspace::of(recorder)? {
                    variables = workspace.variables.clone();
                    self.workspace.insert(workspace).set_up(recorder).await?;
                }
                variables.extend(self.live.traceparent().map(|value| ("TRACEPARENT", value)));
                none.insert(recorder.trial_runner.prepared.target.open(self.live, variables).await?)
            }
        })
    }

    async fn hear_greeting(&mut self) -> Result<Event, Halt> {
        let live = self.live;
        live.limits.admit_turn().await?;
        let greeting = self.session().await?.greeting(live).await?;
        Ok(Event::Prefaced(Preface { greeting, ..Preface::default() }))
    }

    async fn ask_target(&mut self) -> Result<Event, Halt> {
        let (live, recorder) = (self.live, &self.live.recorder);
        let session = self.session().await?;
        let (said, session_id) = (session.answer(live).await, session.id());
        if let (Some(workspace), Some(id)) = (&mut self.workspace, session_id) {
            workspace.set_session_id(&id);
        }
        let mut event = said?;
        // They would be stored again with every turn.
        if let Event::TargetSaid { trace, .. } = &mut event
            && !recorder.trial.case.checks_grounding()
        {
            trace.system_prompts.clear();
        }
        if let Some(spans) = &self.live.spans {
            recorder.commit().await?;
            spans.complete(&mut event).await;
        }
        if let Event::TargetSaid { trace, .. } = &mut event {
            self.live.captured_faults.show_in(trace, &recorder.trial.case.faults);
        }
        Ok(event)
    }

    async fn close(self, result: Result<Outcome, Halt>) -> Result<Outcome, Halt> {
        let recorder = &self.live.recorder;
        if let Some(session) = self.session {
            recorder.commit().await?;
            session.close().await;
            self.live.limits.settle_turn(None)?;
        }
        self.live.role_tools.put_away().await;
        let Some(workspace) = self.workspace else { return result };
        match (result, workspace.tear_down(recorder).await) {
            // A workspace that was not cleaned up may spoil other trials, but it excuses no failure.
            (Ok(Outcome::Pass), Err(halt)) => Err(halt),
            (result, _) => result,
        }
    }
}

/// Begins the trial, or makes it ready to go on from where it was left.
fn take_up(recorder: &Recorder) -> Result<(), Halt> {
    let before = recorder.record();
    if let Some(key) = before.strayed().and_then(|exchange| exchange.key) {
        recorder.note(Event::Unusable { key, asker: u32::MAX, reason: "out of role".into() })?;
    }
    let last_error = before.verdict.as_ref().and_then(|verdict| verdict.error.as_ref());
    if before.verdict.is_some() {
        recorder.note(Event::Reopened)?;
    }
    // With no target, the stored conversation is all that there can be.
    let has_target =
        recorder.trial_runner.prepared.suite().target != runlines_core::suite::Target::Absent;
    let last_answer = before.exchanges.last().and_then(|last| last.answer.as_ref());
    let was_broken = last_answer.is_some_and(|answer| answer.trace.target_error.is_some());
    if has_target && was_broken && before.verdict.is_some() {
        recorder.note(Event::Retracted)?;
    }
    let record = recorder.record();
    let lost_state = !before.exchanges.is_empty()
        && has_target
        && !record.is_state_gone
        && record.broke_off.is_none()
        && record.target_error().is_none()
        && ((recorder.trial_runner.prepared.suite().target.keeps_state()
            && record.ending.is_none())
            || (TrialWorkspace::is_needed(&recorder.trial.case)
                && (!record.checked || last_error.is_some_and(|e| e.from == ErrorSource::Check))));
    let lost_tools = !record.running_tools.is_empty() || has_lost_tool_state(recorder);
    if record.attempts == 0 || lost_state || lost_tools {
        recorder.note(Event::Started)?;
    }
    Ok(())
}

async fn finish(recorder: &Recorder, result: Result<Outcome, Halt>) -> Result<(), Halt> {
    let verdict = |outcome, error: Option<TrialError>| {
        let record = recorder.record();
        let warned = record.results.iter().any(|result| result.status.is_warning());
        Event::Finished(Verdict {
            outcome,
            error,
            warned,
            spend: record.spend.clone(),
            ended: record.ended(),
        })
    };
    match result {
        Ok(outcome) => recorder.note(verdict(outcome, None))?,
        Err(Halt::Error(error)) => recorder.note(verdict(Outcome::Error, Some(error)))?,
        Err(Halt::Paused) => {}
        Err(journal) => return Err(journal),
    }
    Ok(recorder.commit().await?)
}
