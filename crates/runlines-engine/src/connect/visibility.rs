//! What checks can see of a target.

use runlines_core::suite::{Sight, SpanDelivery, Suite, Visibility};

use super::greeting::Greeting;

pub struct Visible {
    /// `words`, `tool calls`, `tool results` or `cost`.
    pub part: &'static str,
    /// False if it is known not to be seen.
    pub may_be_seen: bool,
    /// Such as "seen", or "not seen, because …".
    pub how: String,
}

/// From the kind of the target, and from its reply to a greeting if there is one.
pub fn visibility(suite: &Suite, greeting: Option<&Greeting>) -> [Visible; 4] {
    let facts = suite.target.facts();
    let Visibility { tool_calls, results, cost } = facts.visibility;
    let has_spans = suite.run.otlp.is_some() && facts.spans != SpanDelivery::Never;
    let expected = |sight| match sight {
        Sight::Seen => (true, "seen".to_owned()),
        Sight::SeenIf(condition) => (true, format!("seen if {condition}")),
        Sight::Unseen(_) if has_spans => (true, "seen if its spans have them".into()),
        Sight::Unseen(why) => (false, format!("not seen, because {why}")),
    };
    let observed = |why: Option<&str>| match why {
        None => (true, "seen".to_owned()),
        Some(why) => (false, format!("not seen, because {why}")),
    };
    let found = match greeting.map(|greeting| &greeting.trace) {
        None => [Sight::Seen, tool_calls, results, cost].map(expected),
        Some(trace) => {
            let no_price = trace.total_cost_usd.is_none().then_some(match trace.total_tokens {
                Some(_) => "its model has no known price; its tokens are seen",
                None => "its model's replies have no token counts",
            });
            [
                observed(trace.coverage.words.why_partial()),
                observed(trace.coverage.tool_calls.why_partial()),
                match results {
                    // A greeting calls no tool, so it shows only that results have a way to arrive.
                    _ if !trace.tools_observed() => observed(Some("its tool calls are not")),
                    Sight::Unseen(_) => observed(None),
                    results => expected(results),
                },
                match cost {
                    Sight::Unseen(_) if !has_spans => expected(cost),
                    _ => observed(trace.coverage.usage.why_partial().or(no_price)),
                },
            ]
        }
    };
    let mut parts = ["words", "tool calls", "tool results", "cost"].into_iter();
    found.map(|(may_be_seen, how)| Visible {
        part: parts.next().unwrap_or_default(),
        may_be_seen,
        how,
    })
}
