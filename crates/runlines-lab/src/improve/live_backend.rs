use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use runlines_core::Outcome;
use runlines_core::env::Env;
use runlines_core::suite::{Case, Suite, SwapPart};
use runlines_engine::run::StoredRun;
use runlines_engine::trial::{TrialRecord, most_calls};
use runlines_engine::{Adviser, PreparedSuite};

use super::finds::Scored;
use super::proposal::Draft;
use super::{
    Candidate, Effort, ImproveBackend, Measure, Proposal, Role, Side, Split, TesterFindings,
    Wording,
};
use crate::{Experiment, LabError, Probe};

/// The backend with real models.
pub struct LiveImproveBackend<'a> {
    pub lab: &'a Experiment,
    pub env: &'a Env,
    pub role: Role,
    /// Proposes edits, and says whether a tester kept its brief.
    pub adviser: &'a Adviser,
    pub cases: &'a [Arc<Case>],
    pub split: &'a Split,
    pub effort: Effort,
    /// Sets these trials apart from an earlier search's in the same journal.
    pub label: &'a str,
    /// Its trials stand in for training trials of the unchanged suite.
    pub run: Option<&'a StoredRun>,
    pub on_measured: &'a dyn Fn(&Candidate),
}

/// Does `work` with `role` speaking under `wording`.
pub async fn with_wording<T>(
    (lab, env): (&Experiment, &Env),
    (role, wording): (Role, &Wording),
    work: impl AsyncFnOnce(&Experiment) -> Result<T, LabError>,
) -> Result<T, LabError> {
    let suite = lab.prepared().suite();
    if role.wording(suite)? == *wording {
        return work(lab).await;
    }
    let prepared = Arc::new(
        PreparedSuite::new(role.reworded(suite, wording).into(), env.clone(), None).await?,
    );
    let done = work(&lab.recast(prepared.clone())).await?;
    prepared.dismiss().await;
    Ok(done)
}

impl LiveImproveBackend<'_> {
    /// Of a whole search and its proof, before any retry.
    pub fn most_calls(&self) -> u64 {
        let suite = self.lab.prepared().suite();
        let of_trial = |place: &usize| {
            let calls = most_calls(suite, &self.cases[*place]).map(|(_, most)| most);
            let calls: u64 = calls.iter().sum();
            if self.role == Role::Tester { 2 * calls + 1 } else { calls }
        };
        let of_side = |places: &[usize], trials: u32| {
            places.iter().map(of_trial).fold(0, u64::saturating_add).saturating_mul(trials.into())
        };
        let edits = u64::from(self.effort.rounds) * u64::from(self.effort.candidates);
        let training = of_side(&self.split.training, self.effort.training_trials());
        let sealed = of_side(&self.split.sealed, self.effort.trials);
        let questions = if self.role == Role::Target { 2 * edits } else { edits };
        training.saturating_mul(edits + 1).saturating_add(sealed.saturating_mul(2) + questions)
    }

    /// The run and its cases' places, if `suite` would play them just as it did.
    fn played(&self, suite: &Suite) -> Option<(&StoredRun, HashMap<&str, usize>)> {
        let run = self.run.filter(|run| {
            let old = &run.suite;
            (&old.target, &old.tester, &old.observer, &old.grader, &old.ensemble)
                == (&suite.target, &suite.tester, &suite.observer, &suite.grader, &suite.ensemble)
                && old.run.fail_on_warn == suite.run.fail_on_warn
        })?;
        Some((run, run.suite.cases.iter().map(|case| &*case.id.0).zip(0..).collect()))
    }

    async fn play(&self, lab: &Experiment, side: Side, label: &str) -> Result<Measure, LabError> {
        let (places, trials) = match side {
            Side::Training => (&self.split.training, self.effort.training_trials()),
            Side::Sealed => (&self.split.sealed, self.effort.trials),
        };
        let played = self.played(lab.prepared().suite()).filter(|_| side == Side::Training);
        let (played, label) = (played.as_ref(), &format!("{} {label}", self.label));
        let probes = places.iter().flat_map(|place| {
            let probe = Probe::fresh(self.cases[*place].clone()).label(label);
            (1..=trials).map(move |sample| probe.clone().sample(sample))
        });
        let scored = lab.each(probes, |probe| async move {
            let record = match played.and_then(|(run, places)| stored(run, places, &probe)) {
                Some(record) => record.into(),
                None => lab.play(probe.clone()).await?,
            };
            match self.role {
                Role::Target => Ok(Scored::for_target(lab, &probe.case, &record)),
                Role::Tester => Scored::for_tester((lab, self.adviser), &probe, &record).await,
            }
        });
        let scored = scored.await?;
        let is_missed = scored.iter().filter_map(|trial| trial.missed_edit).min() == Some(true);
        if let Some(swap) = lab.prepared().suite().target.swap().filter(|_| is_missed) {
            let why = swap.why_missed(SwapPart::Prompt);
            return Err(LabError::Invalid(format!("no edit can be tested, because {why}")));
        }
        Ok(self.summed(&scored, trials))
    }

    fn summed(&self, scored: &[Scored], trials: u32) -> Measure {
        let by_case = || scored.chunks(trials as usize);
        let distinct = |of_case: &[Scored]| {
            BTreeSet::from_iter(of_case.iter().flat_map(|trial| &trial.faults)).len() as u64
        };
        let example = |of_case: &[Scored]| {
            let judged = of_case.iter().filter(|trial| trial.outcome != Outcome::Error);
            let shown = judged.filter(|trial| trial.example.is_some());
            shown.min_by_key(|trial| trial.faults.is_empty())?.example.clone()
        };
        Measure {
            cases: by_case().map(|of| of.iter().map(|trial| trial.outcome).collect()).collect(),
            tester_findings: (self.role == Role::Tester).then(|| TesterFindings {
                distinct_failures: by_case().map(distinct).sum(),
                calls: scored.iter().map(|trial| trial.calls).sum(),
            }),
            examples: by_case().filter_map(example).collect(),
            broken_rules: scored
                .iter()
                .filter(|_| self.role == Role::Target)
                .flat_map(|trial| trial.broken_rules.clone())
                .collect(),
            first_error: scored.iter().find_map(|trial| trial.error.clone()),
        }
    }
}

fn stored(run: &StoredRun, places: &HashMap<&str, usize>, probe: &Probe) -> Option<TrialRecord> {
    let trial = run.trials_of(*places.get(&*probe.case.id.0)?).nth(probe.sample as usize - 1)?;
    let record = run.record(trial.id).ok()?;
    (trial.case == probe.case && record.verdict.as_ref()?.outcome != Outcome::Error)
        .then_some(record)
}

impl ImproveBackend for LiveImproveBackend<'_> {
    async fn measure(&self, of: &Wording, side: Side, label: &str) -> Result<Measure, LabError> {
        let play = async |lab: &Experiment| self.play(lab, side, label).await;
        with_wording((self.lab, self.env), (self.role, of), play).await
    }

    async fn propose(
        &self,
        parent: &Candidate,
        tried: &[Candidate],
        attempt: u32,
    ) -> Result<Option<Proposal>, LabError> {
        let draft = Draft::of(self.role, self.lab.prepared().suite(), parent);
        let proposal = match self.lab.ask(self.adviser, &draft.question(tried, attempt)).await {
            // A model that never gave an edit is broken, which is not "no improvement".
            Err(LabError::Unanswered(_)) if tried.len() > 1 || attempt < self.effort.candidates => {
                None
            }
            edit => draft.with(edit?),
        };
        let is_new = |new: &Proposal| tried.iter().all(|old| old.wording != new.wording);
        let Some(mut proposal) = proposal.filter(is_new) else { return Ok(None) };
        if self.role == Role::Target {
            proposal.refusal = super::guard::refusal((self.lab, self.adviser), &proposal).await?;
        }
        Ok(Some(proposal))
    }

    fn note(&self, measured: &Candidate) {
        (self.on_measured)(measured);
    }
}
