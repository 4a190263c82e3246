use runlines_core::trace::Trace;
use serde_json::Value;

pub struct Budget {
    pub block: &'static str,
    pub key: &'static str,
    pub most_seen: Value,
    pub limit: Value,
}

/// Room above the most that any sample used. What none observed gets no budget.
pub(super) fn budgets(traces: &[Trace]) -> Vec<Budget> {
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
