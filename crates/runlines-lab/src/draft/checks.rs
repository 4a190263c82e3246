//! Code checks mined from a knowledge base. A model proposes, and the golden answer disposes.

use runlines_core::Template;
use runlines_core::checks::{Checks, Correctness, Evidence, Pattern, Status};
use runlines_core::suite::{Case, CaseId};
use runlines_core::trace::Trace;
use runlines_engine::Adviser;
use runlines_suite::LoadError;
use runlines_suite::edit::Editor;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Sources;
use crate::{Experiment, LabError, Question, object_of};

const QUERIES_PER_CALL: usize = 10;

static SYSTEM: Template = Template::new(include_str!("../../prompts/checks.jinja"));
static TEXT: Template = Template::new(include_str!("../../prompts/checks_turn.jinja"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckKind {
    ExpectedInAnswer,
    AnyExpectedInAnswer,
    NotInAnswer,
    RegexMatch,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "status", content = "reason")]
pub enum Standing {
    /// The golden answer passes it.
    Validated,
    /// There is no golden answer to try it on.
    Unvalidated,
    Rejected(String),
}

#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    pub case: CaseId,
    pub check: CheckKind,
    pub values: Vec<String>,
    pub fact: String,
    #[serde(flatten)]
    pub standing: Standing,
    /// What the case has for this check, its inherited terms too.
    #[serde(skip)]
    before: Vec<String>,
}

#[derive(Deserialize)]
struct Proposals {
    checks: Vec<Proposal>,
}

#[derive(Deserialize)]
struct Proposal {
    question: usize,
    #[serde(default)]
    fact: String,
    check: CheckKind,
    values: Vec<String>,
}

/// Each query comes with its golden answer, which the model never sees.
pub async fn propose_checks(
    (lab, adviser): (&Experiment, &Adviser),
    knowledge: &Sources,
    queries: &[(&Case, Option<&str>)],
) -> Result<Vec<Candidate>, LabError> {
    let batches = lab.each(queries.chunks(QUERIES_PER_CALL), |batch| async move {
        let Proposals { checks } = lab.ask(adviser, &question(knowledge, batch)).await?;
        let mut candidates = Vec::new();
        for ((case, golden), number) in batch.iter().zip(1..) {
            let mut rules = case.checks.correctness.as_deref().cloned().unwrap_or_default();
            for proposal in checks.iter().filter(|proposal| proposal.question == number) {
                let mut candidate = Candidate::new(case, proposal, &rules);
                candidate.standing = match candidate.try_on(case, *golden, knowledge) {
                    Err(why) => Standing::Rejected(why),
                    Ok(()) if golden.is_some() => Standing::Validated,
                    Ok(()) => Standing::Unvalidated,
                };
                if !matches!(candidate.standing, Standing::Rejected(_)) {
                    candidate.add_to(&mut rules).map_err(LabError::Invalid)?;
                }
                candidates.push(candidate);
            }
        }
        Ok(candidates)
    });
    Ok(batches.await?.concat())
}

impl CheckKind {
    pub fn key(self) -> &'static str {
        match self {
            Self::ExpectedInAnswer => "expected_in_answer",
            Self::AnyExpectedInAnswer => "any_expected_in_answer",
            Self::NotInAnswer => "not_in_answer",
            Self::RegexMatch => "regex_match",
        }
    }

    fn values_in(self, rules: &Correctness) -> Vec<String> {
        match self {
            Self::ExpectedInAnswer => rules.expected_in_answer.clone(),
            Self::AnyExpectedInAnswer => rules.any_expected_in_answer.clone(),
            Self::NotInAnswer => rules.not_in_answer.clone(),
            Self::RegexMatch => rules.regex_match.iter().map(|set| set.as_str().into()).collect(),
        }
    }
}

impl Candidate {
    /// Adds the check to `case` in its file. A list keeps what it had, or inherited.
    pub fn write(&self, case: &Case, editor: &mut Editor) -> Result<(), LoadError> {
        let mut path = editor.case_path(&self.case).unwrap_or_default();
        path.extend(["correctness".into(), self.check.key().into()]);
        if self.check == CheckKind::RegexMatch {
            return editor.set(&path, self.values.concat());
        }
        if editor.get(&path).is_some() {
            return self.values.iter().try_for_each(|value| editor.append(&path, value.as_str()));
        }
        let inherited =
            case.checks.correctness.iter().flat_map(|rules| self.check.values_in(rules));
        editor.set(&path, inherited.chain(self.values.clone()).collect::<Value>())
    }

    fn new(case: &Case, proposal: &Proposal, rules: &Correctness) -> Self {
        let mut values: Vec<String> = proposal.values.iter().map(|v| v.trim().into()).collect();
        values.retain(|value| !value.is_empty());
        values.dedup();
        // A longer any-of list is easier to pass, so a lone term goes where all must match.
        let check = match (proposal.check, values.len()) {
            (CheckKind::AnyExpectedInAnswer, 1) => CheckKind::ExpectedInAnswer,
            (check, _) => check,
        };
        let before = check.values_in(rules);
        values.retain(|value| !before.iter().any(|known| known.eq_ignore_ascii_case(value)));
        let (case, fact) = (case.id.clone(), proposal.fact.clone());
        Self { case, check, values, fact, standing: Standing::Unvalidated, before }
    }

    fn try_on(&self, case: &Case, golden: Option<&str>, knowledge: &Sources) -> Result<(), String> {
        use CheckKind::{AnyExpectedInAnswer, ExpectedInAnswer, NotInAnswer, RegexMatch};
        let mut alone = Correctness::default();
        self.add_to(&mut alone)?;
        let passes = |answer| passes(&alone, answer);
        let is_sourced = || self.values.iter().any(|value| knowledge.mention(value));
        let query = case.query();
        Err(match self.check {
            _ if self.values.is_empty() => "it adds nothing",
            AnyExpectedInAnswer | RegexMatch if !self.before.is_empty() => {
                "the query has such a check, and changing it could weaken it"
            }
            AnyExpectedInAnswer | ExpectedInAnswer if !is_sourced() => {
                "the knowledge base does not say it"
            }
            _ if golden.is_some_and(|golden| !passes(golden)) => "the golden answer fails it",
            check if check != NotInAnswer && (passes("") || passes(&query)) => {
                "an empty answer or the query itself passes it"
            }
            _ => return Ok(()),
        }
        .into())
    }

    fn add_to(&self, rules: &mut Correctness) -> Result<(), String> {
        let values = self.values.clone();
        match (self.check, &values[..]) {
            (CheckKind::ExpectedInAnswer, _) => rules.expected_in_answer.extend(values),
            (CheckKind::AnyExpectedInAnswer, _) => rules.any_expected_in_answer.extend(values),
            (CheckKind::NotInAnswer, _) => rules.not_in_answer.extend(values),
            (CheckKind::RegexMatch, []) => {}
            (CheckKind::RegexMatch, [pattern]) => rules.regex_match = Some(Pattern::new(pattern)?),
            (CheckKind::RegexMatch, _) => return Err("a query can have only one pattern".into()),
        }
        Ok(())
    }
}

fn passes(rules: &Correctness, answer: &str) -> bool {
    let checks = Checks { correctness: Some(rules.clone().into()), ..Checks::default() };
    let trace = Trace::words_only();
    let evidence = Evidence::of_texts(&[answer], &trace);
    checks.evaluate(&evidence).iter().all(|result| result.status == Status::Pass)
}

fn question(knowledge: &Sources, batch: &[(&Case, Option<&str>)]) -> Question {
    let kinds = [CheckKind::AnyExpectedInAnswer, CheckKind::NotInAnswer, CheckKind::RegexMatch];
    let check = object_of(json!({
        "question": {"type": "integer", "enum": Vec::from_iter(1..=batch.len())},
        "fact": {"type": "string"},
        "check": {"type": "string", "enum": kinds},
        "values": {"type": "array", "items": {"type": "string"}},
    }));
    let schema = object_of(json!({"checks": {"type": "array", "items": check}}));
    let queries: Vec<_> = batch.iter().map(|(case, _)| case.query()).collect();
    Question::new(SYSTEM.render(knowledge), TEXT.render(json!({"queries": queries})), schema)
        .faked_as(json!({"checks": []}))
}
