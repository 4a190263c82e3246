//! `--format json`: a superset of AgentCI's document.

use std::io::{self, Write};

use runlines_analysis::labels::Correction;
use runlines_core::checks::CheckResult;
use runlines_core::suite::CaseId;
use runlines_core::verdict::{CaseStatus, CaseTotals};
use runlines_core::{ErrorSource, Outcome, Spend};
use runlines_engine::Stop;
use runlines_engine::event::{Ending, PartySpend, Satisfaction, Score};
use runlines_engine::trial::{Trial, TrialId, TrialRecord};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::compat::agentci::{self, QueryResult};
use super::lazy::LazyList;
use crate::escape::write_json;
use crate::{CaseReport, Report, SinceLast};

pub(crate) const SCHEMA_VERSION: u32 = 1;

#[derive(Serialize)]
struct Document<'a, Results, Stability> {
    schema_version: u32,
    run_dir: std::borrow::Cow<'a, str>,
    run_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    run_name: Option<&'a str>,
    suite: &'a str,
    exit_code: u8,
    #[serde(flatten)]
    gate: Option<&'a crate::Gate>,
    #[serde(flatten)]
    variants: Option<&'a crate::VariantTable>,
    /// Why the run stopped early.
    stopped: Option<String>,
    fake_roles: Vec<&'static str>,
    caveats: Vec<String>,
    /// The queries that are still placeholders.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    skipped: &'a [String],
    summary: Value,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    rules: &'a [runlines_engine::run::RuleTotals],
    spend: Map<String, Value>,
    since_last: Option<&'a SinceLast>,
    corrected_pass_rate: Option<&'a Correction>,
    results: Results,
    stability: Stability,
}

#[derive(Serialize)]
struct CaseResult<'a, Trials> {
    case: &'a CaseId,
    #[serde(skip_serializing_if = "Option::is_none")]
    variant: Option<&'a str>,
    status: CaseStatus,
    flaky: bool,
    tags: &'a [String],
    /// The trial that the keys of `shown` are from.
    shown_trial: Option<TrialId>,
    #[serde(flatten)]
    shown: QueryResult,
    trials: Trials,
}

#[derive(Serialize)]
pub(super) struct TrialResult {
    id: TrialId,
    outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_source: Option<ErrorSource>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unfinished: bool,
    ending: Option<Ending>,
    replies: usize,
    checks: Vec<CheckResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    satisfaction: Option<Satisfaction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dimensions: Option<Vec<Score>>,
}

pub fn write_json_report(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write_json(out, &document(report)?)
}

pub(super) fn document(report: &Report) -> io::Result<impl Serialize> {
    let run = &report.run;
    Ok(Document {
        schema_version: SCHEMA_VERSION,
        run_dir: run.dir.to_string_lossy(),
        run_id: &run.header.id,
        run_name: run.header.name.as_deref(),
        suite: &run.suite.name,
        exit_code: report.exit() as u8,
        gate: report.gate.as_ref(),
        variants: report.variants.as_ref(),
        stopped: run.stop.as_ref().map(ToString::to_string),
        fake_roles: report.fake_roles(),
        caveats: report.caveats(),
        skipped: &run.suite.skipped,
        summary: summary(report),
        rules: &report.totals.rules,
        spend: spend(&report.totals.spend),
        since_last: report.since_last.as_ref(),
        corrected_pass_rate: report.correction.as_ref(),
        results: LazyList(|| report.cases().map(|case| case_result(report, case))),
        stability: agentci::stability(report)?,
    })
}

fn summary(report: &Report) -> Value {
    let totals = &report.totals;
    let cases =
        |counts: fn(&CaseTotals) -> bool| totals.cases.iter().filter(|case| counts(case)).count();
    let mut summary = json!({
        "total": totals.cases.len(),
        "passed": report.verdict.count(CaseStatus::Passed),
        "failed": report.verdict.count(CaseStatus::Failed),
        "errors": report.verdict.count(CaseStatus::Incomplete),
        "warnings": cases(|case| case.warned),
        "flaky": cases(|case| case.tally.is_flaky()),
        "trials": {
            "total": totals.trials(CaseTotals::trials),
            "pass": totals.trials(|case| case.tally.passes),
            "fail": totals.trials(|case| case.tally.fails),
            "error": totals.trials(CaseTotals::without_verdict),
        },
    });
    if let Some((fewest, mean, most)) = totals.lengths.replies() {
        summary["conversations"] = json!({
            "total": totals.lengths.count(),
            "replies": {"min": fewest, "mean": mean, "max": most},
            "endings": totals.lengths.by_ending,
        });
    }
    summary
}

/// What is not known is `null`.
fn spend(by_party: &PartySpend) -> Map<String, Value> {
    let entry = |(name, spend): (&str, Spend)| {
        let known = |tokens: u64| spend.tokens().map(|_| tokens);
        let (input, output) = (known(spend.input_tokens), known(spend.output_tokens));
        let entry = json!({"calls": spend.calls, "input_tokens": input, "output_tokens": output, "cost_usd": spend.cost_usd()});
        (name.to_owned(), entry)
    };
    let parties = by_party.iter().map(|(party, spend)| (party.name(), spend));
    parties.chain([("total", by_party.total())]).map(entry).collect()
}

fn case_result<'a>(report: &'a Report, case: CaseReport<'a>) -> io::Result<impl Serialize> {
    let (shown_trial, record) = agentci::shown_trial(report, &case)?;
    Ok(CaseResult {
        case: &case.case.id,
        variant: case.case.variant.as_deref(),
        status: case.verdict.status,
        flaky: case.totals.tally.is_flaky(),
        tags: &case.case.tags,
        shown_trial,
        shown: QueryResult::of(case.case, &record),
        trials: LazyList(move || case.trials().map(move |trial| trial_result(report, &trial))),
    })
}

fn trial_result(report: &Report, trial: &Trial) -> io::Result<TrialResult> {
    Ok(result_of(trial, report.run.record_without_calls(trial.id)?, report.run.stop.as_ref()))
}

pub(super) fn result_of(trial: &Trial, record: TrialRecord, stop: Option<&Stop>) -> TrialResult {
    let (outcome, error_source, error) = match (&record.verdict, stop) {
        (Some(verdict), _) => {
            let (source, message) =
                verdict.error.clone().map(|error| (error.from, error.message)).unzip();
            (verdict.outcome, source, message)
        }
        (None, stop) => {
            let source = match stop {
                Some(Stop::Budget(_)) => Some(ErrorSource::Budget),
                Some(Stop::Refused { party, .. }) => Some((*party).into()),
                _ => None,
            };
            (Outcome::Error, source, Some("the trial has not finished".into()))
        }
    };
    let (unfinished, ending, replies) =
        (record.verdict.is_none(), record.ending, record.answers().count());
    TrialResult {
        id: trial.id,
        outcome,
        error_source,
        error,
        unfinished,
        ending,
        replies,
        checks: record.results,
        satisfaction: record.satisfaction,
        dimensions: record.scores,
    }
}
