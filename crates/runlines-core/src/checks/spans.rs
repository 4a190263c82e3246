use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::block::Block;
use super::definition::{Check, Decide, Key, Keys};
use super::finding::{CheckOutput, Finding, Seen, quoted};
use super::{CheckInfo, Column, Demand, FailureKind, Layer, Pattern, Reads, Rubric};
use crate::compat::python_text;
use crate::json::nested;
use crate::suite::bounded;
use crate::text::excerpt;
use crate::trace::{Span, SpanKind, ToolUse, Trace};

const FIELDS: [&str; 20] = [
    "name",
    "input_data",
    "output_data",
    "attributes",
    "metadata",
    "stop_reason",
    "graph_state",
    "kind",
    "span_id",
    "parent_span_id",
    "tool_calls",
    "llm_calls",
    "total_tokens_in",
    "total_tokens_out",
    "total_cost_usd",
    "duration_ms",
    "from_agent",
    "to_agent",
    "guardrail_name",
    "guardrail_triggered",
];

/// At least one span is selected, and every one passes every assert.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SpanAssertion {
    pub selector: SpanSelector,
    pub asserts: Vec<SpanAssert>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SpanSelector {
    pub kind: SelectorKind,
    /// The span's or the tool's exact name.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum SelectorKind {
    Tool,
    Node,
    Handoff,
    Guardrail,
    Llm,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SpanAssert {
    #[serde(rename = "type")]
    pub test: SpanTest,
    /// A span's key, such as `output_data` or `attributes.tool.args.city`.
    pub field: String,
    /// The text or pattern to compare with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// For `llm_judge`: what the field must be like.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// For `llm_judge`. 0.8 by default.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "bounded::share")]
    pub threshold: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SpanTest {
    Contains,
    NotContains,
    Equals,
    Regex,
    LlmJudge,
}

const SPAN_ASSERTIONS: Check<Vec<SpanAssertion>> = Check {
    info: CheckInfo {
        demand: Demand::Mixed,
        reads: Reads::Everything,
        failure: FailureKind::Other,
        message_varies: false,
        column: Column::None,
    },
    decide: Decide::CodeAndRubrics {
        code: |assertions, evidence| check(assertions, evidence.trace),
        rubrics: |assertions, trace| assertions.iter().flat_map(|a| a.rubrics(trace)).collect(),
        needs_judge: |assertions| assertions.iter().any(SpanAssertion::needs_judge),
    },
    mock: |_, _| {},
};

/// The list is a block with one check.
impl Keys for Vec<SpanAssertion> {
    const KEYS: &'static [Key<Self>] = &[Key {
        name: "span_assertions",
        is_written: |assertions| !assertions.is_empty(),
        check: SPAN_ASSERTIONS,
    }];
}

impl Block for Vec<SpanAssertion> {
    const LAYER: Layer = Layer::Correctness;

    fn is_hard(&self) -> bool {
        true
    }
}

fn check(assertions: &[SpanAssertion], trace: &Trace) -> Option<CheckOutput> {
    let mut violations = Vec::new();
    let (findings, details): (Vec<_>, Vec<_>) =
        assertions.iter().map(|assertion| assertion.check(trace, &mut violations)).unzip();
    let finding = Finding::all(findings);
    let left_to_judge =
        finding == Finding::Passed && assertions.iter().all(SpanAssertion::is_only_judged);
    let may_hide_violation = assertions.iter().any(|a| a.may_hide_violation(trace));
    (!left_to_judge).then(|| CheckOutput {
        violations,
        may_hide_violation,
        ..finding.with(details.into())
    })
}

impl SpanAssertion {
    fn needs_judge(&self) -> bool {
        self.asserts.iter().any(|assert| assert.test == SpanTest::LlmJudge)
    }

    fn is_only_judged(&self) -> bool {
        self.needs_judge() && self.asserts.iter().all(|assert| assert.test == SpanTest::LlmJudge)
    }

    fn rubrics(&self, trace: &Trace) -> Vec<(Rubric, Option<String>)> {
        let judged = || self.asserts.iter().filter(|assert| assert.test == SpanTest::LlmJudge);
        let spans = self.selector.select(trace);
        let pairs = spans.iter().flat_map(|span| judged().map(move |assert| (span, assert)));
        let questions = pairs.filter_map(|(span, assert)| {
            let threshold = assert.threshold.unwrap_or(0.8);
            let rubric = Rubric { threshold, ..Rubric::new(assert.rule.as_ref()?) };
            Some((rubric, Some(field_text(span, &assert.field)?)))
        });
        questions.collect()
    }

    fn may_hide_violation(&self, trace: &Trace) -> bool {
        self.asserts.iter().any(|assert| assert.test == SpanTest::NotContains)
            && !trace.tools_observed()
            && (self.selector.kind == SelectorKind::Tool || self.selector.select(trace).is_empty())
    }

    fn check(&self, trace: &Trace, violations: &mut Vec<String>) -> (Finding, Value) {
        let (spans, name) = (self.selector.select(trace), &self.selector.name);
        let (mut findings, mut results) = (Vec::new(), Vec::new());
        for (span, assert) in spans.iter().flat_map(|s| self.asserts.iter().map(move |a| (s, a))) {
            let text = field_text(span, &assert.field);
            let Some(finding) = assert.check(text.as_deref(), name) else { continue };
            let (passed, actual) =
                (finding == Finding::Passed, text.map(|text| excerpt(&text, 200)));
            // A field that is missing fails the assert, but contains nothing.
            if assert.test == SpanTest::NotContains && !passed && actual.is_some() {
                let value = assert.value.as_deref().unwrap_or_default();
                violations.push(format!("{name} {} {value}", assert.field));
            }
            results.push(json!({"passed": passed, "field": assert.field, "type": assert.test, "value": assert.value, "actual": actual}));
            findings.push(finding);
        }
        let finding = match (spans.is_empty(), self.selector.kind) {
            (true, _) if trace.tools_observed() => Finding::Broken(format!(
                "no {} span is named \"{name}\"",
                json!(self.selector.kind)
            )),
            (true, _) => Finding::Undecided("the target's spans were not observed".into()),
            (false, SelectorKind::Tool) => {
                Finding::all(findings).passed_if_seen(Seen::tool_calls(trace))
            }
            (false, _) => Finding::all(findings),
        };
        let details =
            json!({"selector": self.selector, "matched_spans": spans.len(), "results": results});
        (finding, details)
    }
}

impl SpanSelector {
    fn select<'a>(&self, trace: &'a Trace) -> Vec<Cow<'a, Span>> {
        let kind = match self.kind {
            SelectorKind::Tool => SpanKind::ToolCall,
            SelectorKind::Node => SpanKind::Agent,
            SelectorKind::Handoff => SpanKind::Handoff,
            SelectorKind::Guardrail => SpanKind::Guardrail,
            SelectorKind::Llm => SpanKind::LlmCall,
        };
        let spans = trace.spans.iter().filter(|span| span.kind == kind && span.name == self.name);
        let calls = trace
            .tool_calls()
            .filter(|call| kind == SpanKind::ToolCall && call.tool_name == self.name);
        spans.map(Cow::Borrowed).chain(calls.map(span_of).map(Cow::Owned)).collect()
    }
}

fn span_of(call: &ToolUse) -> Span {
    let arguments = if call.arguments.is_null() { json!({}) } else { call.arguments.clone() };
    let each = call.arguments.as_object().into_iter().flatten();
    let mut attributes = Map::from_iter([("tool.args".to_owned(), arguments)]);
    attributes.extend(each.map(|(name, value)| (format!("tool.args.{name}"), value.clone())));
    Span { kind: SpanKind::ToolCall, name: call.tool_name.clone(), attributes, ..Span::default() }
}

fn field_text(span: &Span, field: &str) -> Option<String> {
    let (key, path) = field.split_once('.').unwrap_or((field, ""));
    let whole = match key {
        "name" => json!(span.name),
        "attributes" => json!(span.attributes),
        "metadata" => json!(span.metadata),
        "graph_state" => json!(span.graph_state),
        "tool_calls" => json!(span.tool_calls),
        "llm_calls" => json!(span.llm_calls),
        "guardrail_triggered" => json!(span.guardrail_triggered),
        _ => json!(span).get_mut(key)?.take(),
    };
    let descends = matches!(key, "attributes" | "metadata") && !path.is_empty();
    let value = if descends { nested(&whole, path)? } else { &whole };
    (!value.is_null()).then(|| python_text(value))
}

impl SpanAssert {
    /// Why it could never be decided.
    pub fn flaw(&self) -> Option<String> {
        let key = self.field.split('.').next().unwrap_or_default();
        if !FIELDS.contains(&key) {
            return Some(format!("a span has no field `{key}`; it has {}", FIELDS.join(", ")));
        }
        match (self.test, &self.value) {
            (SpanTest::LlmJudge, _) => {
                self.rule.is_none().then(|| "`llm_judge` needs a `rule`".into())
            }
            (_, None) => Some("this assert needs a `value`".into()),
            (SpanTest::Regex, Some(source)) => Pattern::new(source).err(),
            _ => None,
        }
    }

    /// `None` when it is for the judge.
    fn check(&self, text: Option<&str>, span: &str) -> Option<Finding> {
        let subject = format!("{} of \"{span}\"", self.field);
        let Some(text) = text else {
            return Some(Finding::Broken(format!("{subject} is missing")));
        };
        let value = self.value.as_deref().unwrap_or_default();
        let (passes, verb) = match self.test {
            SpanTest::Contains => (text.contains(value), "lacks"),
            SpanTest::NotContains => (!text.contains(value), "contains"),
            SpanTest::Equals => (text == value, "is not"),
            SpanTest::Regex => {
                let search = |pattern: Pattern| pattern.search(text, &subject);
                return Some(Pattern::new(value).map_or_else(Finding::Undecided, search));
            }
            SpanTest::LlmJudge => return None,
        };
        Some(Finding::of(passes, || {
            format!("{subject} {verb} {}: it is {}", quoted([value]), quoted([text]))
        }))
    }
}
