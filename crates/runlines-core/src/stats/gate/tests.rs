use crate::Outcome::{self, Error, Fail, Pass};
use crate::stats::Tally;
use crate::stats::gate::{self, Comparison, Pair, Plan, Progress, Verdict};

fn pair(baseline: [u32; 2], candidate: [u32; 2]) -> Pair {
    let [baseline, candidate] =
        [baseline, candidate].map(|[passes, fails]| Tally { passes, fails });
    Pair { baseline, candidate }
}

fn changed(comparison: &Comparison) -> Vec<(usize, Verdict)> {
    comparison.changed.iter().map(|change| (change.case, change.verdict)).collect()
}

fn plan(baseline: &[Tally], outcomes: &[Vec<Outcome>], most_trials: u32) -> Plan {
    let cases = baseline.iter().zip(outcomes);
    let cases: Vec<_> =
        cases.map(|(&baseline, outcomes)| Progress { baseline, outcomes }).collect();
    gate::plan(&cases, most_trials)
}

/// Follows the plan to its end, drawing each case's next outcome from `trial`.
fn follow(
    baseline: &[Tally],
    outcomes: &mut [Vec<Outcome>],
    most_trials: u32,
    mut trial: impl FnMut(usize, usize) -> Outcome,
) -> Option<Comparison> {
    loop {
        match plan(baseline, outcomes, most_trials) {
            Plan::Done(comparison) => return comparison,
            Plan::Run(further) => {
                assert!(further.iter().any(|&trials| trials > 0), "a stage runs something");
                for (case, (made, trials)) in outcomes.iter_mut().zip(further).enumerate() {
                    (0..trials).for_each(|_| made.push(trial(case, made.len())));
                }
            }
        }
    }
}

#[test]
fn a_broken_case_outranks_a_broad_rise() {
    let mut pairs = vec![pair([0, 0], [3, 0]), pair([10, 0], [0, 10]), pair([0, 10], [10, 0])];
    pairs.extend([pair([5, 5], [8, 2]); 40]);
    let comparison = gate::compare(&pairs).unwrap();
    assert_eq!((comparison.verdict, comparison.cases), (Verdict::Worse, 42));
    assert_eq!(changed(&comparison), [(1, Verdict::Worse), (2, Verdict::Better)]);
    assert!(comparison.interval[0] > 0.0);
}

#[test]
fn steady_cases_do_not_hide_one_that_broke() {
    let mut pairs = vec![pair([4, 0], [4, 0]); 100_000];
    pairs[7] = pair([4, 0], [0, 4]);
    let comparison = gate::compare(&pairs).unwrap();
    assert_eq!(comparison.verdict, Verdict::Worse);
    assert_eq!(changed(&comparison), [(7, Verdict::Worse)]);
}

#[test]
fn large_runs_are_compared_too() {
    let verdict = |pairs: &[Pair]| gate::compare(pairs).unwrap().verdict;
    let mut many = [pair([2, 1], [1, 2]), pair([1, 2], [2, 1])].repeat(10_000);
    assert_eq!(verdict(&many), Verdict::NoChange);
    many.extend([pair([2, 1], [1, 2]); 600]);
    assert_eq!(verdict(&many), Verdict::Worse);
    assert_eq!(verdict(&[pair([5_000, 5_000], [5_020, 4_980]); 3]), Verdict::NoChange);
    assert_eq!(verdict(&[pair([5_000, 5_000], [5_120, 4_880]); 3]), Verdict::Better);
}

#[test]
fn too_few_trials_are_said_to_show_nothing() {
    let comparison = gate::compare(&[pair([1, 0], [0, 1]); 3]).unwrap();
    assert_eq!((comparison.verdict, comparison.detectable_drop), (Verdict::NoChange, None));
    assert_eq!(gate::compare(&[pair([1, 0], [0, 1]); 6]).unwrap().verdict, Verdict::Worse);
    assert_eq!(gate::compare(&[pair([5, 0], [0, 0])]), None);
}

#[test]
fn only_a_case_in_doubt_gets_more_trials_and_they_leave_the_rate_alone() {
    let mut baseline = vec![Tally { passes: 10, fails: 0 }; 5];
    baseline[4] = Tally::default();
    let mut outcomes = vec![Vec::new(); 5];
    let trial = |case, number| if case == 1 && number > 0 { Fail } else { Pass };
    let comparison = follow(&baseline, &mut outcomes, 20, trial).unwrap();
    assert_eq!(outcomes.iter().map(Vec::len).collect::<Vec<_>>(), [4, 20, 4, 4, 4]);
    assert_eq!(changed(&comparison), [(1, Verdict::Worse)]);
    assert_eq!((comparison.verdict, comparison.candidate_rate), (Verdict::Worse, 3.25 / 4.0));
}

#[test]
fn errors_end_the_plan_without_a_verdict() {
    let mut outcomes = vec![Vec::new(); 2];
    assert_eq!(follow(&[Tally { passes: 5, fails: 0 }; 2], &mut outcomes, 5, |_, _| Error), None);
}

#[test]
fn a_run_cut_off_anywhere_resumes_to_the_same_end() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let (cases, most) = (random.usize(1..12), random.u32(1..13));
        let mut tally = |_| Tally { passes: random.u32(..10), fails: random.u32(..3) };
        let baseline: Vec<_> = (0..cases).map(&mut tally).collect();
        let draw = |_| [Pass, Pass, Pass, Pass, Fail, Fail, Error][random.usize(..7)];
        let fate: Vec<_> = (0..cases * 12).map(draw).collect();
        let trial = |case: usize, number: usize| fate[case * 12 + number];
        let mut whole = vec![Vec::new(); cases];
        let expected = follow(&baseline, &mut whole, most, trial);
        let mut resumed = whole.clone();
        resumed.iter_mut().for_each(|made| made.truncate(random.usize(..=made.len() * 2)));
        assert_eq!(follow(&baseline, &mut resumed, most, trial), expected);
        assert_eq!(resumed, whole);
        assert!(whole.iter().all(|made| made.len() <= most as usize));
    }
}

#[test]
fn the_difference_lies_in_the_middle_of_its_interval() {
    let comparison = gate::compare(&[pair([9, 1], [6, 4]); 20]).unwrap();
    let ([low, high], difference) = (comparison.interval, comparison.difference);
    assert_eq!(format!("{low:.2} {difference:.2} {high:.2}"), "-0.39 -0.30 -0.21");
    assert_eq!(gate::compare(&[pair([1, 0], [0, 1])]).unwrap().interval[0], -1.0);
}

#[test]
fn a_suite_slides_only_if_its_pass_rate_falls() {
    // The failures in steady cases weigh more, and the flaky cases gain as many passes.
    let verdict = |gaining| {
        let pairs = [vec![pair([20, 0], [19, 1]); 40], vec![pair([10, 10], [11, 9]); gaining]];
        gate::compare(&pairs.concat()).unwrap().verdict
    };
    assert_eq!([39, 40].map(verdict), [Verdict::Worse, Verdict::NoChange]);
}

#[test]
fn cases_that_could_have_broken_by_chance_share_the_risk() {
    // Each case with six passes in twelve trials has a chance of 1 in 924 to look like the first.
    let verdict = |first, others, count| {
        let pairs = [vec![first], vec![others; count], vec![pair([0, 1], [1, 0]); 3]];
        gate::compare(&pairs.concat()).unwrap().verdict
    };
    let (broken, flaky) = (pair([6, 0], [0, 6]), pair([3, 3], [3, 3]));
    assert_eq!([4, 5].map(|n| verdict(broken, flaky, n)), [Verdict::Worse, Verdict::NoChange]);
}

/// The error rates in `docs/methods.md` are those of these very decisions. After a change that
/// moves these counts, run the simulations again.
#[test]
fn seeded_suites_keep_their_verdicts() {
    let mut random = fastrand::Rng::with_seed(2);
    let (mut verdicts, mut named, mut trials) = ([[0; 4]; 2], [[0; 4]; 2], 0);
    for _ in 0..400 {
        let (cases, depth, shift) = (random.usize(1..9), random.usize(2..13), random.f64() - 0.5);
        let (mut baseline, mut fates) = (Vec::new(), Vec::new());
        for _ in 0..cases {
            let before = [0.0, 0.5, 0.9, 1.0][random.usize(..4)];
            let after = if random.u8(..8) == 0 { 1.0 - before } else { before + shift };
            let mut draw = |rate| if random.f64() < rate { Pass } else { Fail };
            baseline.push((0..depth).map(|_| draw(before)).collect::<Tally>());
            fates.push((0..10).map(|_| draw(after)).collect::<Vec<_>>());
        }
        let whole = baseline.iter().zip(&fates);
        let whole = whole
            .map(|(&baseline, fate)| Pair { baseline, candidate: fate.iter().copied().collect() });
        let mut made = vec![Vec::new(); cases];
        let staged = follow(&baseline, &mut made, 10, |case, number| fates[case][number]);
        trials += made.concat().len();
        for (form, found) in
            [gate::compare(&Vec::from_iter(whole)), staged].into_iter().flatten().enumerate()
        {
            verdicts[form][found.verdict as usize] += 1;
            found.changed.iter().for_each(|change| named[form][change.verdict as usize] += 1);
        }
    }
    assert_eq!(
        (verdicts, named, trials),
        ([[123, 0, 63, 214], [114, 0, 57, 229]], [[97, 0, 66, 0], [76, 0, 56, 0]], 10276)
    );
}
