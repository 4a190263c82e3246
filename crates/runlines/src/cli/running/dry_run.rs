//! What a run would do, without doing it.

use runlines_app::running::{CostRange, Estimate};
use runlines_core::suite::Spending;
use runlines_core::text::{counted, printable};
use runlines_report::escape::write_json;
use runlines_report::words::dollars;
use serde_json::json;

use crate::cli::shared::{Format, Output, write_to};

pub(super) fn show(estimate: &Estimate, output: &Output) -> std::io::Result<()> {
    let Estimate { suite, plan } = estimate;
    let (by_party, total, trials) =
        (estimate.calls_by_party(), estimate.calls(), estimate.trials());
    let cost = estimate.cost_range();
    write_to(output.output.as_deref(), |out| {
        if output.format() == Format::Json {
            let cases = suite.cases.iter().map(|case| {
                let in_suite_file = case.place.as_ref().filter(|place| place.file.is_none());
                let line = in_suite_file.map(|place| place.line);
                json!({"case": case.id, "tags": case.tags, "line": line, "most_calls": estimate.calls_of(case)})
            });
            let cases: Vec<_> = cases.collect();
            return write_json(
                out,
                &json!({"schema_version": 1, "suite": suite.name, "file": suite.file.as_ref().map(|file| file.to_string_lossy()), "cases": cases, "trials": trials, "most_calls": total, "most_calls_by_role": by_party, "cost": cost}),
            );
        }
        for case in &suite.cases {
            writeln!(
                out,
                "{}: at most {} a trial",
                printable(&case.id.0),
                counted(estimate.calls_of(case), "call")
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
        writeln!(out, "{}", describe_cost(&cost))
    })
}

fn describe_cost(CostRange { least_usd, most_usd, from_run, unpriced }: &CostRange) -> String {
    let unpriced = Vec::from_iter(unpriced.iter().map(|party| party.name())).join(", ");
    let range = match (dollars(*least_usd), dollars(*most_usd)) {
        _ if *most_usd == 0.0 && unpriced.is_empty() => return "It costs nothing.".into(),
        _ if *most_usd == 0.0 => {
            return format!("Its cost is unknown, since these roles have no price: {unpriced}.");
        }
        (least, most) if least == most => least,
        (least, most) => format!("{least} to {most}"),
    };
    let source = match from_run {
        Some(id) => format!("the usage of run {}", printable(id)),
        None => "the models' prices and calls of a usual size".into(),
    };
    let left_out = match unpriced.is_empty() {
        true => String::new(),
        false => format!(" That leaves out the roles with no price: {unpriced}."),
    };
    format!("Estimated cost: {range}, from {source}.{left_out}")
}
