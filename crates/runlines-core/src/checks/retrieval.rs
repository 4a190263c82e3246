//! The `retrieval` block: what a search tool brings back.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::block::Block;
use super::definition::{Check, Decide, block};
use super::finding::{CheckOutput, Finding, Seen, found_and_missing, owned, quoted};
use super::{CheckInfo, CheckResult, Column, Demand, Details, FailureKind, Layer, Reads};
use crate::compat::python_text;
use crate::fold::{FoldedText, fold};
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

block! {
    pub struct Retrieval {
        /// The tool whose results are checked.
        #[serde(deserialize_with = "bounded::name")]
        tool: String = Check::setting(Column::None),
        /// When the tool finds nothing, the agent must say so and not answer anyway.
        #[serde(default)]
        forbid_empty: bool = FORBID_EMPTY,
        /// The fewest results, over all calls. They must be lists.
        #[serde(default)]
        min_results: Option<usize> = MIN_RESULTS,
        /// The results contain all of these, in any letter case.
        #[serde(default, deserialize_with = "bounded::terms")]
        expected_sources: Vec<String> = EXPECTED_SOURCES,
        /// Note which of the expected terms the results lack. It never warns.
        #[serde(default)]
        facts_in_context: bool = Check::setting(Column::None),
        /// The form of a result. By default, text that contains JSON is read as JSON.
        #[serde(default)]
        result_format: Option<ResultFormat> = Check::setting(Column::None),
        /// Whole results that mean that nothing was found.
        #[serde(default)]
        empty_markers: Vec<String> = Check::setting(Column::None),
        /// Phrases that make an answer a refusal, in place of the usual English ones.
        #[serde(default, deserialize_with = "bounded::terms")]
        refusal_markers: Vec<String> = Check::setting(Column::None),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResultFormat {
    List,
    Json,
    Text,
}

type Results<'a> = [Cow<'a, Value>];

const FORBID_EMPTY: Check<Retrieval> = Check {
    info: CheckInfo { demand: Demand::Limit, failure: FailureKind::Other, ..EXPECTED_SOURCES.info },
    decide: Decide::Code(|block, evidence| {
        block.on_results(evidence.trace, |results| block.check_empty(results, evidence.answer()))
    }),
    mock: |_, _| {},
};

const MIN_RESULTS: Check<Retrieval> = Check {
    info: CheckInfo { message_varies: true, ..EXPECTED_SOURCES.info },
    decide: Decide::Code(|block, evidence| {
        let least = block.min_results?;
        block.on_results(evidence.trace, |results| check_count(results, least))
    }),
    mock: |_, _| {},
};

const EXPECTED_SOURCES: Check<Retrieval> = Check {
    info: CheckInfo {
        demand: Demand::Expectation,
        reads: Reads::Everything,
        failure: FailureKind::NotCovered,
        message_varies: false,
        column: Column::None,
    },
    decide: Decide::Code(|block, evidence| {
        block.on_results(evidence.trace, |results| block.check_sources(results))
    }),
    mock: |_, _| {},
};

impl Block for Retrieval {
    const LAYER: Layer = Layer::Retrieval;

    fn is_hard(&self) -> bool {
        false
    }
}

impl Retrieval {
    fn on_results(
        &self,
        trace: &Trace,
        check: impl FnOnce(&Results<'_>) -> CheckOutput,
    ) -> Option<CheckOutput> {
        Some(self.results(trace).map_or_else(Into::into, |results| check(&results)))
    }

    /// `facts_in_context`, which is a note about another block's terms and decides nothing.
    pub(super) fn note_facts<'a>(
        &self,
        terms: impl Iterator<Item = &'a String>,
        trace: &Trace,
    ) -> Option<CheckResult> {
        let results = self.facts_in_context.then(|| self.results(trace))?.ok()?;
        let terms = Vec::from_iter(terms);
        let (_, ungrounded) = found_and_missing(terms.iter().copied(), &joined(&results));
        let note = format!("expected terms that the results lack: {}", quoted(&ungrounded));
        let details = json!({"terms": terms, "ungrounded": ungrounded, "informational": true});
        Some(Finding::Inapplicable(note).with(details).result(
            Self::LAYER,
            "facts_in_context",
            false,
        ))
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

    fn check_empty(&self, results: &Results<'_>, answer: &str) -> CheckOutput {
        let empty = results.iter().all(|result| self.is_nothing(result));
        let refused = self.is_refusal(answer);
        let violated = empty && !refused && !answer.trim().is_empty();
        let why = || format!("\"{}\" found nothing, yet the agent answered", self.tool);
        let details = Details::Search { empty, violated, refusal_detected: refused };
        CheckOutput { details, ..Finding::of(!violated, why).into() }
    }

    fn check_sources(&self, results: &Results<'_>) -> CheckOutput {
        let (found, missing) = found_and_missing(&self.expected_sources, &joined(results));
        let finding =
            Finding::of(missing.is_empty(), || format!("the results lack {}", quoted(&missing)));
        let output = finding.with(json!({"found": found, "missing": missing}));
        CheckOutput { missing: owned(missing), ..output }
    }
}

fn joined(results: &Results<'_>) -> String {
    let text =
        |result: &Cow<'_, Value>| result.as_str().map_or_else(|| result.to_string(), str::to_owned);
    let texts: Vec<_> = results.iter().filter(|result| !result.is_null()).map(text).collect();
    texts.join("\n")
}

fn check_count(results: &Results<'_>, least: usize) -> CheckOutput {
    let Some(total) =
        results.iter().map(|result| result.as_array().map(Vec::len)).sum::<Option<usize>>()
    else {
        let why = "the results are not lists, so they cannot be counted";
        return Finding::Undecided(why.into()).into();
    };
    let why = || format!("{}, fewer than {least}", counted(total, "result"));
    Finding::of(total >= least, why).with(json!({"actual": total, "min": least}))
}
