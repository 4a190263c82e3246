//! Published results of tau-bench (Sierra) and DevAI (Agent-as-a-Judge), from their own records.

use std::collections::BTreeMap;
use std::path::Path;

use runlines_core::Outcome;
use runlines_core::stats::gate::{self, Pair, Verdict};
use runlines_core::stats::{Agreement, Stability, Tally};
use serde_json::Value;

fn data(name: &str) -> String {
    let folder = std::env::var("RUNLINES_TEST_DATA").expect("RUNLINES_TEST_DATA is set");
    std::fs::read_to_string(Path::new(&folder).join(name)).expect("the data is there")
}

/// Each task's tally over the trials that `keep` picks.
fn tasks(results: &[Value], keep: impl Fn(u64) -> bool) -> Vec<Tally> {
    let mut tasks = BTreeMap::<_, Tally>::new();
    for result in results.iter().filter(|result| result["trial"].as_u64().is_some_and(&keep)) {
        let outcome = if result["reward"] == 1.0 { Outcome::Pass } else { Outcome::Fail };
        tasks.entry(result["task_id"].as_u64()).or_default().record(outcome);
    }
    tasks.into_values().collect()
}

#[test]
#[ignore = "needs RUNLINES_TEST_DATA"]
fn tau_bench_gives_its_published_figures_and_no_change_between_trials() {
    let results: Vec<Value> = serde_json::from_str(&data("tau-bench/gpt-4o-airline.json")).unwrap();
    let stability = Stability::of(&tasks(&results, |_| true)).unwrap();
    println!("{stability:.3?}");
    assert_eq!(format!("{:.3?}", stability.pass_hat_k), "[0.420, 0.273, 0.220, 0.200]");
    assert_eq!(format!("{:.3?}", stability.pass_at_k), "[0.420, 0.567, 0.660, 0.720]");
    assert_eq!(format!("{:.3}", stability.standard_error.unwrap()), "0.052");
    assert_eq!(stability.flaky, 26);

    // Every two sets of trials that share none, as bit masks.
    let sets = (1..16).flat_map(|a| (1..16).map(move |b| [a, b])).filter(|[a, b]| a & b == 0);
    for set in sets {
        let [before, after] = set.map(|mask| tasks(&results, |trial| mask >> trial & 1 == 1));
        let sides = before.into_iter().zip(after);
        let pairs: Vec<_> =
            sides.map(|(baseline, candidate)| Pair { baseline, candidate }).collect();
        let comparison = gate::compare(&pairs).unwrap();
        assert_eq!((comparison.verdict, comparison.cases), (Verdict::NoChange, 50), "{set:?}");
        assert_eq!(comparison.changed, []);
    }
}

#[test]
#[ignore = "needs RUNLINES_TEST_DATA"]
fn devai_gives_its_agreement_and_kappa() {
    let mut agents = BTreeMap::<String, Agreement>::new();
    for line in data("devai/judgments.jsonl").lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        let agreement = agents.entry(row["agent"].as_str().unwrap().into()).or_default();
        agreement.record(row["judge"] == true, row["human"] == true);
    }
    let figures = |agent: &str| {
        let found = agents[agent];
        let Agreement { true_positives, false_positives, false_negatives, true_negatives } = found;
        let counts = [true_positives, false_positives, false_negatives, true_negatives];
        format!("{:.4} {:.4} {counts:?}", found.rate().unwrap(), found.kappa().unwrap())
    };
    assert_eq!(figures("MetaGPT"), "0.9208 0.7751 [69, 17, 12, 268]");
    assert_eq!(figures("GPT-Pilot"), "0.8661 0.7301 [142, 28, 21, 175]");
}
