//! The lines for what happens while a command works.

use runlines_app::golden::Budget;
use runlines_app::improving::wording::{name, score};
use runlines_core::text::{excerpt, printable};
use runlines_lab::draft::{Candidate, Standing};
use runlines_lab::improve::{Candidate as EditCandidate, Role, Tried};
use runlines_report::console::DIM;
use runlines_report::escape::write_json_line;
use serde::Serialize;

use super::{print_data, print_note, warn, write_to};

pub(super) fn print_budgets(budgets: &[Budget]) {
    print_data(format_args!("{:<22} {:>10} {:>10}", "RULE", "MOST SEEN", "BUDGET"));
    for Budget { block, key, most_seen, limit } in budgets {
        let [seen, limit] = [most_seen, limit].map(|figure| figure.as_f64().unwrap_or_default());
        print_data(format_args!("{:<22} {seen:>10} {limit:>10}", format!("{block}.{key}")));
    }
}

pub(super) fn print_proposed_check(
    Candidate { case, check, values, fact, standing, .. }: &Candidate,
) {
    let (label, note) = match standing {
        Standing::Validated => ("validated", fact.as_str()),
        Standing::Unvalidated => ("unvalidated", "there is no golden answer to try it on"),
        Standing::Rejected(why) => ("rejected", why.as_str()),
    };
    let (check, note) = (check.key(), excerpt(note, 200));
    print_data(printable(&format!("{label:<11} {case}: {check} {values:?}\n{:11} {note}", "")));
}

pub(super) fn print_measured_edit(candidate: &EditCandidate) {
    let role =
        if candidate.measure.tester_findings.is_some() { Role::Tester } else { Role::Target };
    let tried = Tried::from(candidate);
    let addition = printable(&excerpt(&tried.addition, 70)).into_owned();
    print_note(format_args!("  {}: {}  {DIM}{addition}{DIM:#}", name(&tried), score(&tried, role)));
}

/// A line of `--json-stream`.
pub(crate) fn print_stream_line(event: &'static str, content: impl Serialize) {
    #[derive(Serialize)]
    struct Line<T> {
        event: &'static str,
        #[serde(flatten)]
        content: T,
    }
    write_to(None, |out| write_json_line(out, &Line { event, content })).unwrap_or_else(warn);
}
