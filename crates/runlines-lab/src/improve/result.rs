use std::path::PathBuf;

use runlines_core::Spend;
use runlines_core::stats::gate::Comparison;
use runlines_core::suite::CaseId;
use serde::Serialize;

use super::{Candidate, LiveImproveBackend, Proof, Role, Search, TesterFindings, UnusedEdits};

/// The result of `improve`, as it is stored and printed.
#[derive(Clone, Debug, Serialize)]
pub struct Improvement {
    pub agent: Role,
    pub improved: bool,
    pub conclusion: String,
    /// Only of an edit that is shown to help.
    pub diff: Option<String>,
    pub applied: bool,
    /// The original and the winner on the sealed cases.
    pub comparison: Option<Comparison<CaseId>>,
    /// Sealed trials without a verdict, before and after.
    pub errors: [u32; 2],
    /// For a tester: on the sealed cases, before and after.
    pub finds: Option<[TesterFindings; 2]>,
    pub trials: u32,
    pub training_cases: Vec<CaseId>,
    pub sealed_cases: Vec<CaseId>,
    pub candidates: Vec<Tried>,
    pub unused_edits: UnusedEdits,
    pub winner: Option<usize>,
    pub output_dir: PathBuf,
    pub spend: Spend,
}

#[derive(Clone, Debug, Serialize)]
pub struct Tried {
    pub number: usize,
    pub parent: Option<usize>,
    pub reason: String,
    pub addition: String,
    /// On the training cases.
    pub score: f64,
    pub errors: u32,
    /// Why it cannot win.
    pub refused: Option<String>,
}

impl Improvement {
    pub fn of(live_backend: &LiveImproveBackend, search: &Search, proof: Option<&Proof>) -> Self {
        let id = |place: usize| live_backend.cases[place].id.clone();
        let ids = |places: &[usize]| places.iter().copied().map(id).collect();
        let comparison = proof.and_then(|proof| proof.comparison.as_ref());
        let objection = match proof.map(|proof| proof.objection) {
            _ if search.original().measure.examples.is_empty() => {
                Some("no training case fails, so there is nothing to learn from".into())
            }
            _ if search.candidates().len() == 1 => Some("the model proposed no new edit".into()),
            None if search.candidates()[1..].iter().all(|edit| edit.refusal.is_some()) => {
                Some("every edit was refused".into())
            }
            None => Some("no edit beat the original on the training cases".into()),
            Some(_) if live_backend.split.sealed.is_empty() => {
                Some("no case could be sealed".into())
            }
            Some(objection) => objection.map(|why| format!("on the sealed cases, {why}")),
        };
        Self {
            agent: live_backend.role,
            improved: objection.is_none(),
            conclusion: match objection {
                None => "Improvement shown: the edit is better on the sealed cases.".into(),
                Some(why) => format!("No improvement shown: {why}."),
            },
            diff: None,
            applied: false,
            comparison: comparison.map(|found| found.named(|at| id(live_backend.split.sealed[at]))),
            errors: proof.map(|proof| proof.errors).unwrap_or_default(),
            finds: proof.and_then(|proof| proof.hauls),
            trials: live_backend.effort.trials,
            training_cases: ids(&live_backend.split.training),
            sealed_cases: ids(&live_backend.split.sealed),
            candidates: search.candidates().iter().map(Tried::from).collect(),
            unused_edits: search.unused_edits(),
            winner: search.winner().map(|winner| winner.number),
            output_dir: PathBuf::new(),
            spend: live_backend.lab.spent(),
        }
    }
}

impl From<&Candidate> for Tried {
    fn from(
        Candidate { number, parent, reason, addition, measure, refusal, .. }: &Candidate,
    ) -> Self {
        Self {
            number: *number,
            parent: *parent,
            reason: reason.clone(),
            addition: addition.clone(),
            score: measure.score(),
            errors: measure.errors(),
            refused: refusal.clone(),
        }
    }
}
