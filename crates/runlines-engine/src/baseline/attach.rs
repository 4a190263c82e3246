//! Giving a suite's cases their golden traces before a run.

use std::sync::Arc;

use runlines_core::checks::Reads;
use runlines_core::suite::{Case, Suite, Target};
use runlines_core::text::{counted, excerpt};

use super::{GoldenStore, GoldenTrace, GoldenTraceError};

/// Fills in each case's `baseline`: its `golden_trace`, else that of `version`, else its newest.
pub fn attach(suite: &mut Suite, version: Option<&str>) -> Result<(), GoldenTraceError> {
    // Any `path` block is compared with a golden trace, by the default match mode.
    let has_use = |case: &Case| case.checks.path.is_some() || rule_in_need(case).is_some();
    let is_wanted = version.is_some() || suite.cases.iter().any(|case| has_use(case));
    if suite.target == Target::Mock || !is_wanted {
        return Ok(());
    }
    let golden_store = GoldenStore::open(&suite.baseline_dir, &suite.name)?;
    version.map(|version| golden_store.version(version)).transpose()?;
    for case in suite.cases.iter_mut().filter(|case| has_use(case)) {
        let trace = match &case.golden_trace {
            Some(file) if file.exists() => Some(GoldenTrace::read(file)?.recording.trace),
            Some(_) => None,
            None => {
                golden_store.find(case, version).map(|baseline| baseline.recording.trace.clone())
            }
        };
        if let Some(trace) = trace {
            Arc::make_mut(case).baseline = Some(trace.into());
        }
    }
    Ok(())
}

/// Says which written rules have no golden trace to go by, if any.
pub fn skipped_rules(suite: &Suite) -> Option<String> {
    let lacking = suite.cases.iter().filter(|case| case.baseline.is_none());
    let mut lacking = lacking.filter_map(|case| Some((&case.id.0, rule_in_need(case)?)));
    let (id, rule) = lacking.next().filter(|_| suite.target != Target::Mock)?;
    let others = match lacking.count() {
        0 => String::new(),
        more => format!(", and such rules of {}", counted(more, "other case")),
    };
    let id = excerpt(id, 100);
    Some(format!(
        "Skipped because there is no golden trace: `{rule}` of {id}{others}. `runlines record` makes golden traces."
    ))
}

fn rule_in_need(case: &Case) -> Option<&'static str> {
    let rules = case.checks.written().filter(|(_, info)| info.reads == Reads::GoldenTrace);
    let rule = rules.map(|(key, _)| key).min();
    rule.or(case.golden_trace.is_some().then_some("golden_trace"))
}
