//! The keys of the JSON report that AgentCI's users read.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use runlines_core::Outcome;
use runlines_core::checks::{CheckResult, Layer, Status};
use runlines_core::stats::FlipSource;
use runlines_core::suite::{Case, CaseId};
use runlines_core::verdict::CaseStatus;
use runlines_engine::event::Verdict;
use runlines_engine::journal::Progress;
use runlines_engine::trial::{TrialId, TrialRecord};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::formats::lazy::LazyList;
use crate::{CaseReport, Report};

/// Similarity costs the square of the answers compared, so it takes this many distinct ones.
const COMPARED_ANSWERS: usize = 10;

#[derive(Serialize)]
pub(crate) struct QueryResult {
    query: String,
    answer: String,
    hard_fail: bool,
    has_warnings: bool,
    pub(crate) correctness: LayerResult,
    pub(crate) path: LayerResult,
    pub(crate) cost: LayerResult,
    retrieval: LayerResult,
}

#[derive(Serialize)]
pub(crate) struct LayerResult {
    pub(crate) status: &'static str,
    messages: Vec<String>,
    pub(crate) details: Map<String, Value>,
}

/// AgentCI has one result for a query, so it is of a trial that agrees with the case's verdict:
/// one that broke a prohibition, else the last that agrees, else the last that finished.
pub(crate) fn shown_trial(
    report: &Report,
    case: &CaseReport<'_>,
) -> io::Result<(Option<TrialId>, TrialRecord)> {
    if case.verdict.broke_prohibition
        && let Some((trial, record)) = case.telling_trial()?
    {
        return Ok((Some(trial.id), record));
    }
    let wanted = match case.verdict.status {
        CaseStatus::Passed => Outcome::Pass,
        CaseStatus::Incomplete if case.totals.errors > 0 => Outcome::Error,
        CaseStatus::Incomplete | CaseStatus::Failed => Outcome::Fail,
    };
    let mut shown = None;
    for trial in case.trials().collect::<Vec<_>>().iter().rev() {
        let Progress::Finished(end) = report.run.progress(trial.id)? else { continue };
        if end.outcome == wanted {
            shown = Some(trial.id);
            break;
        }
        shown = shown.or(Some(trial.id));
    }
    Ok((shown, shown.map(|id| report.run.record(id)).transpose()?.unwrap_or_default()))
}

impl QueryResult {
    pub(crate) fn of(case: &Case, record: &TrialRecord) -> Self {
        let layer = |layer| {
            LayerResult::of(record.results.iter().filter(move |result| result.layer == layer))
        };
        let (mut correctness, mut cost, trace) =
            (layer(Layer::Correctness), layer(Layer::Cost), record.trace());
        let actual = json!({
            "cost_usd": trace.total_cost_usd,
            "total_tokens": trace.total_tokens,
            "llm_calls": trace.total_llm_calls,
            "latency_ms": trace.total_duration_ms,
        });
        cost.details.insert("actual".into(), actual);
        match &record.verdict {
            Some(Verdict { error: None, .. }) => {}
            broken => {
                correctness.status = "error";
                correctness
                    .messages
                    .extend(broken.iter().flat_map(|v| &v.error).map(ToString::to_string));
            }
        }
        Self {
            query: case.query().into(),
            answer: record.last_answer().into(),
            hard_fail: record
                .verdict
                .as_ref()
                .is_some_and(|verdict| verdict.outcome == Outcome::Fail),
            has_warnings: record.results.iter().any(|result| result.status.is_warning()),
            correctness,
            path: layer(Layer::Path),
            cost,
            retrieval: layer(Layer::Retrieval),
        }
    }
}

impl LayerResult {
    fn of<'a>(results: impl Iterator<Item = &'a CheckResult> + Clone) -> Self {
        let status = match results.clone().map(|result| result.status).max() {
            None | Some(Status::Skip) => "skip",
            Some(Status::Pass) => "pass",
            Some(Status::Warn | Status::Unobserved) => "warn",
            Some(Status::Error) => "error",
            Some(Status::Fail) => "fail",
        };
        let (mut messages, mut details) = (Vec::new(), Map::new());
        let mut repeats = HashMap::<&str, u32>::new();
        for result in results {
            messages.extend(Some(&result.message).filter(|message| !message.is_empty()).cloned());
            let repeat = *repeats.entry(&result.check).and_modify(|count| *count += 1).or_insert(1);
            let key = if repeat == 1 {
                result.check.clone()
            } else {
                format!("{}_{repeat}", result.check)
            };
            let own = json!(result.details);
            details.insert(key, own.clone());
            // AgentCI keeps these beside the checks, not under one.
            for measure in [
                "tool_recall",
                "tool_precision",
                "sequence_similarity",
                "loops_detected",
                "cost_multiplier",
            ] {
                details.extend(own.get(measure).map(|value| (measure.to_owned(), value.clone())));
            }
        }
        Self { status, messages, details }
    }
}

#[derive(Serialize)]
struct Stability<'a, Queries> {
    pass_rate: Option<f64>,
    standard_error: Option<f64>,
    interval: Option<[f64; 2]>,
    pass_hat_k: &'a [f64],
    pass_at_k: &'a [f64],
    /// Trials without a verdict, which are in no rate.
    errors: u64,
    runs: u32,
    verdict: &'static str,
    per_run_scores: Vec<Option<f64>>,
    flip_sources: BTreeMap<String, usize>,
    gated_by: &'a [FlipSource],
    flipped: usize,
    consistent_failures: usize,
    duplicate_queries: BTreeSet<String>,
    estimate_note: &'static str,
    queries: Queries,
}

pub(crate) fn stability(report: &Report) -> io::Result<impl Serialize> {
    let rates = report.stability.as_ref();
    let flipped = rates.map_or(0, |rates| rates.flaky);
    let mut seen = BTreeSet::new();
    let queries = report.cases().filter(|case| case.case.is_query()).map(|case| case.case.query());
    Ok(Stability {
        pass_rate: rates.map(|rates| rates.pass_rate),
        standard_error: rates.and_then(|rates| rates.standard_error),
        interval: rates.map(|rates| rates.interval),
        pass_hat_k: rates.map_or(&[], |rates| &rates.pass_hat_k),
        pass_at_k: rates.map_or(&[], |rates| &rates.pass_at_k),
        errors: report.totals.trials(|case| case.without_verdict()),
        runs: report.run.plan.most_repeats(),
        verdict: match rates {
            None => "UNKNOWN",
            Some(_) if flipped > 0 => "FLAKY",
            Some(_) => "STABLE",
        },
        per_run_scores: report.per_run_scores()?,
        flip_sources: flip_sources(report),
        gated_by: &report.run.suite.run.flaky_sources,
        flipped,
        consistent_failures: report
            .cases()
            .filter(|c| c.totals.tally.passes == 0 && c.totals.tally.fails > 0)
            .count(),
        duplicate_queries: queries
            .filter(|query| !seen.insert(query.clone()))
            .map(Into::into)
            .collect(),
        estimate_note: "pass@k and pass^k are unbiased estimates from the trials with a verdict",
        queries: LazyList(move || report.cases().map(move |case| QueryStability::of(report, case))),
    })
}

fn flip_sources(report: &Report) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for case in report.cases().filter(|case| case.totals.tally.is_flaky()) {
        let source = report.run.flips.get(&case.case.id).map(|flip| flip.source.to_string());
        *counts.entry(source.unwrap_or("unknown".into())).or_default() += 1;
    }
    counts
}

#[derive(Serialize)]
struct QueryStability<'a> {
    case: &'a CaseId,
    query: String,
    verdicts: Vec<bool>,
    runs: u32,
    expected_runs: u32,
    partial: bool,
    pass_rate: Option<f64>,
    pass_at_k_estimate: Option<f64>,
    pass_pow_k_estimate: Option<f64>,
    flipped: bool,
    flip_source: Option<FlipSource>,
    flip_reason: Option<String>,
    answer_similarity: f32,
    cost_usd: Vec<Option<f64>>,
    latency_ms: Vec<Option<f64>>,
}

impl<'a> QueryStability<'a> {
    fn of(report: &Report, case: CaseReport<'a>) -> io::Result<Self> {
        let (mut verdicts, mut cost_usd, mut latency_ms) = (Vec::new(), Vec::new(), Vec::new());
        let mut answers = BTreeSet::new();
        for trial in case.trials() {
            let record = report.run.record_without_calls(trial.id)?;
            let Some(Verdict { outcome, error: None, .. }) = record.verdict else { continue };
            let trace = record.trace();
            verdicts.push(outcome == Outcome::Pass);
            cost_usd.push(trace.total_cost_usd);
            latency_ms.push(trace.total_duration_ms);
            if answers.len() < COMPARED_ANSWERS {
                answers.insert(runlines_core::text::excerpt(
                    &record.last_answer().to_lowercase(),
                    2000,
                ));
            }
        }
        let (tally, rated) = (case.totals.tally, case.totals.rated);
        let flip = report.run.flips.get(&case.case.id);
        Ok(Self {
            case: &case.case.id,
            query: case.case.query().into(),
            verdicts,
            runs: tally.trials(),
            expected_runs: case.totals.trials(),
            partial: case.totals.without_verdict() > 0,
            pass_rate: rated.rate(),
            pass_at_k_estimate: rated.pass_at_k(rated.trials()),
            pass_pow_k_estimate: rated.pass_hat_k(rated.trials()),
            flipped: tally.is_flaky(),
            flip_source: flip.map(|flip| flip.source),
            flip_reason: flip.map(|flip| flip.reason.clone()),
            answer_similarity: lowest_similarity(&Vec::from_iter(answers)),
            cost_usd,
            latency_ms,
        })
    }
}

/// By words.
fn lowest_similarity(answers: &[String]) -> f32 {
    let pairs = answers
        .iter()
        .enumerate()
        .flat_map(|(place, a)| answers[..place].iter().map(move |b| (a, b)));
    let words = |text: &'_ str| text.split(' ').map(str::to_owned).collect::<Vec<_>>();
    let ratio = |(a, b): (&String, &String)| {
        let (a, b) = (words(a), words(b));
        let changes = similar::capture_diff_slices(similar::Algorithm::Myers, &a, &b);
        similar::get_diff_ratio(&changes, a.len(), b.len())
    };
    pairs.map(ratio).fold(1.0, f32::min)
}
