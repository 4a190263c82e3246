//! A run's variants for its page: the table, and the cases in which they differ most.

use std::io;

use runlines_core::text::excerpt;
use serde_json::{Value, json};

use crate::{CaseReport, Finding, Report};

const MOST_CASES: usize = 6;
const MOST_TURNS: usize = 4;
const MOST_CHARACTERS: usize = 500;

pub(super) fn view(report: &Report) -> io::Result<Value> {
    let Some(table) = &report.variants else { return Ok(Value::Null) };
    let all = Vec::from_iter(report.cases());
    let mut cases = Vec::from_iter(all.chunk_by(|a, b| a.case.written_id() == b.case.written_id()));
    cases.sort_by(|a, b| spread(b).total_cmp(&spread(a)));
    let differing = cases.iter().filter(|copies| spread(copies) > 0.0).count();
    let side_by_side = cases.iter().take(differing.clamp(1, MOST_CASES)).map(|copies| {
        let sides: Vec<_> = copies.iter().map(side).collect::<io::Result<_>>()?;
        Ok(json!({"id": copies[0].case.written_id(), "sides": sides}))
    });
    let mut view = table.view();
    (view["cases"], view["differing"]) =
        (side_by_side.collect::<io::Result<_>>()?, differing.into());
    Ok(view)
}

/// How far apart the variants' pass rates are in one case.
fn spread(copies: &[CaseReport<'_>]) -> f64 {
    let rates = || copies.iter().filter_map(|copy| copy.totals.tally.rate());
    (rates().fold(0.0, f64::max) - rates().fold(1.0, f64::min)).max(0.0)
}

/// The end of the variant's most telling conversation.
fn side(copy: &CaseReport<'_>) -> io::Result<Value> {
    let (trial, record) = copy.telling_trial()?.unzip();
    let record = record.unwrap_or_default();
    let earlier = record.exchanges.len().saturating_sub(MOST_TURNS);
    let turns = record.exchanges[earlier..].iter().map(|exchange| {
        let answer = exchange.answer.as_ref();
        json!({
            "user": excerpt(&exchange.user.text(), MOST_CHARACTERS),
            "tools": answer.map(|answer| excerpt(&answer.trace.tool_names().join(", "), 200)),
            "agent": answer.map(|answer| excerpt(&answer.message.text(), MOST_CHARACTERS)),
        })
    });
    let error = record.verdict.as_ref().and_then(|verdict| verdict.error.as_ref());
    let finding = Finding::all_in(&record).into_iter().next().map(|finding| finding.headline);
    Ok(json!({
        "variant": copy.case.variant,
        "label": copy.label().to_lowercase(),
        "tally": copy.totals.tally,
        "trial": trial.map(|trial| trial.id),
        "earlier": earlier,
        "turns": Vec::from_iter(turns),
        "fault": finding.or(error.map(ToString::to_string)).map(|text| excerpt(&text, 300)),
    }))
}
