use runlines_core::checks::Reads;
use runlines_core::suite::{Case, CaseId};
use runlines_core::{Outcome, Spend};
use runlines_engine::run::StoredRun;
use runlines_engine::trial::{Trial, TrialId, TrialRecord};
use serde::{Deserialize, Serialize};

use super::guard::Guard;
use super::narrow::narrowed;
use super::replays::Replays;
use super::search::{Search, Standard};
use crate::{Experiment, ExperimentFolder, LabError};
use runlines_analysis::diagnose::Fault;
use runlines_analysis::sentences::sentences;

/// A failed trial, and the one check of it that is followed.
pub struct FailedTrial {
    trial: TrialId,
    /// With that check alone.
    pub case: Case,
    pub(crate) fault: Fault,
    pub(super) record: TrialRecord,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shrunk {
    pub case: CaseId,
    pub trial: String,
    pub check: String,
    /// What the check found.
    pub message: String,
    /// The user's messages that are left.
    pub turns: Vec<String>,
    /// Where each stood in the trial, from 1.
    pub from_turns: Vec<usize>,
    /// The agent's, in a replay that failed.
    pub replies: Vec<String>,
    pub original_turns: usize,
    pub sentences: usize,
    pub original_sentences: usize,
    /// Whether replays showed the failure at all. If not, nothing was cut.
    pub is_reproducible: bool,
    /// Of replays of `turns` that played no part in choosing them.
    pub reproduced: u32,
    pub replays: u32,
    /// Those of `replays` that had no verdict.
    pub errors: u32,
    pub note: Option<String>,
    /// Why it ended early.
    pub stopped: Option<String>,
    /// The messages sent to the agent in all replays of the talk or its parts.
    pub calls: usize,
    /// What this invocation paid.
    pub spend: Spend,
    /// The replay that `replies` are from.
    #[serde(skip)]
    pub(crate) example: Option<std::sync::Arc<TrialRecord>>,
}

impl Shrunk {
    pub fn folder(run: &StoredRun, trial: TrialId) -> ExperimentFolder {
        ExperimentFolder::below(&run.dir, &format!("shrink-{trial}"))
    }

    pub fn load(run: &StoredRun, trial: TrialId) -> Result<Option<Self>, LabError> {
        Ok(Self::folder(run, trial).load()?)
    }
}

impl FailedTrial {
    /// Follows `check`, or else the first that failed.
    pub fn of(run: &StoredRun, trial: &Trial, check: Option<&str>) -> Result<Self, LabError> {
        let (id, record) = (trial.id, run.record(trial.id)?);
        let refuse = |why: String| Err(LabError::Invalid(format!("trial {id} {why}")));
        match record.verdict.as_ref().map(|verdict| verdict.outcome) {
            Some(Outcome::Fail) if !record.exchanges.is_empty() => {}
            Some(Outcome::Pass) => {
                return refuse("passed, so there is no failure to shrink".into());
            }
            _ => {
                return refuse(
                    "has no verdict on a conversation\nFinish it with `runlines resume`.".into(),
                );
            }
        }
        let faults = Fault::all_in(&trial.case, &record);
        let mut names: Vec<_> = faults.iter().map(Fault::check).collect();
        names.dedup();
        let mut named = faults.iter().filter(|fault| check.is_none_or(|name| fault.is_named(name)));
        let Some(first) = named.clone().next() else {
            return refuse(format!(
                "did not break `{}`, but: {}",
                check.unwrap_or_default(),
                names.join(", ")
            ));
        };
        let Some(fault) =
            named.find(|fault| fault.result.info().reads != Reads::GoldenTrace).cloned()
        else {
            return refuse(format!(
                "broke `{}`, which needs the whole talk and its baseline",
                first.check()
            ));
        };
        let case = narrowed(&trial.case, &fault);
        if runlines_suite::checks_nothing(&case) {
            return refuse("was judged elsewhere, so no check can tell whether a replay fails\nJudge it by your checks with `runlines regrade`, and shrink that run.".into());
        }
        Ok(Self { trial: id, case, fault, record })
    }

    pub(crate) fn new(trial: TrialId, case: &Case, fault: Fault, record: TrialRecord) -> Self {
        Self { trial, case: narrowed(case, &fault), fault, record }
    }

    pub fn turns(&self) -> usize {
        self.record.exchanges.len()
    }

    pub fn check(&self) -> &str {
        self.fault.check()
    }

    /// The turns in `keep`, from 1, stay whole, and then stand in for the guard against empty cuts.
    /// If `lab` is stopped, the result is the shortest so far.
    pub async fn shrink(
        &self,
        lab: &Experiment,
        standard: Standard,
        keep: &[usize],
    ) -> Result<Shrunk, LabError> {
        let oracle =
            Replays { lab, failed_trial: self, guard: Guard::Needless, played: Default::default() };
        let (best, kept) = (oracle.all_pieces(), keep.iter().map(|turn| turn - 1).collect());
        let mut shrunk = Shrunk {
            case: self.case.id.clone(),
            trial: self.trial.to_string(),
            check: self.check().into(),
            message: self.fault.result.message.clone(),
            original_turns: self.turns(),
            original_sentences: best.len(),
            ..Shrunk::default()
        };
        let mut search = Search::new(oracle, standard, best, kept);
        LabError::unless_stopped(self.search(&mut search, &mut shrunk).await)?;
        let Search { oracle, best, .. } = search;
        shrunk.turns = oracle.messages(&best).iter().map(|message| message.text().into()).collect();
        shrunk.from_turns =
            best.chunk_by(|a, b| a.0 == b.0).map(|pieces| pieces[0].0 + 1).collect();
        shrunk.sentences = shrunk.turns.iter().map(|turn| sentences(turn).len()).sum();
        shrunk.calls = oracle.calls();
        (shrunk.stopped, shrunk.spend) =
            (lab.control().stop().map(ToString::to_string), lab.spent());
        Ok(shrunk)
    }

    async fn search(
        &self,
        search: &mut Search<Replays<'_>>,
        shrunk: &mut Shrunk,
    ) -> Result<(), LabError> {
        let replays = search.standard.of;
        for is_strict in [false, true] {
            search.is_strict = is_strict;
            shrunk.is_reproducible = self.reproduce(search).await?;
            if !shrunk.is_reproducible {
                return self.count(search, 1..replays + 1, shrunk).await;
            }
            if search.kept.is_empty() && !is_strict {
                shrunk.note = self.guard(search).await?.map(Into::into);
            }
            if search.cut().await? {
                break;
            }
        }
        self.count(search, search.standard.new_samples(), shrunk).await
    }

    /// What came after the reply that broke the rule cannot have mattered, so that goes first.
    async fn reproduce(&self, search: &mut Search<Replays<'_>>) -> Result<bool, LabError> {
        let (whole, tries) = (search.oracle.all_pieces(), search.standard.of);
        search.best.clone_from(&whole);
        let mut start = whole.clone();
        start.retain(|(message, _)| {
            *message < self.fault.turn as usize || search.kept.contains(message)
        });
        let is_placed = self.fault.is_about_action() || self.fault.result.reply.is_some();
        if is_placed && !start.is_empty() && search.fails(&start, tries).await? {
            search.best = start;
            return Ok(true);
        }
        search.fails(&whole, tries).await
    }

    /// Sets the guard against empty cuts, and gives its note.
    async fn guard(
        &self,
        search: &mut Search<Replays<'_>>,
    ) -> Result<Option<&'static str>, LabError> {
        let guard =
            Guard::choose(search.oracle.lab, (&self.case, &self.fault), &self.record).await?;
        let last = search.best.last().map(|(message, _)| *message);
        match guard {
            Guard::SameAnswer { .. } if guard.can_tell_by_answer() => search.shortened_only = last,
            Guard::SameAnswer { .. } => search.kept.extend(last),
            Guard::Impossible => search.kept.extend(search.best.iter().map(|piece| piece.0)),
            Guard::Needless | Guard::Grader(_) => {}
        }
        search.oracle.guard = guard;
        Ok(search.oracle.guard.note())
    }

    async fn count(
        &self,
        search: &Search<Replays<'_>>,
        samples: std::ops::Range<u32>,
        shrunk: &mut Shrunk,
    ) -> Result<(), LabError> {
        for record in search.oracle.play(&search.best, samples).await? {
            shrunk.replays += 1;
            if let Some(found) = self.fault.found_in(&record) {
                shrunk.reproduced += 1;
                shrunk.example = Some(record.clone());
                shrunk.message.clone_from(&found.message);
                shrunk.replies =
                    record.answers().map(|answer| answer.message.text().into()).collect();
            } else if let Some(error) =
                record.verdict.as_ref().and_then(|verdict| verdict.error.as_ref())
            {
                shrunk.errors += 1;
                shrunk.note.get_or_insert_with(|| format!("A replay ended in a {error}"));
            }
        }
        Ok(())
    }
}
