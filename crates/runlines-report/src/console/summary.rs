use std::io::{self, Write};

use runlines_core::checks::Status;
use runlines_core::text::{counted, excerpt, printable};
use runlines_core::verdict::CaseStatus;
use runlines_engine::run::Origin;

use super::{BOLD, DIM, YELLOW, style_of};
use crate::words::{cost, headline, near, resume_command, some_of, tokens};
use crate::{CaseReport, Finding, Report, error_groups};

/// Above this many cases, those that passed are not listed.
const LISTED_PASSES: usize = 30;
const DETAILED_CASES: usize = 30;
const DETAILED_ERRORS: usize = 10;
const FINDINGS_PER_CASE: usize = 8;
const INDENT: &str = "       ";

pub fn write_summary(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write_cases(report, out)?;
    write_errors(report, out)?;
    crate::rules::write_console(&report.totals.rules, out)?;
    writeln!(out)?;
    for line in headline(report).into_iter().chain(crate::words::steadiness(report)?) {
        writeln!(out, "{BOLD}{line}{BOLD:#}")?;
    }
    crate::words::lengths(report).iter().try_for_each(|line| writeln!(out, "{line}"))?;
    if let Some(since) = &report.since_last {
        writeln!(out, "Since the last run: {}", printable(&since.describe()))?;
    }
    write_spend(report, out)?;
    for caveat in report.caveats() {
        writeln!(out, "{YELLOW}{}{YELLOW:#}", printable(&caveat))?;
    }
    report.gate.iter().try_for_each(|gate| gate.write_console(out))?;
    if let Some(variants) = &report.variants {
        writeln!(out)?;
        variants.write_console(out)?;
    }
    let dir = near(&report.run.dir).display();
    let has_flips = report.cases().any(|case| case.label() == "FLAKY");
    if has_flips
        && report.variants.is_none()
        && report.run.flips.is_empty()
        && report.run.header.origin == Origin::Live
    {
        writeln!(out, "To find why a case flips: runlines blame {dir}")?;
    }
    let is_open = |case: CaseReport<'_>| {
        case.totals.without_verdict() > 0
            || (case.totals.unchecked > 0 && case.verdict.gate == CaseStatus::Incomplete)
    };
    let is_open = report.cases().any(is_open) || report.has_stages_left();
    match report.run.header.origin {
        _ if !is_open || report.run.is_live => Ok(()),
        Origin::Import(_) => {
            writeln!(out, "To judge by your checks: runlines regrade {dir} --config FILE")
        }
        _ => writeln!(out, "To try the rest again: {}", resume_command(&report.run.dir)),
    }
}

fn write_cases(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let labelled = |label| report.cases().filter(move |case| case.label() == label);
    if report.totals.cases.len() <= LISTED_PASSES {
        labelled("PASS").try_for_each(|case| write_title(&case, out))?;
    }
    // The worst come last, where the eye is, and are the last to be left out.
    let mut wrong = ["FAIL", "FLAKY", "WARN"].into_iter().flat_map(labelled);
    let mut shown: Vec<_> = wrong.by_ref().take(DETAILED_CASES).collect();
    shown.sort_by_key(|case| (case.label() == "FAIL", case.label() == "FLAKY"));
    for case in shown {
        write_title(&case, out)?;
        write_findings(&case, out)?;
    }
    match wrong.count() {
        0 => Ok(()),
        more => writeln!(
            out,
            "… and {more} more; `runlines report {}` has all",
            near(&report.run.dir).display()
        ),
    }
}

fn write_title(case: &CaseReport<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (label, style) = (case.label(), style_of(case.label()));
    write!(out, "{style}{label:<6}{style:#} {}", printable(&excerpt(&case.case.id.0, 100)))?;
    match case.score() {
        score if score.is_empty() => writeln!(out),
        score => writeln!(out, "  {DIM}{score}{DIM:#}"),
    }
}

fn write_findings(case: &CaseReport<'_>, out: &mut dyn Write) -> io::Result<()> {
    let Some((trial, record)) = case.telling_trial()? else { return Ok(()) };
    let findings = Finding::all_in(&record);
    for finding in findings.iter().take(FINDINGS_PER_CASE) {
        let mark = if finding.status == Status::Fail { "✗" } else { "!" };
        writeln!(out, "{INDENT}{mark} {}", printable(&finding.headline))?;
        finding
            .evidence
            .iter()
            .try_for_each(|line| writeln!(out, "{INDENT}  {}", printable(line)))?;
    }
    if findings.len() > FINDINGS_PER_CASE {
        writeln!(out, "{INDENT}… and {} more", findings.len() - FINDINGS_PER_CASE)?;
    }
    let mut note =
        |name: &str, text: &str| writeln!(out, "{INDENT}{DIM}{name}:{DIM:#} {}", printable(text));
    match (case.transcript_path(&trial), record.ending) {
        (Some(path), Some(ending)) => {
            note(
                "ended",
                &format!("{ending}, after {}", counted(record.message_count(), "message")),
            )?;
            note("transcript", &near(&path).to_string_lossy())
        }
        _ => {
            note("query", &excerpt(&case.case.query(), 200))?;
            note("answer", &excerpt(&record.last_answer(), 300))
        }
    }
}

fn write_errors(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let groups = error_groups(report)?;
    for group in groups.iter().take(DETAILED_ERRORS) {
        let (cases, trials) =
            (some_of(&group.cases, group.cases.len()), counted(group.trials, "trial"));
        writeln!(
            out,
            "{YELLOW}ERROR{YELLOW:#}  {}  {DIM}{trials}{DIM:#}",
            printable(&excerpt(&cases, 400))
        )?;
        for line in printable(&group.error.to_string()).lines().take(24) {
            writeln!(out, "{INDENT}{}", &line[..line.floor_char_boundary(1000)])?;
        }
    }
    match groups.len().saturating_sub(DETAILED_ERRORS) {
        0 => Ok(()),
        more => writeln!(out, "… and {}", counted(more, "other error")),
    }
}

fn write_spend(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let spend = &report.totals.spend;
    let mut rows: Vec<_> = spend.iter().map(|(party, spend)| (party.name(), spend)).collect();
    rows.extend((rows.len() > 1).then(|| ("total", spend.total())));
    let width = tokens(&spend.total()).len();
    for (name, spend) in rows {
        let (calls, tokens, cost) = (spend.calls, tokens(&spend), cost(&spend));
        let noun = if calls == 1 { "call " } else { "calls" };
        writeln!(
            out,
            "{DIM}  {name:<8} {calls:>6} {noun}   tokens {tokens:<width$}   cost {cost}{DIM:#}"
        )?;
    }
    Ok(())
}
