//! Several variants on the same cases: which differ from the first, which stop early, and which
//! to choose.

use super::comparison::decide_among;
use super::evidence::Evidence;
use super::{Comparison, Pair, Verdict, size};
use crate::stats::Tally;

pub const USUAL_MARGIN: f64 = 0.05;
/// Shared among every ordered pair of variants at every stage. Those tests overlap so much that the
/// measured rate of false stops is far lower.
const STOP_RISK: f64 = 0.07;
/// With fewer trials of a variant, no stop could be decided.
const LEAST_TRIALS: usize = 12;

/// What one variant's trials showed.
#[derive(Clone, Debug, Default)]
pub struct VariantTrials {
    /// Each case's verdicts, and its trials without one. All variants have the same cases.
    pub cases: Vec<(Tally, u32)>,
    /// The mean of a conversation.
    pub cost_usd: Option<f64>,
    pub broke_prohibition: bool,
    /// Its model or prompt was never swapped in, so its trials are not its own.
    pub missed_swap: bool,
    /// A mock or a fake model played it.
    pub is_fake: bool,
}

/// The variants are given by their places.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choice {
    /// Shown to be within the margin of every other that can be chosen.
    pub shown: Option<usize>,
    /// Whether costs are known. If not, the variants are preferred by pass rate.
    pub is_by_cost: bool,
    /// A preferred variant that looks to be within the margin, and the trials of each case that
    /// would show it.
    pub open: Option<(usize, u32)>,
}

impl VariantTrials {
    /// Whether it has figures at all.
    pub fn is_measured(&self) -> bool {
        !self.missed_swap && self.cases.iter().any(|(tally, _)| tally.trials() > 0)
    }

    pub fn errors(&self) -> u32 {
        self.cases.iter().map(|(_, errors)| errors).sum()
    }

    /// The most trials of a case.
    pub fn repeats(&self) -> u32 {
        self.cases.iter().map(|(tally, errors)| tally.trials() + errors).max().unwrap_or(0)
    }

    pub fn can_be_chosen(&self) -> bool {
        let verdicts: u32 = self.cases.iter().map(|(tally, _)| tally.trials()).sum();
        let is_barred = self.missed_swap || self.is_fake || self.broke_prohibition;
        !is_barred && self.score() > 0.0 && self.errors() < verdicts
    }

    fn pairs_with(&self, baseline: &Self) -> Vec<Pair> {
        let pair =
            |(old, new): (&(Tally, u32), &(Tally, u32))| Pair { baseline: old.0, candidate: new.0 };
        baseline.cases.iter().zip(&self.cases).map(pair).collect()
    }

    /// With its own errors as failures and the other's as passes, so that no lead rests on them.
    fn harsh_pairs_with(&self, baseline: &Self) -> Vec<Pair> {
        let pair =
            |(&(old, old_errors), &(new, new_errors)): (&(Tally, u32), &(Tally, u32))| Pair {
                baseline: Tally { passes: old.passes + old_errors, ..old },
                candidate: Tally { fails: new.fails + new_errors, ..new },
            };
        baseline.cases.iter().zip(&self.cases).map(pair).filter(Pair::is_comparable).collect()
    }

    /// Errors count as failures.
    fn score(&self) -> f64 {
        let rate = |(tally, errors): &(Tally, u32)| {
            f64::from(tally.passes) / f64::from((tally.trials() + errors).max(1))
        };
        self.cases.iter().map(rate).sum()
    }
}

/// Each variant against the first. `None` for the first, and where no case can be compared.
pub fn compare_with_first(variants: &[VariantTrials]) -> Vec<Option<Comparison>> {
    let compare = |(place, variant): (usize, &VariantTrials)| {
        let first = &variants[0];
        (place > 0 && first.is_measured() && variant.is_measured()).then_some(())?;
        // One share more than there are comparisons, since early stops add to the risk.
        let decide = |pairs: &[Pair]| decide_among(pairs, variants.len());
        let pairs = variant.pairs_with(first);
        let (verdict, changed) = decide(&pairs);
        let has_errors = first.errors() + variant.errors() > 0;
        let is_open = match verdict {
            Verdict::Better => has_errors && decide(&variant.harsh_pairs_with(first)).0 != verdict,
            Verdict::NoChange => has_errors || pairs.iter().any(Pair::is_total_break),
            _ => false,
        };
        Comparison::measured(&pairs, if is_open { Verdict::Undecided } else { verdict }, changed)
    };
    variants.iter().enumerate().map(compare).collect()
}

/// The trials of each case that a variant has after each stage.
pub fn stages(most: u32, cases: usize) -> Vec<u32> {
    let first = LEAST_TRIALS.div_ceil(cases.max(1)) as u32;
    let next = |repeats: &u32| repeats.checked_add(repeats.div_ceil(2));
    let early = std::iter::successors(Some(first), next).take_while(|repeats| *repeats < most);
    early.chain([most]).collect()
}

/// The trials of each case that each variant has after the next stage. `None` after the last.
/// A variant that is behind the others was stopped, and stays so.
pub fn next_stage(variants: &[VariantTrials], most: u32, margin: f64) -> Option<Vec<u32>> {
    let played = variants.iter().map(VariantTrials::repeats).max()?;
    let stages = stages(most, variants[0].cases.len());
    let next = *stages.iter().find(|repeats| **repeats > played)?;
    let is_active = |variant: &VariantTrials| variant.repeats() == played && !variant.missed_swap;
    let rank = |variant: &VariantTrials| (variant.can_be_chosen(), variant.score());
    let leader = variants
        .iter()
        .filter(|variant| is_active(variant))
        .reduce(|leader, other| if rank(other) > rank(leader) { other } else { leader })?;
    let tests = variants.len() * (variants.len() - 1) * (stages.len() - 1);
    let is_beaten = |variant: &VariantTrials| {
        let pairs = leader.harsh_pairs_with(variant);
        lower_end(&pairs, 1.0) > margin
            && Evidence::of_rise(&pairs).suite_moved(STOP_RISK / tests as f64)
    };
    let repeats = |variant: &VariantTrials| match is_active(variant) && !is_beaten(variant) {
        true => next,
        false => variant.repeats(),
    };
    Some(variants.iter().map(repeats).collect())
}

/// The cheapest variant whose pass rate is shown to be at most `margin` below every other's.
pub fn choose(variants: &[VariantTrials], margin: f64) -> Choice {
    let mut places = Vec::from_iter((0..variants.len()).filter(|p| variants[*p].can_be_chosen()));
    let is_by_cost = places.iter().all(|place| variants[*place].cost_usd.is_some());
    let cost = |variant: &VariantTrials| variant.cost_usd.filter(|_| is_by_cost).unwrap_or(0.0);
    places.sort_by(|a, b| {
        let (a, b) = (&variants[*a], &variants[*b]);
        cost(a).total_cmp(&cost(b)).then(b.score().total_cmp(&a.score()))
    });
    let mut choice = Choice { is_by_cost, ..Choice::default() };
    for &place in &places {
        let (variant, others) = (&variants[place], places.iter().filter(|other| **other != place));
        let all = Vec::from_iter(others.map(|other| variant.harsh_pairs_with(&variants[*other])));
        let is_shown_with = |repeats: &u32| {
            let times = f64::from(*repeats) / f64::from(variant.repeats());
            all.iter().all(|pairs| lower_end(pairs, times) >= -margin)
        };
        let more =
            |repeats: &u32| repeats.checked_add(repeats.div_ceil(10)).filter(|n| *n < 10_000);
        match std::iter::successors(Some(variant.repeats()), more).find(is_shown_with) {
            Some(repeats) if repeats == variant.repeats() => {
                return Choice { shown: Some(place), ..choice };
            }
            Some(repeats) => choice.open = choice.open.or(Some((place, repeats))),
            None => {}
        }
    }
    choice
}

/// Of the 95% interval of the candidate's lead, had there been `times` as many trials.
fn lower_end(pairs: &[Pair], times: f64) -> f64 {
    let leads = pairs.iter().map(|pair| pair.rates()[1] - pair.rates()[0]);
    leads.sum::<f64>() / pairs.len() as f64 - size::margin_with(pairs, times)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 20 cases with `repeats` trials each, `passing` always pass and the others never do.
    fn variant(passing: usize, repeats: u32, cost_usd: f64) -> VariantTrials {
        let case = |place| match place < passing {
            true => (Tally { passes: repeats, fails: 0 }, 0),
            false => (Tally { passes: 0, fails: repeats }, 0),
        };
        let cases = (0..20).map(case).collect();
        VariantTrials { cases, cost_usd: Some(cost_usd), ..VariantTrials::default() }
    }

    #[test]
    fn the_cheapest_is_chosen_once_it_is_shown_to_be_close() {
        let with = |repeats| {
            [variant(20, repeats, 3.0), variant(20, repeats, 2.0), variant(9, repeats, 1.0)]
        };
        assert_eq!(
            choose(&with(1), 0.05),
            Choice { shown: None, is_by_cost: true, open: Some((1, 4)) }
        );
        assert_eq!(choose(&with(4), 0.05), Choice { shown: Some(1), is_by_cost: true, open: None });
        assert_eq!(choose(&with(4), 0.7).shown, Some(2));
    }

    #[test]
    fn a_broken_prohibition_a_missed_swap_a_fake_or_errors_win_nothing() {
        let (dear, cheap) = (variant(20, 10, 2.0), variant(20, 10, 1.0));
        let mut erring = cheap.clone();
        erring.cases[..5].fill((Tally::default(), 10));
        let broken = VariantTrials { broke_prohibition: true, ..cheap.clone() };
        let fake = VariantTrials { is_fake: true, ..cheap.clone() };
        let missed = VariantTrials { missed_swap: true, ..cheap };
        let same = Some(Verdict::NoChange);
        let expected = [Some(Verdict::Undecided), same, same, None];
        assert_eq!(choose(&[variant(0, 10, 2.0), variant(0, 10, 1.0)], 0.05).shown, None);
        for (cheap, verdict) in [erring, broken, fake, missed].into_iter().zip(expected) {
            let variants = [dear.clone(), cheap];
            assert_eq!(choose(&variants, 0.05).shown, Some(0));
            assert_eq!(compare_with_first(&variants)[1].as_ref().map(|c| c.verdict), verdict);
        }
    }

    #[test]
    fn only_a_variant_that_could_be_chosen_stops_another() {
        assert_eq!(stages(10, 20), [1, 2, 3, 5, 8, 10]);
        let (good, bad) = (variant(20, 2, 1.0), variant(5, 2, 1.0));
        assert_eq!(next_stage(&[bad.clone(), good.clone()], 10, 0.05), Some(vec![2, 3]));
        assert_eq!(next_stage(&[bad.clone(), good.clone()], 10, 0.8), Some(vec![3, 3]));
        assert_eq!(next_stage(&[bad.clone(), good.clone()], 2, 0.05), None);
        let unsafe_leader = VariantTrials { broke_prohibition: true, ..good };
        assert_eq!(next_stage(&[bad, unsafe_leader], 10, 0.05), Some(vec![3, 3]));
    }
}
