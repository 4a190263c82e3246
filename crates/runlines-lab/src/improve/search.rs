//! Every decision of `improve`. Training trials only choose a winner, and the sealed cases are
//! looked at once, so any number of candidates adds no false claim.

use serde::{Deserialize, Serialize};

use super::{Measure, Proof, Wording};
use crate::LabError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Training,
    Sealed,
}

/// Where trials are played and edits come from.
#[allow(async_fn_in_trait)]
pub trait ImproveBackend {
    /// Another `label` gives other trials.
    async fn measure(&self, of: &Wording, side: Side, label: &str) -> Result<Measure, LabError>;

    /// An edit of `parent`, or `None` if there was no usable new one. `attempt` counts from 1.
    async fn propose(
        &self,
        parent: &Candidate,
        tried: &[Candidate],
        attempt: u32,
    ) -> Result<Option<Proposal>, LabError>;

    fn note(&self, _measured: &Candidate) {}
}

#[derive(Clone, Copy, Debug)]
pub struct Effort {
    pub rounds: u32,
    /// Edits in each round.
    pub candidates: u32,
    /// Of each sealed case, before and after.
    pub trials: u32,
}

pub struct Proposal {
    pub wording: Wording,
    pub reason: String,
    /// The text that it adds.
    pub addition: String,
    /// Why it is not to be tried.
    pub refusal: Option<String>,
}

/// The edits that were asked for, and could not win.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UnusedEdits {
    /// They changed nothing, repeated another, or could not be read.
    pub empty: u32,
    pub refused: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Candidate {
    /// 0 is the wording as it was.
    pub number: usize,
    pub parent: Option<usize>,
    pub reason: String,
    pub addition: String,
    pub wording: Wording,
    /// On the training cases.
    pub measure: Measure,
    pub is_withdrawn: bool,
    /// Why it cannot win. One that broke a rule has a measure, and may be edited further.
    pub refusal: Option<String>,
}

pub struct Search {
    candidates: Vec<Candidate>,
    attempts: u32,
}

impl Effort {
    /// Ranking needs fewer trials than proof does.
    pub fn training_trials(self) -> u32 {
        self.trials.min(3)
    }
}

impl Default for Effort {
    fn default() -> Self {
        Self { rounds: 2, candidates: 3, trials: 5 }
    }
}

impl Search {
    pub async fn begin(shop: &impl ImproveBackend, wording: Wording) -> Result<Self, LabError> {
        let measure = shop.measure(&wording, Side::Training, "").await?;
        if measure.verdicts() == 0 {
            let why = measure.first_error.unwrap_or_default();
            return Err(LabError::Invalid(format!("no training trial got a verdict: {why}")));
        }
        let original = Candidate { wording, measure, ..Candidate::default() };
        shop.note(&original);
        Ok(Self { candidates: vec![original], attempts: 0 })
    }

    /// The whole search, and the proof of its winner if it has one.
    pub async fn complete(
        shop: &impl ImproveBackend,
        wording: Wording,
        effort: Effort,
    ) -> Result<(Self, Option<Proof>), LabError> {
        let mut search = Self::begin(shop, wording).await?;
        for _ in 0..effort.rounds {
            search.round(shop, effort.candidates).await?;
        }
        let Some(winner) = search.winner() else { return Ok((search, None)) };
        // Each winner meets a baseline of its own, so one unlucky baseline cannot flatter many.
        let label = winner.wording.parts().collect::<Vec<_>>().join("\n");
        let before = shop.measure(&search.original().wording, Side::Sealed, &label).await?;
        let after = shop.measure(&winner.wording, Side::Sealed, &label).await?;
        Ok((search, Some(Proof::of(&before, &after))))
    }

    /// Tries `width` edits, of the best few candidates in turn.
    pub async fn round(&mut self, shop: &impl ImproveBackend, width: u32) -> Result<(), LabError> {
        let has_faults = |candidate: &&Candidate| !candidate.measure.examples.is_empty();
        let parents: Vec<_> = self.ranked().take_while(has_faults).map(|c| c.number).collect();
        for parent in parents.into_iter().cycle().take(width as usize) {
            self.attempts += 1;
            let proposed = shop.propose(&self.candidates[parent], &self.candidates, self.attempts);
            let Some(Proposal { wording, reason, addition, refusal }) = proposed.await? else {
                continue;
            };
            let (number, parent, is_withdrawn) =
                (self.candidates.len(), Some(parent), refusal.is_some());
            let measure = match is_withdrawn {
                true => Measure::default(),
                false => shop.measure(&wording, Side::Training, "").await?,
            };
            let broken =
                measure.broken_rules.first().map(|rule| format!("it broke the rule {rule}"));
            let refusal = refusal.or(broken);
            let candidate = Candidate {
                number,
                parent,
                reason,
                addition,
                wording,
                measure,
                is_withdrawn,
                refusal,
            };
            shop.note(&candidate);
            let is_flawless = candidate.measure.examples.is_empty() && !is_withdrawn;
            self.candidates.push(candidate);
            if is_flawless && self.candidates[number].measure.errors() == 0 {
                break;
            }
        }
        Ok(())
    }

    pub fn candidates(&self) -> &[Candidate] {
        &self.candidates
    }

    pub fn original(&self) -> &Candidate {
        &self.candidates[0]
    }

    /// The best candidate that is not refused, if it beat the original on the training cases.
    pub fn winner(&self) -> Option<&Candidate> {
        self.ranked().find(|best| best.refusal.is_none()).filter(|best| best.number > 0)
    }

    pub fn unused_edits(&self) -> UnusedEdits {
        let refused = self.candidates.iter().filter(|edit| edit.refusal.is_some()).count() as u32;
        UnusedEdits { empty: self.attempts + 1 - self.candidates.len() as u32, refused }
    }

    /// It will neither win nor be edited.
    pub fn withdraw(&mut self, number: usize) {
        self.candidates[number].is_withdrawn = true;
    }

    /// Those no worse than the original, best first. Of equals, the earlier and so the shorter.
    fn ranked(&self) -> impl Iterator<Item = &Candidate> {
        let least = self.original().measure.score();
        let mut kept: Vec<_> = self.candidates.iter().collect();
        kept.retain(|candidate| !candidate.is_withdrawn && candidate.measure.score() >= least);
        kept.sort_by(|a, b| b.measure.score().total_cmp(&a.measure.score()));
        kept.into_iter()
    }
}
