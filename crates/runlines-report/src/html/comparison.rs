use std::collections::HashMap;
use std::io;

use runlines_core::Outcome;
use runlines_engine::run::{Baseline, StoredRun};
use serde_json::{Value, json};

use super::Survey;
use super::survey::{Row, change_by_gate};
use crate::Gate;

const SHOWN_CASES: usize = 200;
const MARKS_IN_A_ROW: usize = 10;

/// The gate's verdict on a baseline and a candidate, and the cases whose rates differ.
pub fn comparison(runs: [&StoredRun; 2], [baseline, candidate]: [&Survey; 2]) -> io::Result<Value> {
    let gate = Gate::of_run(&Baseline::of(runs[0])?, runs[1])?;
    let before: HashMap<_, _> = baseline.rows.iter().map(|row| (&row.case.id, row)).collect();
    let paired = candidate.rows.iter().filter_map(|new| {
        let old = *before.get(&new.case.id)?;
        Some((new.tally().rate()? - old.tally().rate()?, old, new))
    });
    let (mut differing, same): (Vec<_>, Vec<_>) =
        paired.partition(|(shift, ..)| shift.abs() > 1e-9);
    differing.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
    let left_out = differing.len().saturating_sub(SHOWN_CASES);
    differing.truncate(SHOWN_CASES);
    differing.sort_by(|a, b| a.0.total_cmp(&b.0));
    let rows = differing.iter().map(|(shift, old, new)| {
        let (was, is) = match *shift < 0.0 {
            true => (Outcome::Pass, Outcome::Fail),
            false => (Outcome::Fail, Outcome::Pass),
        };
        let first = |row: &Row, outcome| {
            row.trials.iter().find(|(_, mark)| mark.outcome() == outcome).map(|(id, _)| *id)
        };
        json!({
            "shift": shift,
            "sides": [old.view(0..MARKS_IN_A_ROW), new.view(0..MARKS_IN_A_ROW)],
            "pair": [first(old, was), first(new, is)],
        })
    });
    Ok(json!({
        "gate": change_by_gate(&json!(gate), gate.notes()),
        "rows": Vec::from_iter(rows),
        "left_out": left_out,
        "same": same.len(),
    }))
}
