//! Figures as people read them.

use std::fmt::Display;
use std::path::Path;

use runlines_analysis::labels::Correction;
use runlines_core::Spend;
use runlines_core::text::{counted, excerpt, printable};
use runlines_core::verdict::CaseStatus;

use crate::Report;

pub fn dollars(amount: f64) -> String {
    match amount {
        0.0 => "$0".into(),
        ..0.0001 => "under $0.0001".into(),
        ..1.0 => format!("${amount:.4}"),
        _ => format!("${amount:.2}"),
    }
}

/// An unknown cost is never shown as nothing.
pub fn cost(spend: &Spend) -> String {
    match spend.cost_usd() {
        Some(amount) => dollars(amount),
        None if spend.known_cost_usd == 0.0 => "unknown".into(),
        None => format!("{} + unknown", dollars(spend.known_cost_usd)),
    }
}

pub fn tokens(spend: &Spend) -> String {
    let counts = format!("{} in, {} out", spend.input_tokens, spend.output_tokens);
    match spend.uncounted_calls {
        0 => counts,
        uncounted if uncounted == spend.calls => "unknown".into(),
        _ => format!("{counts} + unknown"),
    }
}

pub(crate) fn duration(ms: f64) -> String {
    match ms {
        ..1.0 => "<1 ms".into(),
        ..999.5 => format!("{ms:.0} ms"),
        ..120_000.0 => format!("{:.1} s", ms / 1000.0),
        _ => format!("{:.0} min", ms / 60_000.0),
    }
}

/// Only all is 100%, and only none is 0%.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        near if near > 0.0 && near < 0.5 => "<1%".into(),
        near if (99.5..100.0 - 1e-9).contains(&near) => ">99%".into(),
        other => format!("{other:.0}%"),
    }
}

/// The first few of `total` names.
pub fn some_of(names: &[impl Display], total: usize) -> String {
    let shown: Vec<_> = names.iter().take(5).map(ToString::to_string).collect();
    match total - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Relative to the working folder, if it lies below it.
pub fn near(path: &Path) -> &Path {
    std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path)
}

/// As it can be pasted into a shell.
pub fn resume_command(run_dir: &Path) -> String {
    format!("runlines resume {}", shell_word(&near(run_dir).to_string_lossy()))
}

pub(crate) fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "/._-:=".contains(c);
    match !text.is_empty() && text.chars().all(is_plain) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// The counts of cases and of trials, then the rates if they add anything.
pub fn headline(report: &Report) -> Vec<String> {
    let totals = &report.totals;
    let listed = |counts: &[(u64, &str)]| {
        let shown =
            counts.iter().enumerate().filter(|(place, (count, _))| *place == 0 || *count > 0);
        shown.map(|(_, (count, name))| format!("{count} {name}")).collect::<Vec<_>>().join(", ")
    };
    let cases = |label| report.cases().filter(|case| case.label() == label).count() as u64;
    let flaky_passes = report
        .cases()
        .filter(|c| c.verdict.status == CaseStatus::Passed && c.totals.tally.is_flaky());
    let flaky_passes = flaky_passes.count() as u64;
    let of_cases = listed(&[
        (cases("PASS") + cases("WARN"), "passed"),
        (flaky_passes, "flaky"),
        (report.verdict.count(CaseStatus::Failed) as u64, "failed"),
        (report.verdict.count(CaseStatus::Incomplete) as u64, "incomplete"),
    ]);
    let warned = totals.cases.iter().filter(|case| case.warned).count();
    let warned = if warned > 0 { format!(" ({warned} with warnings)") } else { String::new() };
    let mut lines = vec![format!("{}: {of_cases}{warned}", counted(totals.cases.len(), "case"))];
    let trials = totals.trials(|case| case.trials());
    if trials != totals.cases.len() as u64 || report.verdict.count(CaseStatus::Incomplete) > 0 {
        let of_trials = listed(&[
            (totals.trials(|case| case.tally.passes), "pass"),
            (totals.trials(|case| case.tally.fails), "fail"),
            (totals.trials(|case| case.errors), "error"),
            (totals.trials(|case| case.unfinished + case.not_started), "unfinished"),
        ]);
        lines.push(format!("{}: {of_trials}", counted(trials, "trial")));
    }
    // One rate over all variants would describe none of them.
    let has_rate = report.run.plan.most_repeats() > 1 && report.variants.is_none();
    lines.extend(rates(report).filter(|_| has_rate));
    lines.extend(report.correction.as_ref().map(corrected_rate));
    lines
}

/// How long the simulated users' conversations were, and why they ended.
pub(crate) fn lengths(report: &Report) -> Option<String> {
    let lengths = &report.totals.lengths;
    let replies = match lengths.replies()? {
        (1, _, 1) => "1 reply".into(),
        (fewest, _, most) if fewest == most => format!("{most} replies"),
        (fewest, mean, most) => format!("{fewest} to {most} replies, {mean:.1} on average"),
    };
    let endings = lengths.by_ending.iter().map(|(ending, count)| format!("{ending} ({count})"));
    Some(format!(
        "Conversations had {replies}. They ended because {}.",
        Vec::from_iter(endings).join(", or ")
    ))
}

/// STABLE or FLAKY, with the score of each repeat. `None` unless some case has two verdicts.
pub(crate) fn steadiness(report: &Report) -> std::io::Result<Option<String>> {
    const SHOWN_SCORES: usize = 10;
    let is_repeated = report.totals.cases.iter().any(|case| case.tally.trials() > 1);
    let Some(stability) =
        report.stability.as_ref().filter(|_| is_repeated && report.variants.is_none())
    else {
        return Ok(None);
    };
    let scores = report.per_run_scores()?;
    let shown = scores.iter().take(SHOWN_SCORES).map(|score| score.map_or("none".into(), percent));
    let shown: Vec<_> = shown.chain((scores.len() > SHOWN_SCORES).then(|| "…".into())).collect();
    let (verdict, flipped) = match stability.flaky {
        0 => ("STABLE", "no case".into()),
        flaky => ("FLAKY", counted(flaky, "case")),
    };
    let (runs, shown) = (counted(scores.len(), "run"), shown.join(", "));
    Ok(Some(format!("{verdict} over {runs} ({shown}): {flipped} flipped")))
}

pub fn corrected_rate(correction: &Correction) -> String {
    let Correction { rate, interval, refused, labels, unused_labels, .. } = correction;
    let line = match rate.zip(interval.map(|ends| ends.map(percent))) {
        Some((rate, [low, high])) => {
            let (rate, labels) = (percent(rate), counted(*labels, "label"));
            format!("Corrected pass rate {rate} (95% interval {low} to {high}), from {labels}")
        }
        None => {
            let why = excerpt(refused.as_deref().unwrap_or_default(), 400);
            format!("No corrected pass rate: {}", printable(&why))
        }
    };
    match unused_labels.len() {
        0 => line,
        unused => format!("{line}; {} unused", counted(unused, "label")),
    }
}

fn rates(report: &Report) -> Option<String> {
    let stability = report.stability.as_ref()?;
    let [low, high] = stability.interval.map(percent);
    let mut line =
        format!("Pass rate {} (95% interval {low} to {high})", percent(stability.pass_rate));
    if let ([_, .., all], [_, .., any]) = (&stability.pass_hat_k[..], &stability.pass_at_k[..]) {
        let k = stability.pass_hat_k.len();
        line += &format!(", pass^{k} {}, pass@{k} {}", percent(*all), percent(*any));
    }
    match report.totals.trials(|case| case.without_verdict()) {
        0 => Some(line),
        left_out => {
            Some(format!("{line}; {} without a verdict left out", counted(left_out, "trial")))
        }
    }
}
