use runlines_core::suite::CaseId;

use super::Convergence;
use crate::LabError;
use crate::improve::Wording;
use runlines_analysis::diagnose::{mean, rounded};

/// A conversation that has a verdict.
pub trait Talk: Clone {
    fn is_satisfied(&self) -> bool;
    fn composite(&self) -> f64;

    fn broken_rules(&self) -> &[String] {
        &[]
    }
}

/// What differs from the suite as it is written.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub more_turns: bool,
    pub wording: Option<Wording>,
}

/// One conversation to play. Another `sample` gives another conversation.
#[derive(Clone, Copy, Debug)]
pub struct Order {
    pub case: usize,
    pub sample: u32,
}

/// The conversations as they now stand, each with the place of its case.
#[derive(Clone, Debug)]
pub struct WorkingSet<T> {
    pub cases: Vec<usize>,
    pub talks: Vec<T>,
}

pub enum Moment<'a, T> {
    CycleStart,
    /// With every rerun, kept or not.
    CycleEnd {
        reruns: &'a [T],
    },
}

/// Where conversations are played, diagnosed and archived.
#[allow(async_fn_in_trait)]
pub trait ConvergeBackend {
    type Talk: Talk;

    fn case_count(&self) -> usize;

    fn case_id(&self, case: usize) -> CaseId;

    fn takes_more_turns(&self, case: usize) -> bool;

    /// The places of those worth a rerun.
    fn candidates(&self, talks: &[Self::Talk]) -> Vec<usize>;

    /// In the order given, with `None` for an error. Another `label` gives other conversations.
    async fn play(
        &self,
        setup: &Setup,
        label: &str,
        orders: &[Order],
    ) -> Result<Vec<Option<Self::Talk>>, LabError>;

    fn note(&self, _: Moment<'_, Self::Talk>, _: &mut Convergence) -> Result<(), LabError> {
        Ok(())
    }
}

impl<T: Talk> WorkingSet<T> {
    pub fn satisfied_rate(&self) -> f64 {
        rounded(mean(self.talks.iter().map(|talk| talk.is_satisfied().into())), 3)
    }

    pub(super) fn avg_composite(&self) -> f64 {
        rounded(mean(self.talks.iter().map(Talk::composite)), 3)
    }

    /// Reruns of `places`. Each is a conversation of its own, also where two share a case.
    pub(super) fn orders(&self, places: &[usize]) -> Vec<Order> {
        places.iter().map(|&at| Order { case: self.cases[at], sample: at as u32 + 1 }).collect()
    }
}

impl<T> FromIterator<(usize, T)> for WorkingSet<T> {
    fn from_iter<I: IntoIterator<Item = (usize, T)>>(talks: I) -> Self {
        let (cases, talks) = talks.into_iter().unzip();
        Self { cases, talks }
    }
}
