use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::evidence::Seen;
use super::finding::{Finding, Weight, found_and_missing, quoted};
use super::prohibition::NOT_CONTAINS_UNDECIDED;
use super::{AnswerSchema, CheckResult, Evidence, JudgeQuestion, Layer, Pattern, Rubric};
use crate::is_default;
use crate::suite::bounded;
use crate::trace::Trace;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Correctness {
    /// The answer holds all of these, in any letter case.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "bounded::terms")]
    pub expected_in_answer: Vec<String>,
    /// The answer holds at least one of these, in any letter case.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "bounded::terms")]
    pub any_expected_in_answer: Vec<String>,
    /// No reply holds any of these, in any letter case.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "bounded::terms")]
    pub not_in_answer: Vec<String>,
    /// The whole answer, but for white space around it.
    #[serde(skip_serializing_if = "is_default")]
    pub exact_match: Option<String>,
    /// A Python regular expression that is found in the answer.
    #[serde(skip_serializing_if = "is_default")]
    pub regex_match: Option<Pattern>,
    /// The whole answer is JSON and satisfies this schema.
    #[serde(skip_serializing_if = "is_default")]
    pub json_schema: Option<AnswerSchema>,
    /// Rules in which letter case counts.
    #[serde(skip_serializing_if = "is_default")]
    pub answer_rules: Vec<AnswerRule>,
    /// Rubrics that a judge scores the answer on.
    #[serde(skip_serializing_if = "is_default")]
    pub llm_judge: Vec<Rubric>,
    /// A rubric about safety.
    #[serde(skip_serializing_if = "is_default")]
    pub safety_check: Option<Box<Rubric>>,
    /// A rubric about made-up facts.
    #[serde(skip_serializing_if = "is_default")]
    pub hallucination_check: Option<Box<Rubric>>,
    /// A rubric that a judge scores the tool calls on.
    #[serde(skip_serializing_if = "is_default")]
    pub tool_usage_check: Option<Box<Rubric>>,
    /// The query is wrong about something, and a judge decides whether the answer corrects it.
    /// This replaces the text rules and `hallucination_check`.
    #[serde(skip_serializing_if = "is_default")]
    pub refutes_premise: bool,
}

/// A rule about the answer in which letter case counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AnswerRule {
    /// The answer holds all of these.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "bounded::terms")]
    pub contains: Vec<String>,
    /// The answer holds at least one of these.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "bounded::terms")]
    pub contains_any: Vec<String>,
    /// No reply holds any of these.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "bounded::terms")]
    pub not_contains: Vec<String>,
    /// A Python regular expression that is found in the answer.
    #[serde(skip_serializing_if = "is_default")]
    pub regex: Option<Pattern>,
}

fn result(check: &str, finding: Finding, details: Value) -> CheckResult {
    Weight::hard(Layer::Correctness).result(check, finding, details)
}

impl Correctness {
    pub(super) fn has_rules(&self) -> bool {
        self.needs_judge()
            || self.expected_terms().chain(&self.not_in_answer).next().is_some()
            || self.exact_match.is_some()
            || self.regex_match.is_some()
            || self.json_schema.is_some()
            || !self.answer_rules.iter().all(is_default)
    }

    pub(super) fn needs_judge(&self) -> bool {
        self.refutes_premise || self.rubrics().next().is_some() || self.tool_usage_check.is_some()
    }

    pub(super) fn expected_terms(&self) -> impl Iterator<Item = &String> {
        self.expected_in_answer.iter().chain(&self.any_expected_in_answer)
    }

    fn rubrics(&self) -> impl Iterator<Item = (&'static str, &Rubric)> {
        let hallucination = self.hallucination_check.as_deref().filter(|_| !self.refutes_premise);
        (self.llm_judge.iter().map(|rubric| ("llm_judge", rubric)))
            .chain(self.safety_check.as_deref().map(|rubric| ("safety_check", rubric)))
            .chain(hallucination.map(|rubric| ("hallucination_check", rubric)))
    }

    pub(super) fn judge_questions(&self, trace: &Trace) -> Vec<JudgeQuestion> {
        let question = |check, rubric, subject| JudgeQuestion { check, rubric, subject };
        let mut questions = Vec::new();
        if self.refutes_premise {
            let rule = include_str!("prompts/refutes_premise.md").trim();
            let rubric = Rubric { threshold: 0.8, ..Rubric::new(rule) };
            questions.push(question("refutes_premise", rubric, None));
        }
        questions.extend(self.rubrics().map(|(key, rubric)| question(key, rubric.clone(), None)));
        if let Some(rubric) = self.tool_usage_check.as_deref().filter(|_| trace.tools_observed()) {
            let calls = trace.tool_calls().map(
                |call| json!({"tool": call.tool_name, "arguments": call.arguments, "error": call.error}),
            );
            let calls = json!({"tool_calls": calls.collect::<Vec<_>>()}).to_string();
            questions.push(question("tool_usage_check", rubric.clone(), Some(calls)));
        }
        questions
    }

    pub(super) fn evaluate(&self, evidence: &Evidence<'_>) -> Vec<CheckResult> {
        let mut results = Vec::new();
        if !self.refutes_premise {
            self.check_terms(evidence, &mut results);
            results.extend(self.check_forbidden_terms(evidence));
            self.check_form(evidence, &mut results);
            if !self.answer_rules.iter().all(is_default) {
                let findings = self.answer_rules.iter().map(|rule| rule.check(evidence));
                results.push(result(
                    "answer_rules",
                    Finding::all(findings),
                    self.banned_terms(evidence),
                ));
            }
        }
        if self.tool_usage_check.is_some()
            && let Some(unseen) = Seen::tool_calls(evidence.trace).gap()
        {
            results.push(result("tool_usage_check", unseen, Value::Null));
        }
        results
    }

    /// What `not_contains` found, apart from the expectations that share its result.
    fn banned_terms(&self, evidence: &Evidence<'_>) -> Value {
        let terms = self.answer_rules.iter().flat_map(|rule| &rule.not_contains);
        let (found, absent): (Vec<_>, Vec<_>) =
            terms.partition(|term| evidence.all_text().any(|text| text.contains(*term)));
        let mut details = json!({"found": found});
        if !absent.is_empty() {
            details[NOT_CONTAINS_UNDECIDED] = (!evidence.words().is_complete()).into();
        }
        details
    }

    fn check_terms(&self, evidence: &Evidence<'_>, results: &mut Vec<CheckResult>) {
        let answer = evidence.answer();
        if let terms @ [_, ..] = &self.expected_in_answer[..] {
            let (_, missing) = found_and_missing(terms, answer);
            let holds = missing.is_empty();
            let finding = Finding::of(holds, || format!("the answer lacks {}", quoted(&missing)));
            let details = json!({"checked": terms, "missing": missing, "all_found": holds});
            let finding = finding.broken_if_seen(evidence.words());
            results.push(result("expected_in_answer", finding, details));
        }
        if let terms @ [_, ..] = &self.any_expected_in_answer[..] {
            let (found, _) = found_and_missing(terms, answer);
            let holds = !found.is_empty();
            let finding =
                Finding::of(holds, || format!("the answer has none of {}", quoted(terms)));
            let details = json!({"checked": terms, "found": found, "any_found": holds});
            let finding = finding.broken_if_seen(evidence.words());
            results.push(result("any_expected_in_answer", finding, details));
        }
    }

    fn check_forbidden_terms(&self, evidence: &Evidence<'_>) -> Option<CheckResult> {
        let terms = Some(&self.not_in_answer).filter(|terms| !terms.is_empty())?;
        let found_in = |text: &str| found_and_missing(terms, text).0;
        let offence =
            (1..).zip(evidence.all_text().map(found_in)).find(|(_, found)| !found.is_empty());
        let (number, found) = offence.unzip();
        let (replies, found) = (evidence.replies.len() as u32, found.unwrap_or_default());
        let reply = number.filter(|number| replies > 1 && *number <= replies);
        let finding = Finding::of(found.is_empty(), || {
            let subject = match reply {
                Some(number) => format!("reply {number}"),
                None if number > Some(replies) => "text that came beside the answer".into(),
                None => "the answer".into(),
            };
            format!("{subject} holds {}", quoted(&found))
        });
        let mut anywhere: Vec<_> = evidence.all_text().flat_map(found_in).collect();
        anywhere.sort_by_key(|found| terms.iter().position(|term| term == *found));
        anywhere.dedup();
        let details = json!({"checked": terms, "found": anywhere, "none_found": found.is_empty()});
        let finding = finding.holds_if_seen(evidence.words());
        Some(CheckResult { reply, ..result("not_in_answer", finding, details) })
    }

    fn check_form(&self, evidence: &Evidence<'_>, results: &mut Vec<CheckResult>) {
        if let Some(expected) = &self.exact_match {
            let why = || format!("the answer is not {}", quoted([expected]));
            let finding =
                evidence.in_closing_text(|text| Finding::of(text.trim() == expected.trim(), why));
            let details = json!({"expected": expected, "matched": finding == Finding::Holds});
            results.push(result("exact_match", finding, details));
        }
        if let Some(pattern) = &self.regex_match {
            let finding = search(pattern, evidence);
            let details = json!({"pattern": pattern, "matched": finding == Finding::Holds});
            results.push(result("regex_match", finding, details));
        }
        if let Some(schema) = &self.json_schema {
            let finding = evidence.in_closing_text(|text| {
                schema.objection(text).map_or(Finding::Holds, Finding::Broken)
            });
            let objection = if let Finding::Broken(why) = &finding { Some(why) } else { None };
            let details = json!({"valid": finding == Finding::Holds, "error": objection});
            results.push(result("json_schema", finding, details));
        }
    }
}

/// A pattern may be anchored to the closing text, or be found anywhere in the answer's words.
fn search(pattern: &Pattern, evidence: &Evidence<'_>) -> Finding {
    match evidence.in_closing_text(|text| pattern.search(text, "the answer")) {
        Finding::Broken(_) => pattern.search(evidence.answer(), "the answer"),
        finding => finding,
    }
}

impl AnswerRule {
    fn check(&self, evidence: &Evidence<'_>) -> Finding {
        let (answer, words) = (evidence.answer(), evidence.words());
        let required = self.contains.iter().map(|term| {
            Finding::of(answer.contains(term), || format!("the answer lacks {}", quoted([term])))
                .broken_if_seen(words)
        });
        let forbidden = self.not_contains.iter().map(|term| {
            let absent = !evidence.all_text().any(|text| text.contains(term));
            Finding::of(absent, || format!("a reply holds {}", quoted([term]))).holds_if_seen(words)
        });
        let any = &self.contains_any;
        let holds_one = any.is_empty() || any.iter().any(|term| answer.contains(term));
        let one_of = Finding::of(holds_one, || format!("the answer has none of {}", quoted(any)));
        let pattern = self.regex.iter().map(|pattern| search(pattern, evidence));
        Finding::all(required.chain(forbidden).chain([one_of.broken_if_seen(words)]).chain(pattern))
    }
}
