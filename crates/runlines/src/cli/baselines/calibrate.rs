use std::num::NonZeroUsize;
use std::path::PathBuf;

use runlines_core::suite::{Case, Suite};
use runlines_core::text::printable;
use runlines_core::trace::Trace;
use runlines_report::Exit;
use runlines_suite::edit::{Editor, Key};
use serde_json::Value;

use super::choice::suite_at;
use super::trials::sample;
use crate::cli::shared::{
    Done, Failure, Pace, confirm, find_suite, print_backup, print_data, print_note,
};

/// Cases with these tags use too little to set a budget by.
const SLIGHT_TAGS: [&str; 2] = ["out-of-scope", "greeting"];
/// A larger suite gets its budgets once, under `defaults`.
const MOST_EDITED_CASES: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The suite [default: runlines.yaml, or AgentCI's file]
    #[arg(short, long, short_alias = 'c', alias = "config", value_name = "FILE")]
    spec: Option<PathBuf>,
    /// How many cases to run
    #[arg(short = 'n', long, value_name = "N", default_value = "2")]
    samples: NonZeroUsize,
    /// Run them and show the budgets, but leave the suite as it is
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before changing the suite. A written limit is never raised without asking
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    pace: Pace,
}

struct Budget {
    block: &'static str,
    key: &'static str,
    most_seen: Value,
    limit: Value,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let file = find_suite(self.spec.as_deref())?;
        let (mut suite, mut editor) = (suite_at(Some(&file))?, Editor::open(&file)?);
        if !self.dry_run
            && ["tests", "tasks"].iter().any(|key| editor.get(&[(*key).into()]).is_some())
        {
            return Err(Failure::new(
                "a file of `tests` or `tasks` has no `cost` block to write\n--dry-run shows the budgets.",
            ));
        }
        let places = places(&suite, &editor);
        let mut samples = 0..self.samples.get();
        let is_slight = |tag: &String| SLIGHT_TAGS.contains(&tag.as_str());
        suite.select(|case| !case.tags.iter().any(is_slight) && samples.next().is_some());
        if suite.cases.is_empty() {
            let message = "every case is tagged out-of-scope or greeting, so none was run";
            return Err(Failure::new(message).exiting(Exit::AgentFailed));
        }
        self.pace.apply(&mut suite.run);
        let traces: Vec<_> = sample(suite).await?.into_iter().map(|(_, said)| said.trace).collect();
        let budgets = budgets(&traces);
        show(&budgets)?;
        let question = format_args!("Write these budgets to {}?", file.display());
        if self.dry_run || (!self.yes && confirm(question) == Some(false)) {
            return Ok(Exit::Passed);
        }
        let written = editor.text().to_owned();
        for (name, place) in &places {
            for Budget { block, key, limit, .. } in &budgets {
                let path = [&place[..], &[(*block).into(), (*key).into()]].concat();
                // A limit that is no number, such as a variable, may be any.
                let is_stricter = |old: &Value| old.as_f64() < limit.as_f64();
                if let Some(old) = editor.get(&path).filter(is_stricter) {
                    let rule = format!("{block}.{key}: {old} of `{name}`");
                    let rule = printable(&rule);
                    if self.yes || confirm(format_args!("Raise {rule} to {limit}?")) != Some(true) {
                        print_note(format_args!("Kept {rule}, which is stricter than {limit}."));
                        continue;
                    }
                }
                editor.set(&path, limit.clone())?;
            }
        }
        if editor.text() == written {
            print_note("Nothing was changed.");
        } else {
            let backup = editor.save()?;
            print_note(format_args!("Wrote the budgets to {}.", file.display()));
            print_backup(backup);
        }
        Ok(Exit::Passed)
    }
}

/// `defaults` if the suite has it, else each case: its name and its path.
fn places(suite: &Suite, editor: &Editor) -> Vec<(String, Vec<Key>)> {
    let defaults = vec![Key::from("defaults")];
    let is_each = editor.get(&defaults).is_none() && suite.cases.len() <= MOST_EDITED_CASES;
    let of_case = |case: &Case| Some((case.id.0.clone(), editor.case_path(&case.id)?));
    let each = || suite.cases.iter().map(|case| of_case(case)).collect();
    is_each.then(each).flatten().unwrap_or(vec![("defaults".into(), defaults)])
}

/// Room above the most that any sample used. What none observed gets no budget.
fn budgets(traces: &[Trace]) -> Vec<Budget> {
    let most = |figure: fn(&Trace) -> Option<u64>| traces.iter().filter_map(figure).max();
    let count = |block, key, seen: u64, limit: u64| Budget {
        block,
        key,
        most_seen: seen.into(),
        limit: limit.into(),
    };
    let half_more = |seen: u64| seen.saturating_add(seen / 2);
    let tools = most(|trace| trace.tools_observed().then(|| trace.tool_calls().count() as u64));
    let tokens = most(|trace| trace.total_tokens).filter(|tokens| *tokens > 0);
    let dollars = traces.iter().filter_map(|trace| trace.total_cost_usd).fold(0.0, f64::max);
    let budgets = [
        most(|trace| trace.total_llm_calls)
            .map(|n| count("cost", "max_llm_calls", n, half_more(n).max(10))),
        tools.map(|n| count("path", "max_tool_calls", n, half_more(n).max(5))),
        tokens.map(|n| count("cost", "max_total_tokens", n, n.saturating_mul(2))),
        (dollars > 0.0).then(|| Budget {
            block: "cost",
            key: "max_cost_usd",
            most_seen: ((dollars * 1e6).round() / 1e6).into(),
            // Upwards, so that a very cheap call does not get a budget of nothing.
            limit: (((dollars * 2e8).round() / 1e4).ceil().max(1.0) / 1e4).into(),
        }),
    ];
    budgets.into_iter().flatten().collect()
}

fn show(budgets: &[Budget]) -> Result<(), Failure> {
    if budgets.is_empty() {
        let message = "no model or tool call was observed, so there is nothing to set a budget by\nLet the agent's SDK take its address from OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or return a trace.";
        return Err(Failure::new(message).exiting(Exit::AgentFailed));
    }
    print_data(format_args!("{:<22} {:>10} {:>10}", "RULE", "MOST SEEN", "BUDGET"));
    for Budget { block, key, most_seen, limit } in budgets {
        let [seen, limit] = [most_seen, limit].map(|figure| figure.as_f64().unwrap_or_default());
        print_data(format_args!("{:<22} {seen:>10} {limit:>10}", format!("{block}.{key}")));
    }
    Ok(())
}
