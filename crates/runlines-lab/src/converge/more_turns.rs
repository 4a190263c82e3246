use super::fresh::{Fresh, Trying};
use super::{ConvergeBackend, Cycle, Remedy, Setup, Talk, WorkingSet};
use crate::LabError;

/// Gives a conversation that went badly another, longer try, and keeps the better of the two.
pub struct MoreTurns;

const LONGER: Setup = Setup { more_turns: true, wording: None };

impl<V: ConvergeBackend> Remedy<V> for MoreTurns {
    fn candidates(&self, backend: &V, talks: &[V::Talk]) -> Vec<usize> {
        backend.candidates(talks)
    }

    async fn rerun(
        &mut self,
        backend: &V,
        working: &mut WorkingSet<V::Talk>,
        candidates: &[usize],
        cycle: &mut Cycle,
    ) -> Result<Vec<V::Talk>, LabError> {
        let label = format!("cycle {}", cycle.cycle);
        let reruns = backend.play(&LONGER, &label, &working.orders(candidates)).await?;
        let merit = |talk: &V::Talk| (talk.is_satisfied(), talk.composite());
        for (&place, rerun) in candidates.iter().zip(&reruns) {
            let kept = &mut working.talks[place];
            cycle.count(kept, rerun.as_ref());
            if let Some(better) = rerun.as_ref().filter(|rerun| merit(rerun) > merit(kept)) {
                kept.clone_from(better);
            }
        }
        cycle.rolled_back = cycle.regressed > 0;
        Ok(reruns.into_iter().flatten().collect())
    }

    async fn afresh(&self, backend: &V, trials: u32) -> Result<Fresh<V::Talk>, LabError> {
        let longer = (0..backend.case_count()).filter(|case| backend.takes_more_turns(*case));
        let trying = Trying {
            what: "the new turn limit",
            setup: LONGER,
            compared: &Vec::from_iter(longer),
            is_kept: |proof| !proof.shows_harm(),
            why_unchanged: "no case could take more turns, so what reruns won was luck",
        };
        Fresh::of(backend, trying, trials).await
    }
}
