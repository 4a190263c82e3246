use std::cell::OnceCell;
use std::sync::Arc;

use runlines_core::env::Env;
use runlines_core::suite::{Case, CaseId};
use runlines_engine::trial::{Trial, TrialId, most_calls};

use super::{ConvergeBackend, Convergence, Moment, Order, Setup, Talk};
use crate::improve::{Role, with_wording};
use crate::{Experiment, LabError, Probe};
use runlines_analysis::diagnose::{Diagnosis, Session};

/// conversation-lab's limit, and how far a rerun goes beyond a limit near it or above.
const USUAL_ROUNDS: u32 = 5;
const FURTHER_ROUNDS: u32 = 3;

type Noting<'a> = dyn Fn(Moment<'_, Session>, &mut Convergence) -> Result<(), LabError> + 'a;

/// The backend with real models.
pub struct LiveConvergeBackend<'a> {
    /// `None` for a convergence that only diagnoses.
    pub role_models: Option<&'a RoleModels<'a>>,
    pub on_moment: &'a Noting<'a>,
}

pub struct RoleModels<'a> {
    pub lab: &'a Experiment,
    pub env: &'a Env,
    /// Sets these trials apart from an earlier convergence's in the same journal.
    pub label: &'a str,
    pub max_rounds: Option<u32>,
    pub first_error: OnceCell<String>,
}

impl RoleModels<'_> {
    fn cases(&self) -> &[Arc<Case>] {
        &self.lab.prepared().suite().cases
    }

    fn longer(&self, case: &Arc<Case>) -> Arc<Case> {
        let further = case.max_replies.saturating_add(FURTHER_ROUNDS).max(USUAL_ROUNDS);
        match self.max_rounds.unwrap_or(further) {
            max_replies if case.simulated => Case { max_replies, ..Case::clone(case) }.into(),
            _ => case.clone(),
        }
    }

    /// Of one conversation of each of `cases`, before any retry.
    pub fn most_calls(&self, cases: impl IntoIterator<Item = usize>, more_turns: bool) -> u64 {
        let of_case = |place: usize| {
            let case = &self.cases()[place];
            let case = if more_turns { self.longer(case) } else { case.clone() };
            most_calls(self.lab.prepared().suite(), &case).iter().map(|(_, most)| most).sum()
        };
        cases.into_iter().map(of_case).fold(0, u64::saturating_add)
    }

    async fn play(
        &self,
        lab: &Experiment,
        (setup, label): (&Setup, &str),
        Order { case, sample }: Order,
    ) -> Result<Option<Session>, LabError> {
        let case = &self.cases()[case];
        let case = if setup.more_turns { self.longer(case) } else { case.clone() };
        let probe = Probe::fresh(case.clone()).sample(sample);
        let record = lab.play(probe.label(format!("{} {label}", self.label))).await?;
        let id = format!("{} ({label}, {sample})", case.id);
        let trial = Trial { id: TrialId(sample), case, repetition: sample };
        let session = Session { id, ..Session::of_trial(&trial, &record) };
        if session.satisfied.is_none() {
            self.first_error.get_or_init(|| session.rationale.clone());
        }
        Ok(session.satisfied.is_some().then_some(session))
    }
}

impl Talk for Session {
    fn is_satisfied(&self) -> bool {
        self.satisfied == Some(true)
    }

    fn composite(&self) -> f64 {
        self.composite.unwrap_or(0.0)
    }

    fn broken_rules(&self) -> &[String] {
        &self.broken_rules
    }
}

impl ConvergeBackend for LiveConvergeBackend<'_> {
    type Talk = Session;

    fn case_count(&self) -> usize {
        self.role_models.map_or(0, |role_models| role_models.cases().len())
    }

    fn case_id(&self, case: usize) -> CaseId {
        self.role_models.map(|role_models| role_models.cases()[case].id.clone()).unwrap_or_default()
    }

    fn takes_more_turns(&self, case: usize) -> bool {
        self.role_models.is_some_and(|role_models| {
            let case = &role_models.cases()[case];
            role_models.longer(case).max_replies > case.max_replies
        })
    }

    fn candidates(&self, talks: &[Session]) -> Vec<usize> {
        let diagnosed = Diagnosis::of(talks.to_vec()).sessions;
        (0..talks.len()).filter(|place| diagnosed[*place].rerun_reason.is_some()).collect()
    }

    async fn play(
        &self,
        setup: &Setup,
        label: &str,
        orders: &[Order],
    ) -> Result<Vec<Option<Session>>, LabError> {
        let Some(role_models) = self.role_models.filter(|_| !orders.is_empty()) else {
            return Ok(vec![None; orders.len()]);
        };
        let play = async |lab: &Experiment| {
            lab.each(orders, |order| role_models.play(lab, (setup, label), *order)).await
        };
        match &setup.wording {
            Some(wording) => {
                with_wording((role_models.lab, role_models.env), (Role::Target, wording), play)
                    .await
            }
            None => play(role_models.lab).await,
        }
    }

    fn note(&self, moment: Moment<'_, Session>, state: &mut Convergence) -> Result<(), LabError> {
        (self.on_moment)(moment, state)
    }
}
