//! The figures of `docs/methods.md` for variants: the real decisions, with coins for agents.

use fastrand::Rng;
use runlines_core::Outcome;
use runlines_core::stats::Tally;
use runlines_core::stats::gate::Verdict;
use runlines_core::stats::gate::variants::{
    USUAL_MARGIN, VariantTrials, choose, compare_with_first, next_stage, stages,
};

const CASES: usize = 20;

#[derive(Clone, Copy, Debug)]
struct Setup {
    variants: usize,
    trials: u32,
    /// Each case's true rate is drawn from this range.
    rates: [f64; 2],
    /// What one variant, which is the dearest, adds to it.
    lead: f64,
}

const EQUAL: Setup = Setup { variants: 6, trials: 10, rates: [0.3, 0.9], lead: 0.0 };
const ONE_GOOD: Setup = Setup { rates: [0.5, 0.7], lead: 0.3, ..EQUAL };

/// Shares of the rounds, and of the trials of a fixed design.
#[derive(Debug, Default)]
struct Measured {
    better_or_worse: f64,
    stopped_one: f64,
    chose_the_good_one: f64,
    trials: f64,
}

impl Setup {
    fn play(self, random: &mut Rng, good: usize) -> Vec<VariantTrials> {
        let [low, high] = self.rates;
        let rates = Vec::from_iter((0..CASES).map(|_| low + (high - low) * random.f64()));
        let mut variants = Vec::from_iter((0..self.variants).map(|place| VariantTrials {
            cases: vec![(Tally::default(), 0); CASES],
            cost_usd: Some(if place == good { 2.0 } else { 1.0 }),
            ..VariantTrials::default()
        }));
        let mut plan = Some(vec![stages(self.trials, CASES)[0]; self.variants]);
        while let Some(repeats) = plan {
            for (place, variant) in variants.iter_mut().enumerate() {
                let lead = if place == good { self.lead } else { 0.0 };
                for ((tally, _), rate) in variant.cases.iter_mut().zip(&rates) {
                    for _ in tally.trials()..repeats[place] {
                        let passes = random.f64() < rate + lead;
                        tally.record(if passes { Outcome::Pass } else { Outcome::Fail });
                    }
                }
            }
            plan = next_stage(&variants, self.trials, USUAL_MARGIN);
        }
        variants
    }

    #[expect(clippy::print_stdout, reason = "the docs quote these lines")]
    fn measure(self, rounds: u64) -> Measured {
        let (mut measured, weight) = (Measured::default(), 1.0 / rounds as f64);
        for seed in 0..rounds {
            let good = seed as usize % self.variants;
            let variants = self.play(&mut Rng::with_seed(seed), good);
            let mut verdicts = compare_with_first(&variants).into_iter().flatten();
            let differs = verdicts.any(|c| matches!(c.verdict, Verdict::Better | Verdict::Worse));
            let repeats: u32 = variants.iter().map(VariantTrials::repeats).sum();
            let share = f64::from(repeats) / f64::from(self.trials) / self.variants as f64;
            let is_chosen = choose(&variants, USUAL_MARGIN).shown == Some(good);
            measured.better_or_worse += weight * f64::from(differs);
            measured.stopped_one += weight * f64::from(share < 1.0);
            measured.chose_the_good_one += weight * f64::from(is_chosen);
            measured.trials += weight * share;
        }
        println!("{self:?}: {measured:.3?}");
        measured
    }
}

#[test]
fn one_good_variant_is_found_and_equal_ones_seldom_differ() {
    let found = ONE_GOOD.measure(30);
    assert!(found.chose_the_good_one >= 0.9 && found.trials <= 0.5);
    assert!(EQUAL.measure(30).better_or_worse <= 0.11);
}

#[test]
#[ignore = "slow"]
fn the_documented_rates_for_variants_hold() {
    let coins = Setup { rates: [0.5, 0.5], ..EQUAL };
    for setup in [EQUAL, coins, Setup { trials: 30, ..EQUAL }, Setup { variants: 2, ..EQUAL }] {
        let equal = setup.measure(2000);
        assert!(equal.better_or_worse <= 0.05 && equal.stopped_one <= 0.05);
    }
    let close = Setup { rates: [0.6, 0.8], lead: 0.2, ..ONE_GOOD };
    for setup in [ONE_GOOD, Setup { trials: 20, ..close }] {
        let found = setup.measure(500);
        assert!(found.chose_the_good_one >= 0.9 && found.trials <= 0.5);
    }
    assert!(close.measure(500).chose_the_good_one >= 0.9);
}
