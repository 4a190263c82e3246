//! The cycles and their stop rules. Their rates only steer: what is reported comes from fresh
//! trials, played once at the end.

use super::fresh::Fresh;
use super::{ConvergeBackend, Convergence, Cycle, Moment, Status, Talk, WorkingSet};
use crate::LabError;
use runlines_analysis::diagnose::rounded;

/// The least rise of a rate that is no plateau, and the least of a composite that is a change.
const STEP: f64 = 0.05;
const ROUNDING: f64 = 1e-9;

/// The one thing that a convergence changes.
#[allow(async_fn_in_trait)]
pub trait Remedy<V: ConvergeBackend> {
    /// Leaves out what it must not see.
    fn seal(&self, _working: &mut WorkingSet<V::Talk>) {}

    fn candidates(&self, backend: &V, talks: &[V::Talk]) -> Vec<usize>;

    /// Brings `working` and `cycle` up to date, and gives every rerun that got a verdict.
    async fn rerun(
        &mut self,
        backend: &V,
        working: &mut WorkingSet<V::Talk>,
        candidates: &[usize],
        cycle: &mut Cycle,
    ) -> Result<Vec<V::Talk>, LabError>;

    async fn afresh(&self, backend: &V, trials: u32) -> Result<Fresh<V::Talk>, LabError>;
}

impl Convergence {
    /// The status with which it ends before any rerun, if it does.
    pub fn ends_at_once(&self, has_candidates: bool) -> Option<Status> {
        match has_candidates {
            _ if self.is_reached(self.first_try_rate) => Some(Status::Converged),
            false => Some(Status::NoCandidates),
            true => None,
        }
    }

    /// Goes to its end, and gives the fresh trials if anything was rerun. After an error, `self`
    /// and `working` contain what was reached.
    pub async fn pursue<V: ConvergeBackend>(
        &mut self,
        backend: &V,
        remedy: &mut impl Remedy<V>,
        working: &mut WorkingSet<V::Talk>,
    ) -> Result<Option<Fresh<V::Talk>>, LabError> {
        self.first_try_rate = working.satisfied_rate();
        let status = self.cycle(backend, remedy, working).await?;
        if self.dry_run || (self.cycles.len() == 1 && self.ended_at_once(status)) {
            let conclusion = match status {
                Status::Converged => "The first tries meet the target, so nothing was rerun.",
                Status::NoCandidates => "No conversation is a candidate for a rerun.",
                _ => "This was a dry run, so nothing was rerun.",
            };
            (self.status, self.conclusion) = (status, conclusion.into());
            return Ok(None);
        }
        let fresh = remedy.afresh(backend, self.trials).await?;
        let rate = fresh.rate().ok_or_else(|| failed("no fresh trial got a verdict"))?;
        let is_luck = status == Status::Converged && !self.is_reached(rate);
        self.status = if is_luck { Status::Unconfirmed } else { status };
        (self.final_rate, self.final_errors) = (Some(rounded(rate, 3)), fresh.errors());
        self.gain_shown = fresh.proof.as_ref().is_some_and(|proof| proof.shows_gain());
        self.comparison.clone_from(&fresh.comparison);
        self.conclusion.clone_from(&fresh.conclusion);
        Ok(Some(fresh))
    }

    async fn cycle<V: ConvergeBackend>(
        &mut self,
        backend: &V,
        remedy: &mut impl Remedy<V>,
        working: &mut WorkingSet<V::Talk>,
    ) -> Result<Status, LabError> {
        if !self.is_reached(self.first_try_rate) {
            remedy.seal(working);
        }
        for number in 1..=self.max_cycles {
            let candidates = remedy.candidates(backend, &working.talks);
            let mut cycle = Cycle {
                cycle: number,
                satisfied_rate: working.satisfied_rate(),
                avg_composite: working.avg_composite(),
                sessions_rerun: candidates.len(),
                ..Cycle::default()
            };
            self.cycles.push(cycle.clone());
            backend.note(Moment::CycleStart, self)?;
            match self.stop_rule(!candidates.is_empty()) {
                Some(status) => return Ok(status),
                None if self.dry_run => continue,
                None => {}
            }
            let reruns = remedy.rerun(backend, working, &candidates, &mut cycle).await?;
            let is_broken = reruns.is_empty() && cycle.errors > 0;
            self.cycles[number as usize - 1] = cycle;
            backend.note(Moment::CycleEnd { reruns: &reruns }, self)?;
            if is_broken {
                return Err(failed("no rerun got a verdict"));
            }
        }
        let is_reached = !self.dry_run && self.is_reached(working.satisfied_rate());
        Ok(if is_reached { Status::Converged } else { Status::MaxCyclesExhausted })
    }

    fn stop_rule(&self, has_candidates: bool) -> Option<Status> {
        let is_flat = |earlier: &Cycle, later: &Cycle| {
            later.satisfied_rate - earlier.satisfied_rate < STEP - ROUNDING
        };
        match &self.cycles[..] {
            [_] => self.ends_at_once(has_candidates),
            [.., last] if self.is_reached(last.satisfied_rate) => Some(Status::Converged),
            _ if !has_candidates => Some(Status::NoCandidates),
            [.., a, b, c] if is_flat(a, b) && is_flat(b, c) => Some(Status::Plateau),
            _ => None,
        }
    }

    fn ended_at_once(&self, status: Status) -> bool {
        status == Status::NoCandidates || self.is_reached(self.first_try_rate)
    }

    fn is_reached(&self, rate: f64) -> bool {
        rate >= self.target - ROUNDING
    }
}

impl Cycle {
    pub(super) fn count<T: Talk>(&mut self, old: &T, new: Option<&T>) {
        let Some(new) = new else { return self.errors += 1 };
        let change = match (old.is_satisfied(), new.is_satisfied()) {
            (false, true) => 1.0,
            (true, false) => -1.0,
            _ => new.composite() - old.composite(),
        };
        self.improved += usize::from(change > STEP + ROUNDING);
        self.regressed += usize::from(change < -STEP - ROUNDING);
    }
}

fn failed(why: &str) -> LabError {
    LabError::Invalid(why.into())
}
