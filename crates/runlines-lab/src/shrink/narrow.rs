//! A case with only the rule that broke. Its other rules were written for the whole talk: on a
//! short one they would fail for no fault of the agent, and keep a judge from being asked.

use runlines_core::checks::{Checks, Layer, Status};
use runlines_core::suite::{Case, Rating};
use runlines_suite::checks_nothing;
use serde_json::{Map, Value, json};

use runlines_analysis::diagnose::Fault;

/// `case` as it is, if the rule is one that nobody wrote, such as `max_steps`.
pub(super) fn narrowed(case: &Case, fault: &Fault) -> Case {
    if let Some(id) = &fault.result.rule {
        let mut narrow = Case { satisfaction: Rating::Off, ..case.clone().for_verdict_only() };
        narrow.remove_checks();
        narrow.rules.extend(case.rules.iter().filter(|rule| rule.id == *id).cloned());
        return narrow;
    }
    let mut narrow = Case {
        rules: Vec::new(),
        checks: only(&case.checks, fault),
        per_turn: only(&case.per_turn, fault),
        ..case.clone().for_verdict_only()
    };
    narrow.criteria.retain(|one| fault.check() == "grades" && Some(&*one.text) == fault.question());
    narrow.commands.verify.take_if(|_| fault.check() != "verify");
    narrow.check.take_if(|_| fault.check() != "check");
    if fault.check() != "satisfaction" {
        narrow.satisfaction = Rating::Off;
    }
    if checks_nothing(&narrow) { case.clone().for_verdict_only() } else { narrow }
}

fn only(checks: &Checks, fault: &Fault) -> Checks {
    let Value::Object(blocks) = json!(checks) else { return checks.clone() };
    let kept = blocks.into_iter().filter_map(|(name, block)| match name.as_str() {
        "retrieval" => (fault.result.layer == Layer::Retrieval).then_some((name, block)),
        "span_assertions" => (fault.check() == name).then_some((name, block)),
        _ => Some((name, only_rule(&block, fault)?.into())),
    });
    serde_json::from_value(kept.collect()).unwrap_or_else(|_| checks.clone())
}

fn only_rule(block: &Value, fault: &Fault) -> Option<Map<String, Value>> {
    let mut rule = block.get(fault.check())?.clone();
    if let (Value::Array(rubrics), Some(broken)) = (&mut rule, fault.result.details.score()) {
        rubrics.retain(|rubric| rubric["rule"] == broken.rule);
    }
    let mut kept = Map::from_iter([(fault.check().to_owned(), rule)]);
    let companions = match fault.check() {
        "expected_tools" => vec![("min_tool_recall", block["min_tool_recall"].clone())],
        "min_tool_precision" => {
            vec![("expected_tools", block["expected_tools"].clone()), ("min_tool_recall", json!(0))]
        }
        _ => Vec::new(),
    };
    let is_hard = block["hard"] == true || fault.result.status == Status::Warn;
    let companions = companions.into_iter().chain(is_hard.then_some(("hard", json!(true))));
    kept.extend(
        companions.filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.into(), value)),
    );
    Some(kept)
}
