//! What a resume may not change.

use std::collections::HashMap;

use runlines_core::suite::{AgentSpec, Case, Suite, Variant};
use serde_json::Value;

/// How `new` would test something other than `old` did, or `None` if it would not. Endpoints,
/// budgets and pace may differ, and so may cases that the run did not select.
pub fn changed_cases(old: &Suite, new: &Suite) -> Option<String> {
    let by_id: HashMap<_, _> = new.cases.iter().map(|case| (&case.id, case)).collect();
    let of_case = old.cases.iter().find_map(|before| match by_id.get(&before.id) {
        None => Some(format!("the case {} is gone", before.id)),
        Some(now) => difference(&essence(before), &essence(now))
            .map(|key| format!("`{key}` of the case {} has changed", before.id)),
    });
    let of_variant = || {
        let tested = |Variant { target, .. }: &Variant| {
            let prompt = target.agent().map(AgentSpec::instructions);
            (target.model_name().map(String::from), prompt, target.swap().cloned())
        };
        let mut both = old.variants.iter().zip(&new.variants);
        let (changed, _) = both.find(|(before, now)| tested(before) != tested(now))?;
        Some(format!("the model or the prompt of the variant {} has changed", changed.name))
    };
    of_case.or_else(of_variant).or_else(|| {
        let changed =
            prompts(old).into_iter().zip(prompts(new)).find(|(before, now)| before != now);
        changed.map(|((role, _), _)| format!("the {role}'s prompt or skills have changed"))
    })
}

fn essence(case: &Case) -> Value {
    let incidental = Case::default();
    let Case { place, description, tags, baseline, timeout_seconds, golden_trace, .. } = incidental;
    let case =
        Case { place, description, tags, baseline, timeout_seconds, golden_trace, ..case.clone() };
    let case = Case { difficulty: None, ..case };
    serde_json::to_value(case).unwrap_or_default()
}

/// The path of the first field that differs, in the suite file's words.
pub(super) fn difference(before: &Value, now: &Value) -> Option<String> {
    let (Value::Object(old), Value::Object(new)) = (before, now) else {
        return (before != now).then(String::new);
    };
    old.keys().chain(new.keys()).find_map(|key| {
        let below = difference(&before[key], &now[key])?;
        let key = match key.as_str() {
            "brief" | "checks" if !below.is_empty() => return Some(below),
            "script" => "query, opening_message or turns",
            "max_replies" => "max_turns",
            "criteria" => "grades",
            key => key,
        };
        Some(if below.is_empty() { key.to_owned() } else { format!("{key}.{below}") })
    })
}

fn prompts(suite: &Suite) -> [(&'static str, String); 4] {
    let text = |agent: Option<&AgentSpec>| agent.map(AgentSpec::instructions).unwrap_or_default();
    let own_file = suite.target.swap().and_then(|swap| swap.own_prompt.as_ref());
    [
        ("target", own_file.map_or_else(|| text(suite.target.agent()), |own| own.text.clone())),
        ("tester", text(suite.tester.as_ref())),
        ("observer", text(suite.observer.as_ref())),
        ("grader", text(suite.grader.as_ref())),
    ]
}
