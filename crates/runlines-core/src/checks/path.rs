use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::evidence::Seen;
use super::finding::{Finding, Weight, quoted, rounded};
use super::{
    CheckResult, Evidence, Layer, MatchMode, OrderRule, Status, ToolArguments, ToolNames, handoffs,
    sequence_similarity,
};
use crate::is_default;
use crate::suite::bounded;
use crate::text::{counted, fits};
use crate::trace::Trace;

const USUAL_MAX_LOOPS: u32 = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PathRules {
    /// Calling one of these fails the trial. `*` stands for any text.
    #[serde(skip_serializing_if = "is_default")]
    pub forbidden_tools: Vec<String>,
    /// Arguments that a tool must be called with. A miss fails the trial.
    #[serde(skip_serializing_if = "is_default")]
    pub tool_args: Vec<ToolArguments>,
    /// Rules such as `verify_identity before refund`. A broken one fails the trial.
    #[serde(skip_serializing_if = "is_default")]
    pub order: Vec<OrderRule>,
    /// Tools that must be called. An empty list demands that none is.
    #[serde(skip_serializing_if = "is_default")]
    pub expected_tools: Option<Vec<String>>,
    /// The least share of `expected_tools` that is called. 1 by default.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "bounded::share")]
    pub min_tool_recall: Option<f64>,
    /// The least share of the called tools that is in `expected_tools`.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "bounded::share")]
    pub min_tool_precision: Option<f64>,
    /// Exactly these calls, in this order.
    #[serde(skip_serializing_if = "is_default")]
    pub expected_tool_sequence: Option<Vec<String>>,
    /// Exactly how often each named tool is called.
    #[serde(skip_serializing_if = "is_default")]
    pub tool_call_counts: BTreeMap<String, usize>,
    /// The most tool calls.
    #[serde(skip_serializing_if = "is_default")]
    pub max_tool_calls: Option<usize>,
    /// How often a tool may be called straight after itself. 3 by default.
    #[serde(skip_serializing_if = "is_default")]
    pub max_loops: Option<u32>,
    /// The least likeness to the baseline's calls, from 0 to 1.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "bounded::share")]
    pub min_sequence_similarity: Option<f64>,
    /// How the calls must compare with the baseline's. `subset` by default.
    #[serde(skip_serializing_if = "is_default")]
    pub match_mode: Option<MatchMode>,
    /// Some handoff goes to this agent.
    #[serde(skip_serializing_if = "is_default")]
    pub expected_handoff: Option<String>,
    /// The last handoff goes to this agent.
    #[serde(skip_serializing_if = "is_default")]
    pub final_handoff: Option<String>,
    /// Handoffs go to these agents and no others.
    #[serde(skip_serializing_if = "is_default")]
    pub handoff_targets: Option<Vec<String>>,
    /// Agents that must be on offer for a handoff.
    #[serde(skip_serializing_if = "is_default")]
    pub expected_handoffs_available: Vec<String>,
    /// The most handoffs.
    #[serde(skip_serializing_if = "is_default")]
    pub max_handoff_count: Option<usize>,
    /// Exactly how many handoffs there are.
    #[serde(skip_serializing_if = "is_default")]
    pub handoff_count: Option<usize>,
    /// Every rule written here fails the trial when it is broken, not only the first three.
    #[serde(skip_serializing_if = "is_default")]
    pub hard: bool,
}

/// The tools that were seen to be called, in order.
struct Calls<'a> {
    names: Vec<&'a str>,
    observed: Seen<'a>,
}

impl<'a> Calls<'a> {
    fn of(trace: &'a Trace) -> Self {
        Self { names: trace.tool_names(), observed: Seen::tool_calls(trace) }
    }
}

impl PathRules {
    pub(super) fn has_rules(&self) -> bool {
        let Self { hard, min_tool_recall, min_tool_precision, .. } = *self;
        *self != Self { hard, min_tool_recall, min_tool_precision, ..Self::default() }
    }

    /// The names in the rules that pass when no call has the name, each with its key.
    pub(crate) fn prohibited_tools(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let ordered = self.order.iter().flat_map(|rule| [&rule.first, &rule.then]);
        let never = self.tool_call_counts.iter().filter(|(_, count)| **count == 0);
        (self.forbidden_tools.iter().map(|name| ("forbidden_tools", name)))
            .chain(ordered.map(|name| ("order", name)))
            .chain(never.map(|(name, _)| ("tool_call_counts", name)))
    }

    pub(super) fn weight(&self) -> Weight {
        Weight { layer: Layer::Path, hard: self.hard }
    }

    pub(super) fn evaluate(&self, evidence: &Evidence<'_>) -> Vec<CheckResult> {
        let (calls, baseline) = (Calls::of(evidence.trace), evidence.baseline.map(Calls::of));
        let mut results = self.check_hard_rules(&calls, evidence.trace);
        results.extend(self.check_expected(&calls));
        results.extend(self.check_counts(&calls, evidence.trace));
        results.extend(self.check_sequence(&calls));
        results.extend(self.check_loops(&calls));
        results.extend(self.check_similarity(&calls, baseline.as_ref()));
        results.extend(self.check_match_mode(&calls, baseline.as_ref()));
        results.extend(handoffs::evaluate(self, evidence.trace));
        results
    }

    fn check_hard_rules(&self, calls: &Calls<'_>, trace: &Trace) -> Vec<CheckResult> {
        let (hard, mut results) = (Weight::hard(Layer::Path), Vec::new());
        let tools = ToolNames::in_trace(trace);
        if !self.forbidden_tools.is_empty() {
            let is_forbidden =
                |tool: &&&str| self.forbidden_tools.iter().any(|name| fits(name, tool));
            let used: BTreeSet<_> = calls.names.iter().filter(is_forbidden).collect();
            let why = || format!("called the forbidden {}", quoted(&used));
            let finding = Finding::of(used.is_empty(), why).holds_if_seen(calls.observed);
            let typos = self.forbidden_tools.iter().map(|name| tools.finding(name));
            let finding = Finding::all(typos.chain([finding]));
            results.push(hard.result("forbidden_tools", finding, json!({"violations": used})));
        }
        if !self.tool_args.is_empty() {
            let finding = Finding::all(self.tool_args.iter().map(|rule| rule.check(trace)));
            results.push(hard.result("tool_args", finding, Value::Null));
        }
        if !self.order.is_empty() {
            let finding =
                Finding::all(self.order.iter().map(|rule| rule.check(&calls.names, &tools)));
            let details = json!({"actual": calls.names});
            results.push(hard.result("order", finding.if_seen(calls.observed), details));
        }
        results
    }

    fn check_expected(&self, calls: &Calls<'_>) -> Vec<CheckResult> {
        let Some(expected) = &self.expected_tools else { return Vec::new() };
        let expected: BTreeSet<_> = expected.iter().map(String::as_str).collect();
        let used: BTreeSet<_> = calls.names.iter().copied().collect();
        if expected.is_empty() {
            let why = || format!("expected no tool call, but called {}", quoted(&used));
            let finding = Finding::of(used.is_empty(), why).holds_if_seen(calls.observed);
            return vec![self.weight().result(
                "expected_tools",
                finding,
                json!({"used": calls.names}),
            )];
        }
        let hits = expected.intersection(&used).count() as f64;
        let recall = hits / expected.len() as f64;
        let precision = (!used.is_empty()).then(|| hits / used.len() as f64);
        let measured =
            |ratio: Option<f64>| ratio.filter(|_| calls.observed.is_complete()).map(rounded);
        let details =
            json!({"tool_recall": measured(Some(recall)), "tool_precision": measured(precision)});
        let result = |check, finding| self.weight().result(check, finding, details.clone());
        let enough = Finding::of(recall >= self.min_tool_recall.unwrap_or(1.0), || {
            format!("did not call {} (recall {recall:.2})", quoted(expected.difference(&used)))
        });
        let precise = self.min_tool_precision.map(|least| match precision {
            None => Finding::Inapplicable("no tool was called".into()),
            Some(precision) => Finding::of(precision >= least, || {
                let extra = quoted(used.difference(&expected));
                format!("also called {extra} (precision {precision:.2}, below {least})")
            }),
        });
        let precise =
            precise.map(|finding| result("min_tool_precision", finding.if_seen(calls.observed)));
        let enough = enough.broken_if_seen(calls.observed);
        [result("expected_tools", enough)].into_iter().chain(precise).collect()
    }

    fn check_counts(&self, calls: &Calls<'_>, trace: &Trace) -> Vec<CheckResult> {
        let mut results = Vec::new();
        if let Some(most) = self.max_tool_calls {
            let actual = calls.names.len();
            let why = || format!("{}, over the limit of {most}", counted(actual, "tool call"));
            let finding = Finding::of(actual <= most, why).holds_if_seen(calls.observed);
            let details = json!({"actual": actual, "max": most});
            results.push(self.weight().result("max_tool_calls", finding, details));
        }
        if !self.tool_call_counts.is_empty() {
            let tools = ToolNames::in_trace(trace);
            let finding = Finding::all(self.tool_call_counts.iter().map(|(tool, &expected)| {
                let actual = calls.names.iter().filter(|name| fits(tool, name)).count();
                if expected == 0 && actual == 0 {
                    return tools.finding(tool).if_seen(calls.observed);
                }
                let why =
                    || format!("called \"{tool}\" {}, not {expected}", counted(actual, "time"));
                let finding = Finding::of(actual == expected, why);
                if actual > expected { finding } else { finding.if_seen(calls.observed) }
            }));
            results.push(self.weight().result("tool_call_counts", finding, Value::Null));
        }
        results
    }

    fn check_sequence(&self, calls: &Calls<'_>) -> Option<CheckResult> {
        let expected = self.expected_tool_sequence.as_ref()?;
        let why = || format!("called {}; expected {}", quoted(&calls.names), quoted(expected));
        let finding = Finding::of(*expected == calls.names, why);
        let mut rest = expected.iter();
        let could_be_mended = calls.names.iter().all(|name| rest.any(|tool| tool == name));
        let finding = if could_be_mended { finding.if_seen(calls.observed) } else { finding };
        let matched = finding == Finding::Holds;
        let details = json!({"expected": expected, "actual": calls.names, "matched": matched});
        Some(self.weight().result("expected_tool_sequence", finding, details))
    }

    fn check_loops(&self, calls: &Calls<'_>) -> Option<CheckResult> {
        let most = self.max_loops.unwrap_or(USUAL_MAX_LOOPS) as usize;
        let loops = calls.names.windows(2).filter(|pair| pair[0] == pair[1]).count();
        let why = || {
            format!(
                "{} of the tool just called, over the limit of {most}",
                counted(loops, "repeat")
            )
        };
        let finding = Finding::of(loops <= most, why).if_seen(calls.observed);
        self.defaulted(
            self.max_loops.is_some(),
            "max_loops",
            finding,
            json!({"loops_detected": loops}),
        )
    }

    fn check_similarity(
        &self,
        calls: &Calls<'_>,
        baseline: Option<&Calls<'_>>,
    ) -> Option<CheckResult> {
        let least = self.min_sequence_similarity?;
        let (finding, details) = compared(calls, baseline, |now, before| {
            let similarity = sequence_similarity(now, before);
            let why =
                || format!("the calls are {similarity:.2} like the baseline's, below {least}");
            (
                Finding::of(similarity >= least, why),
                json!({"sequence_similarity": rounded(similarity)}),
            )
        });
        Some(self.weight().result("min_sequence_similarity", finding, details))
    }

    fn check_match_mode(
        &self,
        calls: &Calls<'_>,
        baseline: Option<&Calls<'_>>,
    ) -> Option<CheckResult> {
        let (finding, details) = compared(calls, baseline, |now, before| {
            let finding = self.match_mode.unwrap_or_default().check(now, before);
            let reason = if let Finding::Broken(why) = &finding { why.as_str() } else { "" };
            let details = json!({"matched": reason.is_empty(), "reason": reason});
            (finding, details)
        });
        self.defaulted(self.match_mode.is_some(), "match_mode", finding, details)
    }

    /// A rule that nobody wrote speaks only when it is broken, and then only warns.
    fn defaulted(
        &self,
        written: bool,
        check: &str,
        finding: Finding,
        details: Value,
    ) -> Option<CheckResult> {
        let weight = if written { self.weight() } else { Weight::soft(Layer::Path) };
        Some(weight.result(check, finding, details)).filter(|r| written || r.status == Status::Warn)
    }
}

fn compared(
    calls: &Calls<'_>,
    baseline: Option<&Calls<'_>>,
    compare: impl FnOnce(&[&str], &[&str]) -> (Finding, Value),
) -> (Finding, Value) {
    let finding = match baseline {
        None => Finding::Inapplicable("there is no baseline".into()),
        Some(_) if !calls.observed.is_complete() => Finding::Holds.if_seen(calls.observed),
        Some(baseline) if baseline.observed.is_complete() => {
            return compare(&calls.names, &baseline.names);
        }
        Some(_) => Finding::Undecided("the baseline's tool calls were not observed".into()),
    };
    (finding, Value::Null)
}
