use std::io::{self, Write};

use runlines_core::text::{counted, excerpt};

use crate::escape::markdown_line;
use crate::words::{cost, headline, near, some_of, tokens};
use crate::{CaseReport, Exit, Finding, Report, error_groups};

pub fn write_markdown(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write_within(report, usize::MAX, out)
}

/// With at most `most` cases in each section.
pub(super) fn write_within(report: &Report, most: usize, out: &mut dyn Write) -> io::Result<()> {
    let verdict = match report.exit() {
        Exit::Passed => "the gate passes",
        Exit::AgentFailed => "the agent failed",
        _ => "the run is incomplete",
    };
    writeln!(out, "# {}: {verdict}\n", markdown_line(&report.run.suite.name))?;
    report
        .caveats()
        .iter()
        .try_for_each(|caveat| writeln!(out, "> **Note:** {}\n", markdown_line(caveat)))?;
    let since =
        report.since_last.iter().map(|since| format!("Since the last run: {}", since.describe()));
    headline(report)
        .into_iter()
        .chain(crate::words::steadiness(report)?)
        .chain(crate::words::lengths(report))
        .chain(since)
        .try_for_each(|line| writeln!(out, "- {}", markdown_line(&line)))?;
    if let Some(gate) = &report.gate {
        writeln!(out)?;
        gate.write_markdown(out)?;
    }
    if let Some(variants) = &report.variants {
        writeln!(out)?;
        variants.write_markdown(out)?;
    }

    for (label, title) in [("FAIL", "Failures"), ("FLAKY", "Flaky cases"), ("WARN", "Warnings")] {
        for (place, case) in
            report.cases().filter(|case| case.label() == label).take(most).enumerate()
        {
            if place == 0 {
                writeln!(out, "\n## {title}")?;
            }
            write_case(&case, out)?;
        }
    }
    for (place, group) in error_groups(report)?.iter().take(most).enumerate() {
        let (error, cases) =
            (excerpt(&group.error.to_string(), 600), some_of(&group.cases, group.cases.len()));
        let line = format!("{error} ({} of {cases})", counted(group.trials, "trial"));
        writeln!(
            out,
            "{}- {}",
            if place == 0 { "\n## Errors\n\n" } else { "" },
            markdown_line(&line)
        )?;
    }
    crate::rules::write_markdown(&report.totals.rules, out)?;
    write_tables(report, most, out)
}

fn write_case(case: &CaseReport<'_>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\n### {}\n", markdown_line(&excerpt(&case.case.id.0, 200)))?;
    let Some((trial, record)) = case.telling_trial()? else { return Ok(()) };
    for finding in Finding::all_in(&record).iter().take(20) {
        writeln!(out, "- {}", markdown_line(&finding.headline))?;
        finding
            .evidence
            .iter()
            .try_for_each(|line| writeln!(out, "  - {}", markdown_line(line)))?;
    }
    writeln!(
        out,
        "\nThe last answer of trial {}: {}",
        trial.id,
        markdown_line(&excerpt(&record.last_answer(), 500))
    )?;
    let transcript = case.transcript_path(&trial);
    transcript.iter().try_for_each(|path| {
        writeln!(out, "\nTranscript: {}", markdown_line(&near(path).to_string_lossy()))
    })
}

fn write_tables(report: &Report, most: usize, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "\n## Cases\n\n| Case | Result | Pass | Fail | No verdict |\n|---|---|--:|--:|--:|"
    )?;
    for case in report.cases().take(most) {
        let (id, tally) = (markdown_line(&excerpt(&case.case.id.0, 200)), case.totals.tally);
        let (label, open) = (case.label(), case.totals.without_verdict());
        writeln!(out, "| {id} | {label} | {} | {} | {open} |", tally.passes, tally.fails)?;
    }
    if report.totals.cases.len() > most {
        writeln!(out, "\nEach section shows its first {most} cases. `runlines report` has all.")?;
    }
    for (place, (party, spend)) in report.totals.spend.iter().enumerate() {
        if place == 0 {
            writeln!(out, "\n## Spend\n\n| Role | Calls | Tokens | Cost |\n|---|--:|---|--:|")?;
        }
        writeln!(out, "| {party} | {} | {} | {} |", spend.calls, tokens(&spend), cost(&spend))?;
    }
    Ok(())
}
