use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::finding::{Finding, Weight, rounded};
use super::{CheckResult, Evidence, Layer};
use crate::is_default;
use crate::suite::bounded;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CostRules {
    /// The most tokens, in and out.
    #[serde(skip_serializing_if = "is_default")]
    pub max_total_tokens: Option<u64>,
    /// The most model calls.
    #[serde(skip_serializing_if = "is_default")]
    pub max_llm_calls: Option<u64>,
    /// The longest time, in milliseconds.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "bounded::not_negative")]
    pub max_latency_ms: Option<f64>,
    /// The highest cost, in US dollars.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "bounded::not_negative")]
    pub max_cost_usd: Option<f64>,
    /// The highest cost, as a multiple of the baseline's.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "bounded::positive")]
    pub max_cost_multiplier: Option<f64>,
    /// A broken budget fails the trial. Otherwise it is a warning.
    #[serde(skip_serializing_if = "is_default")]
    pub hard: bool,
}

const COST_UNKNOWN: &str = "the cost is unknown: it was not observed, or the model has no price";

impl CostRules {
    pub(super) fn has_rules(&self) -> bool {
        *self != Self { hard: self.hard, ..Self::default() }
    }

    pub(super) fn evaluate(&self, evidence: &Evidence<'_>) -> Vec<CheckResult> {
        let (trace, weight) = (evidence.trace, Weight { layer: Layer::Cost, hard: self.hard });
        let float = |count: Option<u64>| count.map(|count| count as f64);
        // What the calls that were seen spent is the least that all of them did.
        let seen = trace.seen_spend();
        let seen_tokens = seen.input_tokens.saturating_add(seen.output_tokens) as f64;
        let (calls, tokens) = (float(trace.total_llm_calls), float(trace.total_tokens));
        let budgets = [
            ("max_total_tokens", "tokens", float(self.max_total_tokens), tokens, seen_tokens),
            ("max_llm_calls", "model calls", float(self.max_llm_calls), calls, seen.calls as f64),
            ("max_latency_ms", "milliseconds", self.max_latency_ms, trace.total_duration_ms, 0.0),
            (
                "max_cost_usd",
                "dollars",
                self.max_cost_usd,
                trace.total_cost_usd,
                seen.known_cost_usd,
            ),
        ];
        let results = budgets.into_iter().filter_map(|(check, unit, most, total, least)| {
            let most = most?;
            let why_partial =
                trace.coverage.usage.why_partial().filter(|_| check != "max_latency_ms");
            let actual = total.unwrap_or(least);
            let finding = match (total, why_partial) {
                _ if actual > most => {
                    let actual = (actual * 1e6).round() / 1e6;
                    Finding::Broken(format!("{actual} {unit}, over the budget of {most}"))
                }
                (_, Some(why)) => Finding::Undecided(format!(
                    "the target's {unit} were not observed, because {why}"
                )),
                (Some(_), None) => Finding::Holds,
                _ if check == "max_cost_usd" => Finding::Undecided(COST_UNKNOWN.into()),
                _ => Finding::Undecided(format!("the target's {unit} were not observed")),
            };
            let details = if most.fract() == 0.0 { json!(most as u64) } else { json!(most) };
            Some(weight.result(check, finding, details))
        });
        let multiplier = self.max_cost_multiplier.map(|most| {
            let (finding, details) = check_multiplier(most, evidence);
            weight.result("max_cost_multiplier", finding, details)
        });
        results.chain(multiplier).collect()
    }
}

fn check_multiplier(most: f64, evidence: &Evidence<'_>) -> (Finding, Value) {
    let before = evidence.baseline.and_then(|baseline| baseline.total_cost_usd);
    let Some(before) = before.filter(|cost| *cost > 0.0) else {
        return (Finding::Inapplicable("there is no baseline with a cost".into()), Value::Null);
    };
    let Some(times) = evidence.trace.total_cost_usd.map(|cost| cost / before) else {
        return (Finding::Undecided(COST_UNKNOWN.into()), Value::Null);
    };
    let why = || format!("{times:.2} times the baseline's cost, over the limit of {most}");
    (Finding::of(times <= most, why), json!({"cost_multiplier": rounded(times)}))
}
