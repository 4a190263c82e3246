use std::num::NonZeroUsize;
use std::path::PathBuf;

use runlines_core::suite::{Case, Suite};
use runlines_core::verdict::Exit;
use runlines_suite::edit::{Editor, Key};
use serde_json::Value;

use super::budgets::{Budget, budgets};
use super::trials::sample;
use crate::lookup::{find_suite, suite_at};
use crate::{Event, Failure, Frontend, Pace};

/// Cases with these tags use too little to set a budget by.
const SLIGHT_TAGS: [&str; 2] = ["out-of-scope", "greeting"];

/// A larger suite gets its budgets once, under `defaults`.
const MOST_EDITED_CASES: usize = 100;

pub struct CalibrateRequest {
    /// The suite. By default, runlines.yaml, or AgentCI's file
    pub spec: Option<PathBuf>,
    /// How many cases to run
    pub samples: NonZeroUsize,
    /// Run them and show the budgets, but leave the suite as it is
    pub dry_run: bool,
    /// Do not ask before changing the suite. A written limit is never raised without asking
    pub yes: bool,
    pub pace: Pace,
}

/// Sets a suite's budgets from what a few cases use.
pub async fn calibrate(request: CalibrateRequest, ui: &dyn Frontend) -> Result<(), Failure> {
    let file = find_suite(request.spec.as_deref())?;
    let (mut suite, mut editor) = (suite_at(Some(&file), ui)?, Editor::open(&file)?);
    if !request.dry_run
        && ["tests", "tasks"].iter().any(|key| editor.get(&[(*key).into()]).is_some())
    {
        return Err(Failure::new(
            "a file of `tests` or `tasks` has no `cost` block to write\n--dry-run shows the budgets.",
        ));
    }
    let places = places(&suite, &editor);
    let mut samples = 0..request.samples.get();
    let is_slight = |tag: &String| SLIGHT_TAGS.contains(&tag.as_str());
    suite.select(|case| !case.tags.iter().any(is_slight) && samples.next().is_some());
    if suite.cases.is_empty() {
        let message = "every case is tagged out-of-scope or greeting, so none was run";
        return Err(Failure::new(message).exiting(Exit::AgentFailed));
    }
    request.pace.apply(&mut suite.run);
    let traces: Vec<_> = sample(suite, ui).await?.into_iter().map(|(_, said)| said.trace).collect();
    let budgets = budgets(&traces);
    if budgets.is_empty() {
        let message = "no model or tool call was observed, so there is nothing to set a budget by\nLet the agent's SDK take its address from OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or return a trace.";
        return Err(Failure::new(message).exiting(Exit::AgentFailed));
    }
    ui.on_event(Event::BudgetsMeasured(&budgets));
    let question = format_args!("Write these budgets to {}?", file.display());
    if request.dry_run || (!request.yes && ui.ask(question) == Some(false)) {
        return Ok(());
    }
    let written = editor.text().to_owned();
    for (name, place) in &places {
        for Budget { block, key, limit, .. } in &budgets {
            let path = [&place[..], &[(*block).into(), (*key).into()]].concat();
            // A limit that is no number, such as a variable, may be any.
            let is_stricter = |old: &Value| old.as_f64() < limit.as_f64();
            if let Some(old) = editor.get(&path).filter(is_stricter) {
                let rule = format!("{block}.{key}: {old} of `{name}`");

                if request.yes || ui.ask(format_args!("Raise {rule} to {limit}?")) != Some(true) {
                    ui.note(format_args!("Kept {rule}, which is stricter than {limit}."));
                    continue;
                }
            }
            editor.set(&path, limit.clone())?;
        }
    }
    if editor.text() == written {
        ui.note("Nothing was changed.");
    } else {
        let backup = editor.save()?;
        ui.note(format_args!("Wrote the budgets to {}.", file.display()));
        ui.note_backup(backup);
    }
    Ok(())
}

/// `defaults` if the suite has it, else each case: its name and its path.
fn places(suite: &Suite, editor: &Editor) -> Vec<(String, Vec<Key>)> {
    let defaults = vec![Key::from("defaults")];
    let is_each = editor.get(&defaults).is_none() && suite.cases.len() <= MOST_EDITED_CASES;
    let of_case = |case: &Case| Some((case.id.0.clone(), editor.case_path(&case.id)?));
    let each = || suite.cases.iter().map(|case| of_case(case)).collect();
    is_each.then(each).flatten().unwrap_or(vec![("defaults".into(), defaults)])
}
