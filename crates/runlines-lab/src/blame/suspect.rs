//! A case that flips, and what its records prove without any call.

use std::sync::Arc;

use runlines_core::checks::Status;
use runlines_core::stats::{FlipSource, Tally};
use runlines_core::suite::{Case, Rating};
use runlines_core::text::{counted, excerpt};
use runlines_core::{ErrorSource, Outcome, TrialError};
use runlines_engine::event::{Entry, Event, Verdict};
use runlines_engine::journal::{JournalError, Progress};
use runlines_engine::run::StoredRun;
use runlines_engine::trial::{Exchange, TrialId, TrialRecord};

use super::{CaseBlame, Conduct};

/// Of each outcome. No experiment would get to more.
const KEPT_TRIALS: usize = 24;

pub(super) struct Suspect {
    pub(super) case: Arc<Case>,
    pub(super) passed: Vec<TrialRecord>,
    pub(super) failed_by_judge: Vec<TrialRecord>,
    pub(super) failed_by_code: Vec<TrialRecord>,
    /// Has a source if the records prove one.
    pub(super) finding: CaseBlame,
}

impl Suspect {
    /// `None` unless the case at `place` has two outcomes. A spent budget is none.
    pub(super) fn at(run: &StoredRun, place: usize) -> Result<Option<Self>, JournalError> {
        let (mut decided, mut errors) = (Vec::new(), Vec::new());
        for trial in run.trials_of(place) {
            match run.progress(trial.id)? {
                Progress::Finished(Verdict { error: Some(error), .. }) => {
                    errors.extend((error.from != ErrorSource::Budget).then_some((trial.id, error)));
                }
                Progress::Finished(verdict) => decided.push((trial.id, verdict.outcome)),
                _ => {}
            }
        }
        let trials: Tally = decided.iter().map(|(_, outcome)| *outcome).collect();
        if !trials.is_flaky() && (errors.is_empty() || decided.is_empty()) {
            return Ok(None);
        }
        let case = run.suite.cases[place].clone();
        let finding = CaseBlame {
            case: case.id.clone(),
            trials,
            errors: errors.len() as u32,
            ..CaseBlame::default()
        };
        let [passed, failed_by_judge, failed_by_code] = Default::default();
        let mut suspect = Self { case, passed, failed_by_judge, failed_by_code, finding };
        if trials.is_flaky() {
            suspect.load(run, &decided)?;
            suspect.blame_by_twins();
        } else {
            suspect.blame_errors(run, &errors)?;
        }
        Ok(Some(suspect))
    }

    pub(super) fn failed(&self) -> impl Iterator<Item = &TrialRecord> {
        self.failed_by_code.iter().chain(&self.failed_by_judge)
    }

    /// Whether every failure has a passed trial in which the user said the same.
    pub(super) fn user_is_steady(&self) -> bool {
        let same_user = |failed: &TrialRecord, passed: &TrialRecord| {
            // A script may be cut short by what the agent does.
            (!self.case.simulated || failed.exchanges.len() == passed.exchanges.len())
                && failed.exchanges.iter().zip(&passed.exchanges).all(|(a, b)| a.user == b.user)
        };
        self.failed().all(|failed| self.passed.iter().any(|passed| same_user(failed, passed)))
    }

    fn load(&mut self, run: &StoredRun, trials: &[(TrialId, Outcome)]) -> Result<(), JournalError> {
        let is_judged = self.case.needs_judge() || self.case.satisfaction == Rating::Required;
        for wanted in [Outcome::Pass, Outcome::Fail] {
            for (id, _) in trials.iter().filter(|(_, was)| *was == wanted).take(KEPT_TRIALS) {
                let history = run.history(*id)?;
                let kind = match wanted {
                    Outcome::Pass => &mut self.passed,
                    _ if is_judged && judge_failed(&history) => &mut self.failed_by_judge,
                    _ => &mut self.failed_by_code,
                };
                kind.push(TrialRecord::of(&history));
            }
        }
        Ok(())
    }

    fn blame_by_twins(&mut self) {
        let has_twin = |failed| self.passed.iter().any(|passed| same_talk(failed, passed));
        if self.failed_by_code.is_empty() && self.failed_by_judge.iter().all(has_twin) {
            let reason = "the judge both passed and failed the very same conversation";
            self.finding.conclude(FlipSource::JudgeFlake, reason);
        } else if self.failed_by_judge.is_empty() && self.user_is_steady() {
            let results = self.failed().flat_map(|record| &record.results);
            let check = results.max_by_key(|result| result.status).map_or("", |worst| &worst.check);
            let reason = format!("on the same user messages, `{check}` both passed and failed");
            self.finding.conclude(FlipSource::AgentVariance, reason);
        } else {
            self.finding.give_up("the records alone do not show it");
        }
    }

    fn blame_errors(
        &mut self,
        run: &StoredRun,
        errors: &[(TrialId, TrialError)],
    ) -> Result<(), JournalError> {
        let trials = counted(errors.len(), "trial");
        for (id, error) in errors {
            let last = run.record(*id)?.exchanges.pop().and_then(|last| last.observation);
            if !last.is_some_and(|(seen, _)| seen.tester_left_role) {
                let error = excerpt(&error.to_string(), 200);
                let reason = format!("the verdicts agree, but {trials} had none: {error}");
                self.finding.conclude(FlipSource::InfraError, reason);
                return Ok(());
            }
        }
        self.finding.tester = Some(Conduct::LeftBrief);
        let reason = format!("the verdicts agree, but the tester left its role in {trials}");
        self.finding.conclude(FlipSource::UserVariance, format!("{reason}, so fix the test"));
        Ok(())
    }
}

fn judge_failed(history: &[Entry]) -> bool {
    let last_ruling = history.iter().rev().find_map(|entry| match &entry.event {
        Event::Judged(results) => Some(results.iter().any(|result| result.status == Status::Fail)),
        Event::Checked(_) => Some(false),
        _ => None,
    });
    last_ruling == Some(true)
}

/// Whether a judge would read the same.
fn same_talk(a: &TrialRecord, b: &TrialRecord) -> bool {
    fn shown(exchange: &Exchange) -> impl PartialEq {
        let answer = exchange.answer.as_ref().map(|answer| {
            let calls = answer.trace.tool_calls();
            let calls =
                calls.map(|call| (&call.tool_name, &call.arguments, &call.result, &call.error));
            (answer.message.text(), calls.collect::<Vec<_>>())
        });
        (&exchange.user, answer)
    }
    a.exchanges.iter().map(shown).eq(b.exchanges.iter().map(shown))
}
