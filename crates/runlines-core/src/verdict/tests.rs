use std::collections::BTreeSet;

use super::CaseStatus::{Failed, Incomplete, Passed};
use super::*;
use crate::Outcome;
use crate::checks::{CheckResult, Layer, Status};
use crate::stats::gate::Verdict::{self, Better, NoChange, Undecided, Worse};
use crate::stats::{FlipSource, Tally};
use crate::suite::RunSettings;

/// A letter for each trial: `p` passed, `f` failed, `e` erred, `u` is unfinished, `n` has not
/// started, `?` failed with a prohibition undecided, and a capital broke the prohibition of that
/// name. The trials after a `|` are not rated.
fn totals(trials: &str) -> CaseTotals {
    let (mut totals, mut is_rated) = (CaseTotals::default(), true);
    for trial in trials.chars() {
        let broken = CheckResult::new(Layer::Path, "forbidden_tools", Status::Fail, "");
        match trial {
            'p' => totals.add(Some(Outcome::Pass), &[]),
            'f' | '?' => totals.add(Some(Outcome::Fail), &[]),
            'e' => totals.add(Some(Outcome::Error), &[]),
            'u' => totals.add(None, &[]),
            'n' => totals.not_started += 1,
            '|' => is_rated = false,
            _ => totals.add(
                Some(Outcome::Fail),
                &[CheckResult { violations: vec![trial.into()], ..broken }],
            ),
        }
        totals.unchecked += u32::from(trial == '?');
        totals.rated = if is_rated { totals.tally } else { totals.rated };
    }
    totals
}

fn status(trials: &str, own_rate: Option<f64>, settings: &RunSettings) -> CaseStatus {
    let totals = totals(trials);
    let case = CaseFacts { min_pass_rate: own_rate, ..CaseFacts::of(&totals) };
    let verdict = decide(&RunFacts::of(&[case], settings));
    assert_eq!(verdict.exit, verdict.cases[0].status.into(), "{trials}");
    verdict.cases[0].status
}

#[test]
fn one_break_or_a_majority_of_failures_fails_a_case() {
    for (expected, all) in [
        (Passed, &["p", "pf", "ppf", "fpfp"][..]),
        (Incomplete, &["", "e", "pe", "pu", "pn", "pfe", "pp?", "eeun"]),
        (Failed, &["f", "?", "pff", "feee", "fnn", "pffee", "pppppppppA", "Aeeu", "pp?A"]),
    ] {
        for trials in all {
            assert_eq!(status(trials, None, &RunSettings::default()), expected, "{trials}");
        }
    }
    let counted = totals("pfeeuuunnnnp");
    assert_eq!((counted.trials(), counted.without_verdict(), counted.outcomes.len()), (12, 9, 4));
}

#[test]
fn a_cases_own_rate_replaces_both_rules_and_the_suites_only_the_majority() {
    for (trials, rate, own, of_suite) in [
        ("ppppA", 0.8, Passed, Failed),
        ("pppp?", 0.8, Passed, Incomplete),
        ("pppf", 0.8, Failed, Failed),
        ("pppfe", 0.8, Incomplete, Incomplete),
        ("pppppppfff", 0.7, Passed, Passed),
        ("pfff", 0.25, Passed, Passed),
        ("pffff", 0.25, Failed, Failed),
        ("ff", 0.0, Failed, Failed),
    ] {
        let strict = RunSettings { min_pass_rate: Some(1.0), ..RunSettings::default() };
        assert_eq!(status(trials, Some(rate), &strict), own, "{trials}");
        let suite = RunSettings { min_pass_rate: Some(rate), ..RunSettings::default() };
        assert_eq!(status(trials, None, &suite), of_suite, "{trials}");
    }
}

#[test]
fn settings_about_flips_only_add_failures() {
    let no_flips = RunSettings { fail_on_flaky: true, ..RunSettings::default() };
    assert_eq!(["ppf", "pp"].map(|trials| status(trials, None, &no_flips)), [Failed, Passed]);
    let [agent, judge] = ["agent", "judge"].map(|name| name.parse::<FlipSource>().unwrap());
    let settings = RunSettings { flaky_sources: vec![agent], ..RunSettings::default() };
    for (trials, flip, expected) in [
        ("ppf", Some(agent), Failed),
        ("ppf", Some(judge), Passed),
        ("ppf", None, Incomplete),
        ("ppp", None, Passed),
        ("ppA", Some(judge), Failed),
        ("pff", Some(judge), Failed),
    ] {
        let totals = totals(trials);
        let cases = [CaseFacts { flip, ..CaseFacts::of(&totals) }];
        assert_eq!(decide(&RunFacts::of(&cases, &settings)).cases[0].status, expected, "{trials}");
    }
}

#[test]
fn a_run_exits_by_the_worst_of_its_parts() {
    let exit = |all: &[&str], limit, change: fn(&mut RunFacts<'_>)| {
        let totals: Vec<_> = all.iter().map(|trials| totals(trials)).collect();
        let cases: Vec<_> = totals.iter().map(CaseFacts::of).collect();
        let settings = RunSettings { fail_on_cost_usd: limit, ..RunSettings::default() };
        let mut run = RunFacts::of(&cases, &settings);
        change(&mut run);
        decide(&run).exit as u8
    };
    assert_eq!(
        [&["p"][..], &["p", "e"], &["e", "f"], &[]].map(|all| exit(all, None, |_| {})),
        [0, 3, 1, 3]
    );
    assert_eq!(exit(&[], None, |run| run.is_shard = true), 0);
    assert_eq!(exit(&["p"], None, |run| run.is_away = true), 3);
    let interrupted = ["p", "f", "fu", "pn"]
        .map(|trials| exit(&[trials], None, |run| run.was_interrupted = true));
    assert_eq!(interrupted, [0, 1, 130, 130]);
    let limits = [0.5, 1.0, 2.0].map(Some);
    let known = |run: &mut RunFacts<'_>| (run.target_cost_usd, run.has_unknown_cost) = (1.0, false);
    assert_eq!(limits.map(|limit| exit(&["p"], limit, known)), [1, 0, 0]);
    assert_eq!(limits.map(|limit| exit(&["p"], limit, |run| run.target_cost_usd = 1.0)), [1, 3, 3]);
}

const FIXED: Against =
    Against { adaptive: None, count: 1, can_play_again: true, is_same_suite: true };
const ADAPTIVE: Against = Against { adaptive: Some(10), ..FIXED };

/// Each case is its trials in the baseline and now. An empty baseline is a new case, and one that
/// starts with `1` is of version 1.
fn against_with(
    against: Against,
    settings: &RunSettings,
    cases: &[(&str, &str)],
    change: fn(&mut CaseFacts<'_>),
) -> (RunVerdict, Compared) {
    let sides = cases.iter().map(|(old, new)| (totals(old.trim_start_matches('1')), totals(new)));
    let sides: Vec<_> = sides.collect();
    let facts = sides.iter().zip(cases).map(|((old, new), (written, _))| {
        let broke: Option<&BTreeSet<_>> = (!written.starts_with('1')).then_some(&old.broke);
        let baseline =
            (old.tally != Tally::default()).then_some(BaselineCase { tally: old.tally, broke });
        let mut case = CaseFacts { baseline, ..CaseFacts::of(new) };
        change(&mut case);
        case
    });
    let facts: Vec<_> = facts.collect();
    let verdict = decide(&RunFacts { against: Some(against), ..RunFacts::of(&facts, settings) });
    let compared = verdict.compared.clone().unwrap();
    (verdict, compared)
}

fn against(against: Against, cases: &[(&str, &str)]) -> (RunVerdict, Compared) {
    against_with(against, &RunSettings::default(), cases, |_| {})
}

#[test]
fn a_baseline_excuses_only_what_it_shows() {
    for (case, expected, status) in [
        (("fff", "fff"), NoChange, Passed),
        (("ppf", "pff"), NoChange, Passed),
        (("ppA", "ppA"), NoChange, Passed),
        (("pAB", "ppB"), NoChange, Passed),
        (("1ppf", "ppf"), NoChange, Passed),
        (("ffffffff", "pppppppp"), Better, Passed),
        (("ppA", "ppB"), Worse, Failed),
        (("ppA", "pAB"), Worse, Failed),
        (("ppf", "ppAe"), Worse, Failed),
        (("ffffffffff", "pppppppppA"), Worse, Failed),
        (("1ppp", "ppA"), Worse, Failed),
        (("1ppf", "ppA"), Undecided, Incomplete),
        (("fff", "ff?"), NoChange, Incomplete),
        (("ppp", "ppe"), NoChange, Incomplete),
        (("", "pff"), NoChange, Failed),
        (("", "ppA"), NoChange, Failed),
        (("", "ppf"), NoChange, Passed),
        (("p", "f"), Undecided, Incomplete),
        (("ppppp", "fffff"), Worse, Failed),
        (("pppppppppp", "f|fffffffpp"), Worse, Failed),
        (("pppppppppp", "f|ffppppppp"), NoChange, Passed),
    ] {
        let (run, compared) = against(FIXED, &[("pp", "p"), case]);
        assert_eq!((compared.verdict, compared.status), (Some(expected), status), "{case:?}");
        assert_eq!((run.exit, run.cases[1].gate), (status.into(), status), "{case:?}");
        assert_eq!((run.cases[0].gate, compared.figures.is_some()), (Passed, true), "{case:?}");
        assert_eq!(run.count_in_gate(Failed), usize::from(status == Failed));
        assert_eq!(run.count(Passed) + run.count(Incomplete) + run.count(Failed), 2);
    }
    let own_rate = |case: &mut CaseFacts<'_>| case.min_pass_rate = Some(0.6);
    let exits = ["ppA", "pp?", "pAA"]
        .map(|now| against_with(FIXED, &RunSettings::default(), &[("ppp", now)], own_rate).0.exit);
    assert_eq!(exits, [Exit::Passed, Exit::Passed, Exit::AgentFailed]);
}

#[test]
fn an_even_slide_is_worse_though_no_case_is() {
    let (run, compared) = against(FIXED, &[("pppp", "pppf"); 12]);
    assert_eq!((run.exit, compared.verdict), (Exit::AgentFailed, Some(Worse)));
    assert_eq!((compared.changed.len(), run.count(Passed)), (0, 12));
}

#[test]
fn with_no_case_to_compare_only_the_suites_own_baseline_holds() {
    let foreign = Against { is_same_suite: false, ..FIXED };
    let statuses =
        |cases: &[(&str, &str)]| [FIXED, foreign].map(|how| against(how, cases).1.status);
    assert_eq!(statuses(&[("", "p")]), [Passed, Incomplete]);
    assert_eq!(statuses(&[("", "f")]), [Failed, Failed]);
    assert_eq!(statuses(&[("p", "e")]), [Incomplete, Incomplete]);
    assert_eq!(statuses(&[("p", "")]), [Incomplete, Incomplete]);
    assert_eq!(statuses(&[]), [Incomplete, Incomplete]);
}

#[test]
fn a_total_break_is_played_again_until_it_passes_or_is_proven() {
    let next = |how, case| {
        let compared = against(how, &[case, ("ppp", "pp")]).1;
        (compared.verdict, compared.further[0], compared.further[1])
    };
    let [ten, twenty] = [9, 19].map(|more| format!("f|{}", "f".repeat(more)));
    assert_eq!(next(FIXED, ("p", "f")), (Some(Undecided), 9, 0));
    assert_eq!(next(FIXED, ("p", &ten)), (Some(Undecided), 10, 0));
    assert_eq!(next(FIXED, ("p", &twenty)), (Some(Undecided), 0, 0));
    assert_eq!(next(FIXED, ("p", "f|ffffffffp")), (Some(NoChange), 0, 0));
    assert_eq!(next(FIXED, ("ppp", &ten)), (Some(Worse), 0, 0));
    assert_eq!(
        next(Against { can_play_again: false, ..FIXED }, ("p", "f")),
        (Some(Undecided), 0, 0)
    );
    assert_eq!(next(ADAPTIVE, ("p", "ff")), (None, 2, 2));
}

#[test]
fn the_more_cases_there_are_the_more_a_break_needs() {
    let verdict = |broken: usize, case, steady: usize| -> Option<Verdict> {
        let cases = [vec![case; broken], vec![("p", "p"); steady]].concat();
        against(FIXED, &cases).1.verdict
    };
    // The chances of these breaks are at most 0.000891 and 0.0350.
    let (thick, thin) = (("ppp", "f|fffffffff"), ("p", "f|fffffffff"));
    assert_eq!([10, 11].map(|steady| verdict(1, thick, steady)), [Some(Worse), Some(Undecided)]);
    assert_eq!([0, 1].map(|steady| verdict(2, thin, steady)), [Some(Worse), Some(Undecided)]);
    assert_eq!([4, 5].map(|steady| verdict(3, thin, steady)), [Some(Worse), Some(Undecided)]);
    // Fisher's p-value is 0.000357.
    let fallen = ("pppppppppp", "f|fffffffpp");
    assert_eq!([1, 2].map(|steady| verdict(1, fallen, steady)), [Some(Worse), Some(NoChange)]);
    let changed = against(FIXED, &[("p", "f"), thick]).1.changed;
    assert_eq!(
        Vec::from_iter(changed.iter().map(|c| (c.case, c.verdict))),
        [(1, Worse), (0, Undecided)]
    );
}

#[test]
fn stopping_early_weakens_no_rule() {
    let further = |settings: &RunSettings, case, change| {
        let (run, compared) =
            against_with(Against { count: 6, ..ADAPTIVE }, settings, &[case], change);
        assert_eq!(compared.has_stages_left, compared.further[0] > 0, "{case:?}");
        assert!(
            compared.further[0] == 0 || (run.exit != Exit::Passed && compared.verdict.is_none())
        );
        compared.further[0]
    };
    let (usual, steady) = (RunSettings::default(), ("pppp", "pp"));
    assert_eq!(further(&usual, steady, |_| {}), 0);
    assert_eq!(further(&usual, ("pfpf", "pf"), |_| {}), 0);
    assert_eq!(further(&usual, ("pppp", "p"), |_| {}), 1);
    assert_eq!(further(&usual, ("pppppppppp", "pf"), |_| {}), 8);
    assert_eq!(further(&usual, steady, |case| case.has_prohibition = true), 4);
    assert_eq!(further(&usual, ("pppp", "pA"), |case| case.has_prohibition = true), 0);
    assert_eq!(["pp", "pf", "pA"].map(|now| further(&usual, ("", now), |_| {})), [4, 8, 4]);
    assert_eq!(further(&usual, ("pfpf", "pA"), |case| case.min_pass_rate = Some(0.8)), 8);
    let sources = vec!["agent".parse().unwrap()];
    for strict in [
        RunSettings { min_pass_rate: Some(0.8), ..usual.clone() },
        RunSettings { fail_on_flaky: true, ..usual.clone() },
        RunSettings { flaky_sources: sources, ..usual.clone() },
    ] {
        assert_eq!(further(&strict, steady, |_| {}), 4);
    }
    let strict = RunSettings { min_pass_rate: Some(0.8), ..usual };
    let (run, _) = against_with(ADAPTIVE, &strict, &[("pfpf", "pf")], |_| {});
    assert_eq!((run.exit, run.cases[0].gate), (Exit::Incomplete, Incomplete));
}
