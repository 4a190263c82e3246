//! Prometheus gauges under AgentCI's names. What was not observed has no sample.

use std::io::{self, Write};

use runlines_core::text::printable;
use runlines_core::verdict::CaseStatus;
use serde_json::Value;

use super::compat::agentci::{QueryResult, shown_trial};
use crate::Report;

const GAUGES: [&str; 8] = [
    "correctness_pass",
    "tool_recall",
    "tool_precision",
    "sequence_similarity",
    "cost_usd",
    "latency_ms",
    "total_tokens",
    "llm_calls",
];

pub fn write_prometheus(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    // The format wants the samples of each gauge together.
    let mut samples = GAUGES.map(|_| Vec::new());
    for case in report.cases() {
        let result = QueryResult::of(case.case, &shown_trial(report, &case)?.1);
        let query: String = case.case.query().chars().take(40).collect();
        let labels = format!("query=\"{}\",case=\"{}\"", label(&query), label(&case.case.id.0));
        for (gauge, lines) in GAUGES.iter().zip(&mut samples) {
            let value = match (*gauge, result.correctness.status) {
                ("correctness_pass", "error") => None,
                ("correctness_pass", status) => Some(f64::from(status != "fail")),
                _ => result
                    .path
                    .details
                    .get(*gauge)
                    .or(result.cost.details["actual"].get(gauge))
                    .and_then(Value::as_f64),
            };
            value
                .iter()
                .try_for_each(|value| writeln!(lines, "agentci_{gauge}{{{labels}}} {value}"))?;
        }
    }
    report.caveats().iter().try_for_each(|caveat| writeln!(out, "# {}", label(caveat)))?;
    for (gauge, lines) in GAUGES.iter().zip(samples).filter(|(_, lines)| !lines.is_empty()) {
        writeln!(out, "# TYPE agentci_{gauge} gauge")?;
        out.write_all(&lines)?;
    }
    writeln!(out, "# TYPE runlines_exit_code gauge\nrunlines_exit_code {}", report.exit() as u8)?;
    writeln!(out, "# TYPE runlines_case_passed gauge")?;
    for case in report.cases() {
        let passed = u8::from(case.verdict.status == CaseStatus::Passed);
        writeln!(out, "runlines_case_passed{{case=\"{}\"}} {passed}", label(&case.case.id.0))?;
    }
    writeln!(out, "# TYPE runlines_trials gauge")?;
    let totals = &report.totals;
    let counts = [
        totals.trials(|c| c.tally.passes),
        totals.trials(|c| c.tally.fails),
        totals.trials(|c| c.without_verdict()),
    ];
    let mut outcomes = ["pass", "fail", "error"].into_iter().zip(counts);
    outcomes.try_for_each(|(outcome, count)| {
        writeln!(out, "runlines_trials{{outcome=\"{outcome}\"}} {count}")
    })
}

fn label(text: &str) -> String {
    printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
}
