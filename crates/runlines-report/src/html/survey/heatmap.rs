use std::collections::BTreeMap;

use runlines_core::stats::Tally;
use runlines_engine::trial::TrialId;
use serde_json::{Value, json};

use super::Row;

const SHOWN_PERSONAS: usize = 10;
const SHOWN_SCENARIOS: usize = 25;

/// The pass rate of each persona in each scenario, lowest first. `Null` for fewer than two
/// personas. `rows` come worst first, so a cell links to its worst trial.
pub(super) fn heatmap(rows: &[Row]) -> Value {
    let mut cells = BTreeMap::<(&str, &str), (Tally, Option<TrialId>)>::new();
    let (mut personas, mut scenarios) = (BTreeMap::new(), BTreeMap::new());
    for row in rows {
        let Some(brief) = row.case.brief.as_ref().filter(|b| !b.persona.id.is_empty()) else {
            continue;
        };
        let (persona, scenario) = (brief.persona.id.as_str(), brief.scenario_id.as_str());
        let telling = row.telling().map(|place| row.trials[place].0);
        let (cell, _) = cells.entry((persona, scenario)).or_insert((Tally::default(), telling));
        for tally in
            [cell, personas.entry(persona).or_default(), scenarios.entry(scenario).or_default()]
        {
            row.trials.iter().for_each(|(_, mark)| tally.record(mark.outcome()));
        }
    }
    if personas.len() < 2 {
        return Value::Null;
    }
    let (columns, lines) = (lowest(&personas, SHOWN_PERSONAS), lowest(&scenarios, SHOWN_SCENARIOS));
    let line = |(scenario, _): &(&str, Option<f64>)| {
        let cell = |(persona, _): &(&str, Option<f64>)| {
            let (tally, trial) = cells.get(&(*persona, *scenario))?;
            Some(
                json!({"rate": tally.rate(), "passes": tally.passes, "trials": tally.trials(), "trial": trial}),
            )
        };
        json!({"name": scenario, "cells": Vec::from_iter(columns.iter().map(cell))})
    };
    json!({
        "personas": columns,
        "scenarios": Vec::from_iter(lines.iter().map(line)),
        "other_personas": personas.len() - columns.len(),
        "other_scenarios": scenarios.len() - lines.len(),
    })
}

fn lowest<'a>(tallies: &BTreeMap<&'a str, Tally>, most: usize) -> Vec<(&'a str, Option<f64>)> {
    let mut rates: Vec<_> = tallies.iter().map(|(name, tally)| (*name, tally.rate())).collect();
    rates.sort_by(|a, b| a.1.unwrap_or(2.0).total_cmp(&b.1.unwrap_or(2.0)));
    rates.truncate(most);
    rates
}
