//! What the charts show, summed over the trials with a verdict.

use std::collections::{BTreeMap, BTreeSet};

use runlines_core::checks::{CheckResult, Status};
use runlines_core::stats::Tally;
use runlines_core::text::excerpt;
use runlines_engine::event::{Entry, Event, Party};
use runlines_engine::trial::TrialRecord;
use serde::Serialize;
use serde_json::{Value, json};

const SHOWN_BARS: usize = 12;

#[derive(Clone, Default)]
pub(super) struct Measures {
    trials: Tally,
    /// Trials, by the worst that a check found in them.
    checks: BTreeMap<String, Grades>,
    /// How often each score from 1 to 5 was given.
    scores: BTreeMap<String, Scores>,
    /// The passing and failing trials that call each tool.
    tools: BTreeMap<String, Tally>,
    /// Of the target's replies, and of the other roles' calls.
    latencies_ms: BTreeMap<Party, Vec<f32>>,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Grades {
    pass: u64,
    warn: u64,
    fail: u64,
}

#[derive(Clone, Copy, Default)]
struct Scores {
    counts: [u64; 5],
    sum: f64,
}

impl Measures {
    pub(super) fn add(&mut self, history: &[Entry], record: &TrialRecord) {
        let Some(verdict) = &record.verdict else { return };
        self.trials.record(verdict.outcome);
        self.add_checks(record);
        for given in record.scores.iter().flatten() {
            self.add_score(given.dimension.clone(), given.score.into());
        }
        let calls = record.answers().flat_map(|answer| answer.trace.tool_names());
        for tool in BTreeSet::from_iter(calls) {
            self.tools.entry(excerpt(tool, 100)).or_default().record(verdict.outcome);
        }
        let replies = record.answers().filter_map(|answer| answer.trace.total_duration_ms);
        let calls = history.iter().filter_map(|entry| match &entry.event {
            Event::Called(call) if call.party != Party::Target && !call.replayed => {
                Some((call.party, call.latency_ms))
            }
            _ => None,
        });
        for (party, ms) in replies.map(|ms| (Party::Target, ms)).chain(calls) {
            self.latencies_ms.entry(party).or_default().push(ms as f32);
        }
    }

    fn add_checks(&mut self, record: &TrialRecord) {
        let mut worst = BTreeMap::new();
        for result in record.results.iter().filter(|result| result.status != Status::Skip) {
            let status = worst.entry(subject_of(result)).or_insert(result.status);
            *status = result.status.max(*status);
            if let Some(scored) = result.details.score() {
                self.add_score(subject_of(result), scored.score);
            }
        }
        for (subject, status) in worst {
            let grades = self.checks.entry(subject).or_default();
            *match status {
                Status::Pass => &mut grades.pass,
                Status::Fail => &mut grades.fail,
                _ => &mut grades.warn,
            } += 1;
        }
    }

    fn add_score(&mut self, subject: String, score: f64) {
        let scores = self.scores.entry(subject).or_default();
        scores.counts[(score.round() as usize).clamp(1, 5) - 1] += 1;
        scores.sum += score;
    }

    pub(super) fn view(&self) -> Value {
        let share = |some: u32, all: u32| f64::from(some) / f64::from(all.max(1));
        let checks = chart(&self.checks, |grades| {
            let trials = grades.pass + grades.warn + grades.fail;
            (grades.fail as f64 + grades.warn as f64 / 2.0 + trials as f64 * 1e-9, json!(grades))
        });
        let scores = chart(&self.scores, |Scores { counts, sum }| {
            let mean = sum / counts.iter().sum::<u64>() as f64;
            (-mean, json!({"counts": counts, "mean": mean}))
        });
        let tools = chart(&self.tools, |calls| {
            let passing = share(calls.passes, self.trials.passes);
            let failing = share(calls.fails, self.trials.fails);
            ((failing - passing).abs(), json!({"passing": passing, "failing": failing}))
        });
        let latencies = self.latencies_ms.iter().map(|(party, all)| {
            let mut all = all.clone();
            all.sort_unstable_by(f32::total_cmp);
            let rank = |share: f64| all[((all.len() as f64 * share).ceil() as usize).max(1) - 1];
            (party.name(), json!({"median": rank(0.5), "p95": rank(0.95)}))
        });
        let has_both = self.trials.is_flaky();
        json!({
            "checks": checks,
            "scores": scores,
            "tools": has_both.then_some(tools),
            "latencies": Value::from_iter(latencies),
        })
    }
}

/// The criterion or rule that a judge was asked about, else the check's name.
fn subject_of(result: &CheckResult) -> String {
    match result.details.question() {
        Some(text) if result.details.is_about_forbidden() => {
            format!("Must not: {}", excerpt(text, 200))
        }
        Some(text) => excerpt(text, 200),
        None => result.name().into(),
    }
}

/// The entries that weigh most. `bar` gives an entry's weight and figures.
fn chart<T>(entries: &BTreeMap<String, T>, bar: impl Fn(&T) -> (f64, Value)) -> Value {
    let mut bars: Vec<_> = entries.iter().map(|(name, entry)| (name, bar(entry))).collect();
    bars.sort_by(|(_, a), (_, b)| b.0.total_cmp(&a.0));
    let shown = bars.iter().take(SHOWN_BARS).map(|(name, (_, figures))| (name, figures));
    json!({"bars": Vec::from_iter(shown), "others": bars.len().saturating_sub(SHOWN_BARS)})
}
