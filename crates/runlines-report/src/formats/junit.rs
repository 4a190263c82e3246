//! JUnit XML: one test for each case, whatever its repeats.

use std::io::{self, Write};

use runlines_core::verdict::CaseStatus;

use crate::escape::xml;
use crate::{CaseReport, Finding, Report};

pub fn write_junit(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (verdict, name) = (&report.verdict, xml(&report.run.suite.name));
    let of_run = verdict.compared.iter().map(|compared| compared.status);
    let of_run: Vec<_> = of_run.chain(verdict.cost_limit.map(|limit| limit.status)).collect();
    let [failures, errors] = [CaseStatus::Failed, CaseStatus::Incomplete].map(|status| {
        verdict.count_in_gate(status) + of_run.iter().filter(|own| **own == status).count()
    });
    let skipped = report.run.suite.skipped.len();
    let tests = verdict.cases.len() + skipped + of_run.len();
    let counts = format!(r#"tests="{tests}" failures="{failures}" errors="{errors}""#);
    let began = report.run.header.created_at;
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<testsuites name="runlines" {counts}>"#)?;
    writeln!(
        out,
        r#"  <testsuite name="{name}" {counts} skipped="{skipped}" timestamp="{began:.0}">"#
    )?;
    for case in report.cases() {
        write_case(&case, &name, out)?;
    }
    for query in &report.run.suite.skipped {
        writeln!(out, r#"    <testcase name="{}" classname="{name}">"#, xml(query))?;
        writeln!(out, "      <skipped message=\"the query is a placeholder\"/>\n    </testcase>")?;
    }
    report.gate.iter().try_for_each(|gate| gate.write_junit_case(out))?;
    if verdict.cost_limit.is_some() {
        let result = match report.cost_objection() {
            Some((CaseStatus::Failed, why)) => format!(r#"<failure message="{}"/>"#, xml(&why)),
            Some((_, why)) => format!(r#"<error message="{}"/>"#, xml(&why)),
            None => String::new(),
        };
        writeln!(out, r#"    <testcase name="cost limit" classname="gate">{result}</testcase>"#)?;
    }
    let caveats = report.caveats();
    if !caveats.is_empty() {
        writeln!(out, "    <system-out>{}</system-out>", xml(&caveats.join("\n")))?;
    }
    writeln!(out, "  </testsuite>\n</testsuites>")
}

fn write_case(case: &CaseReport<'_>, suite: &str, out: &mut dyn Write) -> io::Result<()> {
    let record = case.telling_trial()?.map(|(_, record)| record).unwrap_or_default();
    let seconds = record.updated_at.duration_since(record.started_at).as_secs_f64();
    write!(
        out,
        r#"    <testcase name="{}" classname="{suite}" time="{seconds:.3}""#,
        xml(&case.case.id.0)
    )?;
    if let Some((file, line)) = case.location() {
        write!(
            out,
            r#" file="{}" line="{line}""#,
            xml(&crate::words::near(&file).to_string_lossy())
        )?;
    }
    if case.label() == "PASS" {
        return writeln!(out, "/>");
    }
    let error = record.verdict.iter().flat_map(|verdict| &verdict.error).map(ToString::to_string);
    let findings = Finding::all_in(&record);
    let lines: Vec<_> =
        error.chain(findings.iter().flat_map(Finding::lines).map(Into::into)).collect();
    let message = xml(lines.first().map_or("the case has not finished", String::as_str));
    let talk = record.messages().map(|(party, message, _)| format!("{party}: {}", message.text()));
    let score = Some(case.score()).filter(|score| !score.is_empty());
    let body = xml(&score.into_iter().chain(lines).chain(talk).collect::<Vec<_>>().join("\n"));
    match case.verdict.gate {
        CaseStatus::Failed => {
            writeln!(out, ">\n      <failure message=\"{message}\">{body}</failure>")?
        }
        CaseStatus::Incomplete => {
            writeln!(out, ">\n      <error message=\"{message}\">{body}</error>")?
        }
        CaseStatus::Passed => {
            writeln!(out, ">\n      <system-out>{}: {body}</system-out>", case.label())?
        }
    }
    writeln!(out, "    </testcase>")
}
