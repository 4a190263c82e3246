//! What a run would do, without doing it.

use std::collections::BTreeMap;

use runlines_core::suite::{Spending, Suite};
use runlines_core::text::{counted, printable};
use runlines_engine::event::Party;
use runlines_engine::run::Plan;
use runlines_engine::trial::most_calls;
use runlines_report::escape::write_json;
use serde_json::json;

use crate::cli::shared::{Format, Output, write_to};

/// The most calls of each role in the whole run.
pub(crate) fn calls_by_party(suite: &Suite, plan: &Plan) -> BTreeMap<Party, u64> {
    let mut calls = BTreeMap::<Party, u64>::new();
    for (place, case) in suite.cases.iter().enumerate() {
        for (party, most) in most_calls(suite, case).into_iter().filter(|(_, most)| *most > 0) {
            let sum = calls.entry(party).or_default();
            *sum = sum.saturating_add(most.saturating_mul(plan.repeats_of(place).into()));
        }
    }
    calls
}

pub(super) fn show(suite: &Suite, plan: &Plan, output: &Output) -> std::io::Result<()> {
    let by_party = calls_by_party(suite, plan);
    let total = by_party.values().fold(0_u64, |sum, calls| sum.saturating_add(*calls));
    let trials = plan.trial_count(&suite.cases);
    let of_case = |case| most_calls(suite, case).iter().map(|(_, most)| most).sum::<u64>();
    write_to(output.output.as_deref(), |out| {
        if output.format() == Format::Json {
            let cases = suite.cases.iter().map(|case| {
                let in_suite_file = case.place.as_ref().filter(|place| place.file.is_none());
                let line = in_suite_file.map(|place| place.line);
                json!({"case": case.id, "tags": case.tags, "line": line, "most_calls": of_case(case)})
            });
            let cases: Vec<_> = cases.collect();
            return write_json(
                out,
                &json!({"schema_version": 1, "suite": suite.name, "file": suite.file.as_ref().map(|file| file.to_string_lossy()), "cases": cases, "trials": trials, "most_calls": total, "most_calls_by_role": by_party}),
            );
        }
        for case in &suite.cases {
            writeln!(
                out,
                "{}: at most {} a trial",
                printable(&case.id.0),
                counted(of_case(case), "call")
            )?;
        }
        let roles: Vec<_> =
            by_party.iter().map(|(party, calls)| format!("{party} {calls}")).collect();
        let (cases, repeats) =
            (counted(suite.cases.len(), "case"), counted(suite.run.count, "repeat"));
        let size = match plan.shard() {
            Some(shard) => format!("Shard {shard} has {cases} and"),
            None => format!("{cases} × {repeats} ="),
        };
        writeln!(out, "\n{size} {}, {} at once", counted(trials, "trial"), suite.run.parallelism)?;
        writeln!(
            out,
            "At most {} ({}), before any retry.",
            counted(total, "call"),
            roles.join(", ")
        )?;
        if suite.target.facts().spending != Spending::ByCall {
            writeln!(
                out,
                "Each turn of the target counts as one, whatever calls it makes itself."
            )?;
        }
        Ok(())
    })
}
