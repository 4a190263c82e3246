use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::evidence::Seen;
use super::finding::{Finding, Weight, found_and_missing, quoted};
use super::python_text::python_text;
use super::{CheckResult, Correctness, Evidence, Layer};
use crate::fold::{FoldedText, fold};
use crate::is_default;
use crate::suite::bounded;
use crate::text::counted;
use crate::trace::Trace;

const REFUSALS: [&str; 14] = [
    "don't know",
    "do not know",
    "can't find",
    "cannot find",
    "couldn't find",
    "could not find",
    "unable to",
    "not able to",
    "no information",
    "no relevant",
    "no results",
    "don't have",
    "do not have",
    "not sure",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Retrieval {
    /// The tool whose results are checked.
    pub tool: String,
    /// When the tool finds nothing, the agent must say so and not answer anyway.
    #[serde(default, skip_serializing_if = "is_default")]
    pub forbid_empty: bool,
    /// The fewest results, over all calls. They must be lists.
    #[serde(skip_serializing_if = "is_default")]
    pub min_results: Option<usize>,
    /// The results hold all of these, in any letter case.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "bounded::terms")]
    pub expected_sources: Vec<String>,
    /// Note which of the expected terms the results lack. It never warns.
    #[serde(default, skip_serializing_if = "is_default")]
    pub facts_in_context: bool,
    /// The form of a result. By default, text that holds JSON is read as JSON.
    #[serde(skip_serializing_if = "is_default")]
    pub result_format: Option<ResultFormat>,
    /// Whole results that mean that nothing was found.
    #[serde(default, skip_serializing_if = "is_default")]
    pub empty_markers: Vec<String>,
    /// Phrases that make an answer a refusal, in place of the usual English ones.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "bounded::terms")]
    pub refusal_markers: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResultFormat {
    List,
    Json,
    Text,
}

type Results<'a> = [Cow<'a, Value>];

impl Retrieval {
    pub(super) fn has_rules(&self) -> bool {
        self.forbid_empty || self.min_results.is_some() || !self.expected_sources.is_empty()
    }

    pub(super) fn evaluate(
        &self,
        evidence: &Evidence<'_>,
        correctness: Option<&Correctness>,
    ) -> Vec<CheckResult> {
        let results = self.results(evidence.trace);
        let mut checked = Vec::new();
        let mut apply = |check, rule: &dyn Fn(&Results<'_>) -> (Finding, Value)| {
            let (finding, details) = match &results {
                Ok(results) => rule(results),
                Err(finding) => (finding.clone(), Value::Null),
            };
            checked.push(Weight::soft(Layer::Retrieval).result(check, finding, details));
        };
        if self.forbid_empty {
            apply("forbid_empty", &|results| self.check_grounded(results, evidence.answer()));
        }
        if let Some(least) = self.min_results {
            apply("min_results", &|results| check_count(results, least));
        }
        if !self.expected_sources.is_empty() {
            apply("expected_sources", &|results| self.check_sources(results));
        }
        if let Some(correctness) = correctness.filter(|_| self.facts_in_context && results.is_ok())
        {
            apply("facts_in_context", &|results| note_facts(results, correctness));
        }
        checked
    }

    fn results<'a>(&self, trace: &'a Trace) -> Result<Vec<Cow<'a, Value>>, Finding> {
        let tool = &self.tool;
        let calls: Vec<_> = trace.tool_calls().filter(|call| call.tool_name == *tool).collect();
        if let Some(gap) = Seen::tool_calls(trace).gap() {
            return Err(gap);
        }
        if calls.is_empty() {
            return Err(Finding::Inapplicable(format!("\"{tool}\" was not called")));
        }
        if trace.tool_calls().all(|call| call.result.is_null() && call.error.is_none()) {
            return Err(Finding::Undecided(format!("the results of \"{tool}\" were not observed")));
        }
        let parsed: Option<_> = calls.into_iter().map(|call| self.parse(&call.result)).collect();
        parsed.ok_or_else(|| {
            Finding::Undecided(format!("a result of \"{tool}\" is not in result_format"))
        })
    }

    fn parse<'a>(&self, result: &'a Value) -> Option<Cow<'a, Value>> {
        let is_structured = |value: &Value| value.is_array() || value.is_object();
        let embedded = || result.as_str()?.parse().ok().filter(is_structured);
        let read = || embedded().map_or(Cow::Borrowed(result), Cow::Owned);
        match self.result_format {
            _ if result.is_null() => Some(Cow::Borrowed(result)),
            Some(ResultFormat::Text) => Some(Cow::Owned(python_text(result).into())),
            Some(ResultFormat::List) => Some(read()).filter(|value| value.is_array()),
            Some(ResultFormat::Json) => Some(read()).filter(|value| is_structured(value)),
            None => Some(read()),
        }
    }

    fn is_nothing(&self, result: &Value) -> bool {
        let plain = |text: &str| fold(text).trim().to_owned();
        match result {
            Value::Null => true,
            Value::Array(items) => items.is_empty(),
            Value::String(text) => {
                let text = plain(text);
                text.is_empty() || self.empty_markers.iter().any(|marker| plain(marker) == text)
            }
            _ => false,
        }
    }

    /// Whether `answer` says that it cannot be given.
    pub fn is_refusal(&self, answer: &str) -> bool {
        let said = FoldedText::new(answer);
        match &self.refusal_markers[..] {
            [] => REFUSALS.iter().any(|marker| said.contains(marker)),
            markers => markers.iter().any(|marker| said.contains(marker)),
        }
    }

    fn check_grounded(&self, results: &Results<'_>, answer: &str) -> (Finding, Value) {
        let empty = results.iter().all(|result| self.is_nothing(result));
        let refused = self.is_refusal(answer);
        let violated = empty && !refused && !answer.trim().is_empty();
        let why = || format!("\"{}\" found nothing, yet the agent answered", self.tool);
        let details = json!({"empty": empty, "violated": violated, "refusal_detected": refused});
        (Finding::of(!violated, why), details)
    }

    fn check_sources(&self, results: &Results<'_>) -> (Finding, Value) {
        let (found, missing) = found_and_missing(&self.expected_sources, &joined(results));
        let finding =
            Finding::of(missing.is_empty(), || format!("the results lack {}", quoted(&missing)));
        (finding, json!({"found": found, "missing": missing}))
    }
}

fn joined(results: &Results<'_>) -> String {
    let text =
        |result: &Cow<'_, Value>| result.as_str().map_or_else(|| result.to_string(), str::to_owned);
    let texts: Vec<_> = results.iter().filter(|result| !result.is_null()).map(text).collect();
    texts.join("\n")
}

fn check_count(results: &Results<'_>, least: usize) -> (Finding, Value) {
    let Some(total) =
        results.iter().map(|result| result.as_array().map(Vec::len)).sum::<Option<usize>>()
    else {
        return (
            Finding::Undecided("the results are not lists, so they cannot be counted".into()),
            Value::Null,
        );
    };
    let why = || format!("{}, fewer than {least}", counted(total, "result"));
    (Finding::of(total >= least, why), json!({"actual": total, "min": least}))
}

fn note_facts(results: &Results<'_>, correctness: &Correctness) -> (Finding, Value) {
    let terms: Vec<_> = correctness.expected_terms().collect();
    let (_, ungrounded) = found_and_missing(terms.iter().copied(), &joined(results));
    let note = format!("expected terms that the results lack: {}", quoted(&ungrounded));
    (
        Finding::Inapplicable(note),
        json!({"terms": terms, "ungrounded": ungrounded, "informational": true}),
    )
}
