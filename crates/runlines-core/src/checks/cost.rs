//! The `cost` block: budgets.

use serde_json::json;

use super::block::Block;
use super::definition::{Check, Code, Decide, block};
use super::finding::{CheckOutput, Finding, rounded};
use super::{CheckInfo, Column, Demand, Evidence, FailureKind, Layer, Reads};
use crate::suite::bounded;

block! {
    #[serde(default)]
    pub struct CostRules {
        /// The most tokens, in and out.
        max_total_tokens: Option<u64> = budget(check_tokens),
        /// The most model calls.
        max_llm_calls: Option<u64> = MAX_LLM_CALLS,
        /// The longest time, in milliseconds.
        #[serde(deserialize_with = "bounded::not_negative")]
        max_latency_ms: Option<f64> = budget(check_latency),
        /// The highest cost, in US dollars.
        #[serde(deserialize_with = "bounded::not_negative")]
        max_cost_usd: Option<f64> = budget(check_cost),
        /// The highest cost, as a multiple of the baseline's.
        #[serde(deserialize_with = "bounded::positive")]
        max_cost_multiplier: Option<f64> = MAX_COST_MULTIPLIER,
        /// A broken budget fails the trial. Otherwise it is a warning.
        hard: bool = Check::setting(Column::None),
    }
}

impl Block for CostRules {
    const LAYER: Layer = Layer::Cost;

    fn is_hard(&self) -> bool {
        self.hard
    }
}

const COST_UNKNOWN: &str = "the cost is unknown: it was not observed, or the model has no price";

const BUDGET: CheckInfo = CheckInfo {
    demand: Demand::Limit,
    reads: Reads::Usage,
    failure: FailureKind::OverBudget,
    message_varies: true,
    column: Column::Text,
};

const fn budget(code: Code<CostRules>) -> Check<CostRules> {
    Check { info: BUDGET, decide: Decide::Code(code), mock: |_, _| {} }
}

const MAX_LLM_CALLS: Check<CostRules> = Check {
    mock: |block, reply| reply.has_one_model_call |= block.max_llm_calls == Some(1),
    ..budget(check_calls)
};

const MAX_COST_MULTIPLIER: Check<CostRules> = Check {
    info: CheckInfo { demand: Demand::Expectation, reads: Reads::GoldenTrace, ..BUDGET },
    ..budget(check_multiplier)
};

struct Spent<'a> {
    unit: &'static str,
    total: Option<f64>,
    /// What the calls that were seen spent, which is the least that all of them did.
    seen: f64,
    why_partial: Option<&'a str>,
}

impl Spent<'_> {
    fn within(&self, most: f64) -> CheckOutput {
        let (unit, actual) = (self.unit, self.total.unwrap_or(self.seen));
        let finding = match (self.total, self.why_partial) {
            _ if actual > most => {
                let actual = (actual * 1e6).round() / 1e6;
                Finding::Broken(format!("{actual} {unit}, over the budget of {most}"))
            }
            (_, Some(why)) => {
                Finding::Undecided(format!("the target's {unit} were not observed, because {why}"))
            }
            (Some(_), None) => Finding::Passed,
            _ if unit == DOLLARS => Finding::Undecided(COST_UNKNOWN.into()),
            _ => Finding::Undecided(format!("the target's {unit} were not observed")),
        };
        finding.with(if most.fract() == 0.0 { json!(most as u64) } else { json!(most) })
    }
}

const DOLLARS: &str = "dollars";

fn check_tokens(block: &CostRules, Evidence { trace, .. }: &Evidence<'_>) -> Option<CheckOutput> {
    let seen = trace.seen_spend();
    let spent = Spent {
        unit: "tokens",
        total: trace.total_tokens.map(|tokens| tokens as f64),
        seen: seen.input_tokens.saturating_add(seen.output_tokens) as f64,
        why_partial: trace.coverage.usage.why_partial(),
    };
    Some(spent.within(block.max_total_tokens? as f64))
}

fn check_calls(block: &CostRules, Evidence { trace, .. }: &Evidence<'_>) -> Option<CheckOutput> {
    let spent = Spent {
        unit: "model calls",
        total: trace.total_llm_calls.map(|calls| calls as f64),
        seen: trace.seen_spend().calls as f64,
        why_partial: trace.coverage.usage.why_partial(),
    };
    Some(spent.within(block.max_llm_calls? as f64))
}

fn check_latency(block: &CostRules, Evidence { trace, .. }: &Evidence<'_>) -> Option<CheckOutput> {
    let total = trace.total_duration_ms;
    let spent = Spent { unit: "milliseconds", total, seen: 0.0, why_partial: None };
    Some(spent.within(block.max_latency_ms?))
}

fn check_cost(block: &CostRules, Evidence { trace, .. }: &Evidence<'_>) -> Option<CheckOutput> {
    let spent = Spent {
        unit: DOLLARS,
        total: trace.total_cost_usd,
        seen: trace.seen_spend().known_cost_usd,
        why_partial: trace.coverage.usage.why_partial(),
    };
    Some(spent.within(block.max_cost_usd?))
}

fn check_multiplier(block: &CostRules, evidence: &Evidence<'_>) -> Option<CheckOutput> {
    let most = block.max_cost_multiplier?;
    let before = evidence.baseline.and_then(|baseline| baseline.total_cost_usd);
    let Some(before) = before.filter(|cost| *cost > 0.0) else {
        return Some(Finding::Inapplicable("there is no baseline with a cost".into()).into());
    };
    let Some(times) = evidence.trace.total_cost_usd.map(|cost| cost / before) else {
        return Some(Finding::Undecided(COST_UNKNOWN.into()).into());
    };
    let why = || format!("{times:.2} times the baseline's cost, over the limit of {most}");
    Some(Finding::of(times <= most, why).with(json!({"cost_multiplier": rounded(times)})))
}
