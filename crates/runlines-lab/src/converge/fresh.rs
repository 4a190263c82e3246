use runlines_core::Outcome;
use runlines_core::stats::gate::Comparison;
use runlines_core::suite::CaseId;

use super::{ConvergeBackend, Order, Setup, Talk};
use crate::LabError;
use crate::improve::{Measure, Proof, Trials};

const LABEL: &str = "fresh";

/// New trials of every case, which no decision had seen.
pub struct Fresh<T> {
    /// The change if it was kept, else the suite as it is.
    pub setup: Setup,
    /// Under `setup`: each case's trials in turn, with `None` for an error.
    pub talks: Vec<Option<T>>,
    /// `None` if nothing changed.
    pub proof: Option<Proof>,
    pub conclusion: String,
    pub(super) comparison: Option<Comparison<CaseId>>,
    trials: u32,
}

/// A change, and how it is judged.
pub(super) struct Trying<'a> {
    pub(super) what: &'a str,
    pub(super) setup: Setup,
    /// The cases that are played with it and without. None if there is no change.
    pub(super) compared: &'a [usize],
    pub(super) is_kept: fn(&Proof) -> bool,
    pub(super) why_unchanged: &'a str,
}

impl<T: Talk> Fresh<T> {
    pub(super) async fn of(
        backend: &impl ConvergeBackend<Talk = T>,
        Trying { what, setup, compared, is_kept, why_unchanged }: Trying<'_>,
        trials: u32,
    ) -> Result<Self, LabError> {
        let play = async |setup: &Setup, cases: &[usize]| {
            let samples = |&case| (1..=trials).map(move |sample| Order { case, sample });
            backend.play(setup, LABEL, &Vec::from_iter(cases.iter().flat_map(samples))).await
        };
        let before = play(&Setup::default(), compared).await?;
        let after = play(&setup, compared).await?;
        let of_edit = after.iter().flatten().filter(|_| setup.wording.is_some());
        let broken_rules = of_edit.flat_map(Talk::broken_rules).cloned().collect();
        let changed = Measure { broken_rules, ..measure(&after, trials) };
        let proof = (!compared.is_empty()).then(|| Proof::of(&measure(&before, trials), &changed));
        let (setup, mut talks) = match proof.as_ref().is_some_and(is_kept) {
            true => (setup, after),
            false => (Setup::default(), before),
        };
        let is_other = |case: &usize| compared.binary_search(case).is_err();
        talks.extend(
            play(&setup, &Vec::from_iter((0..backend.case_count()).filter(is_other))).await?,
        );
        let conclusion = match &proof {
            None => format!("No gain shown: {why_unchanged}."),
            Some(proof) if proof.shows_harm() => {
                format!(
                    "No gain shown: fresh trials are worse with {what}, so that is rolled back."
                )
            }
            Some(Proof { objection: Some(why), .. }) => {
                format!("No gain shown from {what}: {why}.")
            }
            Some(_) => format!("Gain shown: fresh trials are better with {what}."),
        };
        let comparison = proof.as_ref().and_then(|proof| proof.comparison.as_ref());
        let comparison = comparison.map(|found| found.named(|at| backend.case_id(compared[at])));
        Ok(Self { setup, talks, proof, conclusion, comparison, trials })
    }

    /// Each case weighs the same.
    pub(super) fn rate(&self) -> Option<f64> {
        let cases = measure(&self.talks, self.trials).cases;
        let rates: Vec<_> = cases.iter().filter_map(|case| case.tally.rate()).collect();
        (!rates.is_empty()).then(|| rates.iter().sum::<f64>() / rates.len() as f64)
    }

    pub(super) fn errors(&self) -> usize {
        self.talks.iter().filter(|talk| talk.is_none()).count()
    }
}

fn measure(talks: &[Option<impl Talk>], trials: u32) -> Measure {
    let of_case =
        |talks: &[Option<_>]| talks.iter().map(|t| outcome(t.as_ref())).collect::<Trials>();
    Measure { cases: talks.chunks(trials as usize).map(of_case).collect(), ..Measure::default() }
}

pub(super) fn outcome(talk: Option<&impl Talk>) -> Outcome {
    match talk.map(Talk::is_satisfied) {
        Some(true) => Outcome::Pass,
        Some(false) => Outcome::Fail,
        None => Outcome::Error,
    }
}
