use runlines_core::stats::gate::{self, Pair, Verdict};

use super::fresh::{Fresh, Trying, outcome};
use super::{ConvergeBackend, Cycle, Remedy, Setup, Talk, WorkingSet};
use crate::LabError;
use crate::improve::{Candidate, ImproveBackend, Proof, Search, Split, UnusedEdits, Wording};

/// Each cycle is a round of `improve`, whose leader then replays all the training conversations.
pub struct Fix<'a, W> {
    shop: &'a W,
    split: &'a Split,
    original: Wording,
    width: u32,
    search: Option<Search>,
    /// The edit that the working set was played with.
    adopted: Option<Candidate>,
}

impl<'a, W: ImproveBackend> Fix<'a, W> {
    pub fn new(shop: &'a W, split: &'a Split, original: Wording, width: u32) -> Self {
        Self { shop, split, original, width, search: None, adopted: None }
    }

    pub fn unused_edits(&self) -> UnusedEdits {
        self.search.as_ref().map(Search::unused_edits).unwrap_or_default()
    }
}

impl<V: ConvergeBackend, W: ImproveBackend> Remedy<V> for Fix<'_, W> {
    fn seal(&self, working: &mut WorkingSet<V::Talk>) {
        let all = working.cases.drain(..).zip(working.talks.drain(..));
        let open = all.filter(|(case, _)| self.split.sealed.binary_search(case).is_err()).collect();
        *working = open;
    }

    /// A cause that most conversations share is not worth a rerun, but well worth an edit.
    fn candidates(&self, _: &V, talks: &[V::Talk]) -> Vec<usize> {
        (0..talks.len()).filter(|place| !talks[*place].is_satisfied()).collect()
    }

    async fn rerun(
        &mut self,
        backend: &V,
        working: &mut WorkingSet<V::Talk>,
        _: &[usize],
        cycle: &mut Cycle,
    ) -> Result<Vec<V::Talk>, LabError> {
        let search = match &mut self.search {
            Some(search) => search,
            none => none.insert(Search::begin(self.shop, self.original.clone()).await?),
        };
        search.round(self.shop, self.width).await?;
        let adopted = self.adopted.as_ref().map(|adopted| adopted.number);
        let Some(leader) = search.winner().filter(|new| Some(new.number) != adopted).cloned()
        else {
            cycle.sessions_rerun = 0;
            return Ok(Vec::new());
        };
        let setup = Setup { wording: Some(leader.wording.clone()), more_turns: false };
        let orders = working.orders(&Vec::from_iter(0..working.talks.len()));
        let reruns = backend.play(&setup, &format!("cycle {}", cycle.cycle), &orders).await?;
        cycle.sessions_rerun = reruns.len();
        let mut pairs = vec![Pair::default(); backend.case_count()];
        for ((case, old), new) in working.cases.iter().zip(&working.talks).zip(&reruns) {
            cycle.count(old, new.as_ref());
            let Pair { baseline, candidate } = &mut pairs[*case];
            baseline.record(outcome(Some(old)));
            candidate.record(outcome(new.as_ref()));
        }
        let broke_rule = reruns.iter().flatten().any(|talk| !talk.broken_rules().is_empty());
        cycle.rolled_back =
            broke_rule || gate::compare(&pairs).is_none_or(|c| c.verdict == Verdict::Worse);
        if cycle.rolled_back {
            search.withdraw(leader.number);
        } else {
            for (kept, rerun) in working.talks.iter_mut().zip(&reruns) {
                rerun.iter().for_each(|rerun| kept.clone_from(rerun));
            }
            self.adopted = Some(leader);
        }
        Ok(reruns.into_iter().flatten().collect())
    }

    async fn afresh(&self, backend: &V, trials: u32) -> Result<Fresh<V::Talk>, LabError> {
        let wording = self.adopted.as_ref().map(|adopted| adopted.wording.clone());
        let trying = Trying {
            what: "the edit",
            compared: if wording.is_some() { &self.split.sealed } else { &[] },
            setup: Setup { wording, more_turns: false },
            is_kept: Proof::shows_gain,
            why_unchanged: "no edit beat the original on the training cases",
        };
        Fresh::of(backend, trying, trials).await
    }
}
