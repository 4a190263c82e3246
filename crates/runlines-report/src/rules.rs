//! How many conversations reached and broke each of the suite's rules.

use std::io::{self, Write};

use runlines_core::text::{counted, excerpt, printable};
use runlines_engine::run::RuleTotals;

use crate::console::{DIM, style_of};
use crate::escape::markdown_line;

/// The word for its state, and the label of a case whose colour it takes.
fn state_of(rule: &RuleTotals) -> (&'static str, &'static str) {
    match rule {
        RuleTotals { broke: 1.., .. } => ("broken", "FAIL"),
        RuleTotals { undecided: 1.., .. } => ("undecided", "ERROR"),
        RuleTotals { untested: true, .. } => ("untested", "WARN"),
        _ => ("kept", "PASS"),
    }
}

pub(crate) fn write_console(rules: &[RuleTotals], out: &mut dyn Write) -> io::Result<()> {
    let id_of = |rule: &RuleTotals| printable(&excerpt(&rule.id, 60)).into_owned();
    let Some(width) = rules.iter().map(|rule| id_of(rule).chars().count()).max() else {
        return Ok(());
    };
    writeln!(out, "\nRules")?;
    for rule @ RuleTotals { conversations, reached, broke, undecided, .. } in rules {
        let (state, label) = state_of(rule);
        let (id, style, all) =
            (id_of(rule), style_of(label), counted(*conversations, "conversation"));
        let open = if *undecided > 0 { format!(", {undecided} undecided") } else { String::new() };
        writeln!(
            out,
            "  {style}{state:<9}{style:#}  {id:<width$}  {DIM}{reached} of {all} reached it, {broke} broke it{open}{DIM:#}"
        )?;
    }
    Ok(())
}

pub(crate) fn write_markdown(rules: &[RuleTotals], out: &mut dyn Write) -> io::Result<()> {
    if !rules.is_empty() {
        writeln!(
            out,
            "\n## Rules\n\n| Rule | Result | Conversations | Reached it | Broke it | Undecided |\n|---|---|--:|--:|--:|--:|"
        )?;
    }
    for rule @ RuleTotals { conversations, reached, broke, undecided, .. } in rules {
        let (id, (state, _)) = (markdown_line(&excerpt(&rule.id, 200)), state_of(rule));
        writeln!(out, "| {id} | {state} | {conversations} | {reached} | {broke} | {undecided} |")?;
    }
    Ok(())
}
