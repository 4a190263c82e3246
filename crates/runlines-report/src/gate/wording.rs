//! The gate's result in each format.

use std::io::{self, Write};

use runlines_core::stats::Tally;
use runlines_core::stats::gate::Verdict;
use runlines_core::text::{counted, excerpt, printable};
use serde::Serialize;

use super::Gate;
use super::verdict::{Changed, Shift};
use crate::Exit;
use crate::console::style_of;
use crate::escape::{markdown_line, write_json, xml};
use crate::formats::{SCHEMA_VERSION, escaped};
use crate::words::{dollars, percent, some_of};

const SHOWN_CHANGES: usize = 30;

impl Gate {
    pub fn write_console(&self, out: &mut dyn Write) -> io::Result<()> {
        let style = style_of(match self.exit() {
            Exit::Passed => "PASS",
            Exit::AgentFailed => "FAIL",
            _ => "ERROR",
        });
        writeln!(out, "{style}{}{style:#}", printable(&self.title()))?;
        self.lines().iter().try_for_each(|line| writeln!(out, "  {}", printable(line)))
    }

    pub fn write_markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "## {}\n", markdown_line(&self.title()))?;
        self.lines().iter().try_for_each(|line| writeln!(out, "- {}", markdown_line(line)))
    }

    pub fn write_annotation(&self, out: &mut dyn Write) -> io::Result<()> {
        let level = if self.exit() == Exit::Passed { "notice" } else { "error" };
        let text = format!("[GATE] {}\n{}", self.title(), self.lines().join("\n"));
        writeln!(out, "::{level}::{}", escaped(&text))
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Document<'a> {
            schema_version: u32,
            exit_code: u8,
            #[serde(flatten)]
            gate: &'a Gate,
        }
        let exit_code = self.exit() as u8;
        write_json(out, &Document { schema_version: SCHEMA_VERSION, exit_code, gate: self })
    }

    pub fn write_junit(&self, out: &mut dyn Write) -> io::Result<()> {
        let [failures, errors] = self.junit_counts();
        let counts = format!(r#"tests="1" failures="{failures}" errors="{errors}""#);
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(out, r#"<testsuites name="runlines" {counts}>"#)?;
        writeln!(out, r#"  <testsuite name="compare" {counts} skipped="0">"#)?;
        self.write_junit_case(out)?;
        writeln!(out, "  </testsuite>\n</testsuites>")
    }

    /// The failures and the errors of its one test.
    fn junit_counts(&self) -> [usize; 2] {
        [Exit::AgentFailed, Exit::Incomplete].map(|exit| (self.exit() == exit).into())
    }

    pub(crate) fn write_junit_case(&self, out: &mut dyn Write) -> io::Result<()> {
        let (title, body) = (xml(&self.title()), xml(&self.lines().join("\n")));
        let result = match self.exit() {
            Exit::Passed => format!("<system-out>{title}\n{body}</system-out>"),
            Exit::AgentFailed => format!(r#"<failure message="{title}">{body}</failure>"#),
            _ => format!(r#"<error message="{title}">{body}</error>"#),
        };
        writeln!(out, r#"    <testcase name="no regression" classname="gate">"#)?;
        writeln!(out, "      {result}\n    </testcase>")
    }

    pub(crate) fn title(&self) -> String {
        let verdict = match (self.verdict, &self.adaptive) {
            (Some(Verdict::Worse), _) => "WORSE than",
            _ if !self.new_failures.is_empty() => "NEW CASES FAIL against",
            (Some(Verdict::Undecided), _) => "UNDECIDED against",
            (Some(Verdict::Better), _) => "BETTER than",
            (Some(Verdict::NoChange), _) => "NO CHANGE from",
            (None, Some(stages)) if !stages.finished => "NO VERDICT yet against",
            (None, _) => "NOTHING TO COMPARE with",
        };
        format!("{verdict} the baseline {}", self.baseline.run_id)
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        let mut lines = Vec::from_iter(self.rates());
        lines.extend(self.changed.iter().take(SHOWN_CHANGES).map(describe_change));
        if self.changed.len() > SHOWN_CHANGES {
            lines.push(format!("… and {} more that changed", self.changed.len() - SHOWN_CHANGES));
        }
        lines.extend(self.notes());
        lines
    }

    /// What is to be said beside the rates and the changed cases.
    pub(crate) fn notes(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.new_failures.is_empty() {
            let names = some_of(&self.new_failures, self.new_failures.len());
            lines.push(format!("New or reworded, and failing: {names}"));
        }
        lines.extend(self.reach());
        lines.extend(self.cost_usd.iter().filter_map(|cost| shift("Cost", cost, dollars)));
        let milliseconds = |ms| format!("{ms:.0} ms");
        lines.extend(self.latency_ms.iter().filter_map(|ms| shift("Latency", ms, milliseconds)));
        let sides = [
            ("the baseline", &self.baseline, &self.only_in_baseline),
            ("the new run", &self.candidate, &self.only_in_candidate),
        ];
        for (name, side, alone) in sides {
            let (errors, names) = (counted(side.errors, "trial"), some_of(alone, alone.len()));
            let notes = [
                (!alone.is_empty()).then(|| format!("Not compared, only in {name}: {names}")),
                (side.errors > 0).then(|| format!("No verdict for {errors} of {name}")),
                side.fake.then(|| format!("A mock or a fake model played in {name}")),
            ];
            lines.extend(notes.into_iter().flatten());
        }
        lines.extend(self.adaptive.iter().map(|stages| {
            format!(
                "Adaptive: {} of at most {} trials; rates count each case's first {}",
                stages.trials, stages.most_trials, stages.rated_repeats
            )
        }));
        lines
    }

    fn rates(&self) -> Option<String> {
        let [before, after] = [self.baseline.pass_rate?, self.candidate.pass_rate?].map(percent);
        let (difference, [low, high]) =
            (self.difference? * 100.0, self.interval?.map(|x| x * 100.0));
        Some(format!(
            "Pass rate {before} to {after} on {}: {difference:+.1} points (95% interval {low:+.1} to {high:+.1})",
            counted(self.compared_cases, "case")
        ))
    }

    fn advice(&self) -> &'static str {
        let open = || self.changed.iter().filter(|case| case.change.verdict == Verdict::Undecided);
        if open().any(|case| !case.broke.is_empty()) {
            "The baseline is too old to say which prohibitions it broke; record it again"
        } else if self.owes_trials {
            "Too few trials to tell a break from noise; `runlines resume` plays those cases again"
        } else if open().all(|case| case.change.tallies.candidate.trials() >= 10) {
            "The baseline has too few trials to tell a break from noise; record one with --runs 10"
        } else {
            "Too few trials to tell a break from noise; record the baseline with --runs 10, and use `runlines run --against`, which plays such cases again"
        }
    }

    /// What the comparison could and could not have shown.
    fn reach(&self) -> Option<String> {
        Some(match (self.verdict, self.detectable_drop) {
            (None, _) if self.adaptive.as_ref().is_some_and(|stages| !stages.finished) => {
                "Stages are left; `runlines resume` runs them".into()
            }
            (None, _) => {
                "No case has a verdict in both runs; cases are paired by id and wording".into()
            }
            (Some(Verdict::Undecided), _) => self.advice().into(),
            (Some(Verdict::NoChange), None) => {
                "Too few trials passed for any even drop to show; run more with --runs".into()
            }
            (Some(_), drop) => {
                format!("An even drop of {:.1} points or more would likely show", drop? * 100.0)
            }
        })
    }
}

fn describe_change(Changed { change, broke }: &Changed) -> String {
    let score = |tally: Tally| format!("{} of {}", tally.passes, tally.trials());
    let way = match change.verdict {
        Verdict::Worse => "Worse",
        Verdict::Undecided => "Undecided",
        Verdict::Better | Verdict::NoChange => "Better",
    };
    let (before, now) = (score(change.tallies.baseline), score(change.tallies.candidate));
    let line = format!("{way}: {} passed {before}, now {now}", excerpt(&change.case.0, 100));
    match &broke[..] {
        [] => line,
        broke => format!("{line}, and broke {}", some_of(broke, broke.len())),
    }
}

fn shift(name: &str, shift: &Shift, show: fn(f64) -> String) -> Option<String> {
    let change = match (shift.baseline, shift.candidate) {
        (0.0, 0.0) => return None,
        (0.0, _) => String::new(),
        (before, after) => format!(" ({:+.0}%)", (after / before - 1.0) * 100.0),
    };
    Some(format!(
        "{name} of a trial: {} to {}{change}",
        show(shift.baseline),
        show(shift.candidate)
    ))
}
