//! The measured figures of `docs/methods.md`.

use fastrand::Rng;
use runlines_core::Outcome;
use runlines_core::stats::gate::{self, Comparison, Verdict};
use runlines_core::stats::{Stability, Tally};
use runlines_core::suite::RunSettings;
use runlines_core::verdict::{Against, BaselineCase, CaseFacts, CaseTotals, RunFacts, decide};

const ROUNDS: u32 = 2_000;

#[derive(Clone, Copy)]
struct Setup {
    /// Draws the true pass rate of each case.
    suite: fn(&mut Rng, usize) -> Vec<f64>,
    cases: usize,
    baseline_trials: u32,
    trials: u32,
    adaptive: bool,
}

const STANDARD: Setup =
    Setup { suite: mixed, cases: 100, baseline_trials: 10, trials: 10, adaptive: false };
const COIN_FLIPS: Setup =
    Setup { suite: |_, n| vec![0.5; n], cases: 40, baseline_trials: 5, trials: 5, adaptive: false };

/// Of 100 cases the first 75 always pass, 10 never do, and 15 are flaky.
fn mixed(random: &mut Rng, cases: usize) -> Vec<f64> {
    let rate = |case| match case * 100 / cases {
        0..75 => 1.0,
        75..85 if cases > 5 => 0.0,
        _ => 0.3 + 0.6 * random.f64(),
    };
    (0..cases).map(rate).collect()
}

fn flaky(random: &mut Rng, cases: usize) -> Vec<f64> {
    (0..cases).map(|_| 0.3 + 0.6 * random.f64()).collect()
}

fn trial(random: &mut Rng, rate: f64) -> Outcome {
    if random.f64() < rate { Outcome::Pass } else { Outcome::Fail }
}

fn tallies(random: &mut Rng, rates: &[f64], trials: u32) -> Vec<Tally> {
    rates.iter().map(|&rate| (0..trials).map(|_| trial(random, rate)).collect()).collect()
}

fn mean(rates: &[f64]) -> f64 {
    rates.iter().sum::<f64>() / rates.len() as f64
}

/// Means over the rounds.
#[derive(Debug, Default)]
struct Measured {
    worse: f64,
    undecided: f64,
    better: f64,
    covered: f64,
    bias: f64,
    trials: f64,
    detectable_drop: f64,
}

impl Setup {
    fn round(self, random: &mut Rng, before: &[f64], after: &[f64]) -> (Comparison, usize) {
        let baseline = tallies(random, before, self.baseline_trials);
        let adaptive = self.adaptive.then_some(self.trials);
        let rated = adaptive.map_or(self.trials, gate::unbiased_trials);
        let against = Against { adaptive, count: 1, can_play_again: true, is_same_suite: true };
        let mut totals = vec![CaseTotals::default(); self.cases];
        let (mut further, settings) = (vec![rated; self.cases], RunSettings::default());
        loop {
            for ((case, rate), trials) in totals.iter_mut().zip(after).zip(further) {
                (0..trials).for_each(|_| case.add(Some(trial(random, *rate)), &[]));
                case.rated = case.outcomes.iter().copied().take(rated as usize).collect();
            }
            let cases = totals.iter().zip(&baseline).map(|(totals, &tally)| CaseFacts {
                baseline: Some(BaselineCase { tally, broke: None }),
                ..CaseFacts::of(totals)
            });
            let cases: Vec<_> = cases.collect();
            let run = RunFacts { against: Some(against), ..RunFacts::of(&cases, &settings) };
            let compared = decide(&run).compared.expect("it has a baseline");
            if compared.further.iter().all(|trials| *trials == 0) {
                let (verdict, figures) = compared.verdict.zip(compared.figures).expect("no errors");
                let trials = totals.iter().map(|case| case.outcomes.len()).sum();
                return (Comparison { verdict, ..figures }, trials);
            }
            further = compared.further;
        }
    }

    #[expect(clippy::print_stdout, reason = "the docs quote these lines")]
    fn measure(self, name: &str, change: impl Fn(usize, f64) -> f64) -> Measured {
        let (mut random, mut found) = (Rng::with_seed(4), Measured::default());
        let add = |mean: &mut f64, value: f64| *mean += value / f64::from(ROUNDS);
        for _ in 0..ROUNDS {
            let before = (self.suite)(&mut random, self.cases);
            let after: Vec<_> =
                before.iter().enumerate().map(|(n, &rate)| change(n, rate)).collect();
            let (seen, trials) = self.round(&mut random, &before, &after);
            let truth = mean(&after) - mean(&before);
            add(&mut found.worse, (seen.verdict == Verdict::Worse).into());
            add(&mut found.undecided, (seen.verdict == Verdict::Undecided).into());
            add(&mut found.better, (seen.verdict == Verdict::Better).into());
            add(&mut found.covered, (seen.interval[0]..=seen.interval[1]).contains(&truth).into());
            add(&mut found.bias, seen.difference - truth);
            add(&mut found.trials, trials as f64);
            add(&mut found.detectable_drop, seen.detectable_drop.unwrap_or(1.0));
        }
        let Self { cases, baseline_trials, trials, adaptive, .. } = self;
        println!(
            "{name}, {cases} cases, {baseline_trials} v {trials}, adaptive {adaptive}: {found:.4?}"
        );
        assert!(found.covered >= 0.93, "{found:?}");
        found
    }

    fn unchanged(self, name: &str) -> Measured {
        let found = self.measure(name, |_, rate| rate);
        assert!(found.worse + found.better <= 0.05, "{found:?}");
        found
    }

    fn both_forms(self) -> [Self; 2] {
        [self, Self { adaptive: true, ..self }]
    }
}

#[test]
#[ignore = "needs ten seconds of CPU or more"]
fn regressions_are_found_and_noise_is_not() {
    for setup in STANDARD.both_forms() {
        let unchanged = setup.unchanged("unchanged");
        assert!(!setup.adaptive || unchanged.trials <= 1_000.0 / 3.0);
        for found in [
            setup.measure("one breaks", |case, rate| if case == 0 { 0.0 } else { rate }),
            setup.measure("ten drop to 0.6", |case, rate| if case < 10 { 0.6 } else { rate }),
            setup.measure("all drop a twentieth", |_, rate| rate * 0.95),
        ] {
            assert!(found.worse >= 0.9 && found.bias.abs() < 0.002, "{found:?}");
        }
    }
}

#[test]
#[ignore = "needs ten seconds of CPU or more"]
fn false_alarms_stay_rare_with_few_cases_or_trials() {
    for setup in STANDARD.both_forms() {
        for (cases, baseline_trials) in
            [(5, 10), (20, 10), (20, 3), (100, 3), (5, 1), (20, 1), (100, 1)]
        {
            let setup = Setup { cases, baseline_trials, ..setup };
            setup.unchanged("unchanged");
            Setup { suite: flaky, ..setup }.unchanged("unchanged, all flaky");
        }
    }
    Setup { baseline_trials: 1, trials: 1, suite: flaky, ..STANDARD }.unchanged("all flaky");
}

#[test]
#[ignore = "needs ten seconds of CPU or more"]
fn the_detectable_drop_is_found_about_four_times_in_five() {
    let once = Setup { baseline_trials: 1, trials: 1, ..STANDARD };
    for (setup, rate) in [(STANDARD, 0.84), (once, 0.84), (COIN_FLIPS, 0.5)] {
        let kept = 1.0 - setup.unchanged("unchanged").detectable_drop / rate;
        let found = setup.measure("the detectable drop", |_, rate| rate * kept);
        assert!((0.75..0.95).contains(&found.worse), "{found:?}");
    }
}

#[test]
#[ignore = "needs ten seconds of CPU or more"]
fn a_total_break_is_never_green_however_thin_the_baseline() {
    for (cases, baseline_trials) in [(20, 10), (20, 5), (20, 3), (20, 1)] {
        let setup = Setup { cases, baseline_trials, adaptive: true, ..STANDARD };
        for setup in [setup, Setup { trials: 1, adaptive: false, ..setup }] {
            setup.unchanged("unchanged");
            let found =
                setup.measure("one breaks", |case, rate| if case == 0 { 0.0 } else { rate });
            assert!(found.worse + found.undecided > 0.9999, "{found:?}");
        }
    }
}

#[test]
fn an_improvement_is_found_and_not_imagined() {
    COIN_FLIPS.unchanged("unchanged at 0.5");
    assert!(COIN_FLIPS.measure("0.5 to 0.7", |_, _| 0.7).better >= 0.9);
}

#[test]
fn the_pass_rate_interval_covers_the_truth() {
    let mut random = Rng::with_seed(4);
    for cases in [2, 5, 20, 50] {
        let covers = |_: &u32| {
            let suite = mixed(&mut random, 100);
            let rates: Vec<_> = (0..cases).map(|_| suite[random.usize(..100)]).collect();
            let [low, high] = Stability::of(&tallies(&mut random, &rates, 4)).unwrap().interval;
            (low..=high).contains(&0.84)
        };
        let covered = (0..ROUNDS).filter(covers).count() as f64 / f64::from(ROUNDS);
        println!("pass rate interval, {cases} cases: covered {covered:.4}");
        assert!(covered >= 0.95);
    }
}
