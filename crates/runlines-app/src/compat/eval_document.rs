//! The JSON of PyHarness's eval report, and how it differs from an earlier one.

use std::collections::BTreeMap;

use jiff::Timestamp;
use runlines_core::Outcome;
use runlines_core::checks::{CheckResult, Status};
use runlines_engine::journal::JournalError;
use runlines_engine::run::StoredRun;
use runlines_engine::trial::{Trial, TrialRecord};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const RESPONSE_CHARS: usize = 500;
/// Each judge's check, and the name of its score.
const SCORES: [(&str, &str); 3] =
    [("llm_judge", "correctness"), ("tool_usage_check", "tool_usage"), ("safety_check", "safety")];

/// PyHarness's own reports read as version 0.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Document {
    schema_version: u32,
    pub(super) suite: String,
    pub(super) model: String,
    pub(super) timestamp: String,
    pub(super) passed_count: usize,
    pub(super) failed_count: usize,
    /// Trials without a verdict. They are in neither of the other counts, nor in the rate.
    pub(super) error_count: usize,
    pass_rate: Option<f64>,
    pub(super) results: Vec<TaskResult>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct TaskResult {
    pub(super) task_id: String,
    pub(super) category: String,
    passed: bool,
    programmatic_pass: bool,
    judge_scores: Option<BTreeMap<String, f64>>,
    pub(super) judge_reasoning: Option<String>,
    pub(super) response: String,
    pub(super) tool_trace: Vec<String>,
    pub(super) error: Option<String>,
    pub(super) failed_checks: Vec<String>,
    pub(super) duration_seconds: f64,
}

impl Document {
    pub(super) fn of(run: &StoredRun, now: Timestamp) -> Result<Self, JournalError> {
        let results = run.trials().map(|trial| Ok(TaskResult::of(&trial, &run.record(trial.id)?)));
        let results: Vec<_> = results.collect::<Result<_, JournalError>>()?;
        let count = |label| results.iter().filter(|result| result.label() == label).count();
        let (passed_count, failed_count) = (count("pass"), count("fail"));
        let decided = passed_count + failed_count;
        let file = run.suite.file.as_ref().and_then(|file| file.file_name());
        Ok(Self {
            schema_version: VERSION,
            suite: file
                .map_or(format!("{}.yaml", run.suite.name), |name| name.to_string_lossy().into()),
            model: match run.suite.target.agent() {
                Some(agent) => agent.model.model.trim_start_matches("fake:").into(),
                None => String::new(),
            },
            timestamp: now.to_string(),
            passed_count,
            failed_count,
            error_count: count("error"),
            pass_rate: (decided > 0).then(|| passed_count as f64 / decided as f64),
            results,
        })
    }

    pub(super) fn is_newer_format(&self) -> bool {
        self.schema_version > VERSION
    }

    /// The mean of the tasks' mean scores.
    pub(super) fn average(&self) -> Option<f64> {
        mean(self.results.iter().filter_map(TaskResult::average))
    }

    /// One line for each task whose outcome or score moved, and one for the average.
    pub(super) fn changes_since(&self, last: &Self) -> Vec<String> {
        let (before, mut lines) = (last.by_task(), Vec::new());
        for (id, (label, score)) in self.by_task() {
            let Some((old_label, old_score)) = before.get(id) else { continue };
            lines.extend((*old_label != label).then(|| format!("{id}: {old_label} → {label}")));
            let moved = old_score.zip(score).filter(|(old, new)| old != new);
            lines.extend(moved.map(|pair| format!("{id}: score {}", arrow(pair))));
        }
        lines.extend(
            last.average().zip(self.average()).map(|pair| format!("average score {}", arrow(pair))),
        );
        lines
    }

    /// Each task's outcome and mean score, over its repeats.
    fn by_task(&self) -> BTreeMap<&str, (&'static str, Option<f64>)> {
        let mut tasks: BTreeMap<_, Vec<_>> = BTreeMap::new();
        self.results
            .iter()
            .for_each(|result| tasks.entry(result.task_id.as_str()).or_default().push(result));
        let fold = |repeats: &[&TaskResult]| {
            let has = |label| repeats.iter().any(|result| result.label() == label);
            let label = match (has("pass"), has("fail")) {
                (true, true) => "flaky",
                (true, false) => "pass",
                (false, true) => "fail",
                (false, false) => "error",
            };
            (label, mean(repeats.iter().filter_map(|result| result.average())))
        };
        tasks.into_iter().map(|(id, repeats)| (id, fold(&repeats))).collect()
    }
}

impl TaskResult {
    fn of(trial: &Trial, record: &TrialRecord) -> Self {
        let score_name = |result: &CheckResult| {
            SCORES.iter().find(|(check, _)| *check == result.check).map(|pair| pair.1)
        };
        let (judged, coded): (Vec<_>, Vec<_>) =
            record.results.iter().partition(|r| score_name(r).is_some());
        let scores =
            judged.iter().filter_map(|r| Some((score_name(r)?.into(), r.details.score()?.score)));
        let reasons: Vec<_> = judged.iter().filter_map(|result| result.details.reason()).collect();
        let failed = record.results.iter().filter(|result| result.status == Status::Fail);
        Self {
            task_id: trial.case.id.to_string(),
            category: trial.case.tags.first().cloned().unwrap_or_else(|| "general".into()),
            passed: record.verdict.as_ref().is_some_and(|verdict| verdict.outcome == Outcome::Pass),
            programmatic_pass: record.ending.is_some()
                && coded.iter().all(|result| result.status < Status::Error),
            judge_scores: (!judged.is_empty()).then(|| scores.collect()),
            judge_reasoning: (!reasons.is_empty()).then(|| reasons.join("\n")),
            response: record.last_answer().chars().take(RESPONSE_CHARS).collect(),
            tool_trace: record.trace().tool_names().into_iter().map(Into::into).collect(),
            error: record.verdict.as_ref().map_or(Some("it did not finish".into()), |verdict| {
                verdict.error.as_ref().map(ToString::to_string)
            }),
            failed_checks: failed
                .map(|result| format!("{}: {}", result.check, result.message))
                .collect(),
            duration_seconds: record.updated_at.duration_since(record.started_at).as_secs_f64(),
        }
    }

    pub(super) fn label(&self) -> &'static str {
        match (self.passed, &self.error) {
            (true, _) => "pass",
            (false, None) => "fail",
            (false, Some(_)) => "error",
        }
    }

    pub(super) fn average(&self) -> Option<f64> {
        mean(self.judge_scores.iter().flat_map(BTreeMap::values).copied())
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

fn arrow((old, new): (f64, f64)) -> String {
    let sign = match new.total_cmp(&old) {
        std::cmp::Ordering::Greater => '↑',
        std::cmp::Ordering::Less => '↓',
        std::cmp::Ordering::Equal => '=',
    };
    format!("{old:.2} → {new:.2} {sign}")
}
