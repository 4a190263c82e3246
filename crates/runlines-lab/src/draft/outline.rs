//! A first suite, drafted by a model from a project's code, prompts and documents.

use std::collections::HashSet;

use runlines_core::Template;
use runlines_engine::Adviser;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Sources;
use crate::{Experiment, LabError, Question, object_of};

static SYSTEM: Template = Template::new(include_str!("../../prompts/outline.jinja"));
static TEXT: Template = Template::new(include_str!("../../prompts/outline_turn.jinja"));

/// What the model is shown.
#[derive(Serialize)]
pub struct Outline<'a> {
    pub project: &'a Sources,
    pub knowledge: &'a Sources,
    pub description: Option<&'a str>,
}

#[derive(Deserialize)]
struct Draft {
    queries: Vec<Query>,
    #[serde(default)]
    personas: Vec<Persona>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    query: String,
    terms: Vec<String>,
    tools: Vec<String>,
    rule: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Persona {
    id: String,
    description: String,
    scenarios: Vec<Scenario>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Scenario {
    id: String,
    goal: String,
    pass: Vec<String>,
    fail: Vec<String>,
}

/// Gives a suite's `queries` and `personas`. Each case has a check, and no term or tool that the
/// files do not contain.
pub async fn outline_suite(
    (lab, adviser): (&Experiment, &Adviser),
    outline: &Outline<'_>,
) -> Result<[Vec<Value>; 2], LabError> {
    let question = Question::new(SYSTEM.render(()), TEXT.render(outline), schema());
    let Draft { queries, personas } =
        lab.ask(adviser, &question.faked_as(json!({"queries": []}))).await?;
    let (mut asked, mut ids) = (HashSet::new(), HashSet::new());
    let queries = queries.into_iter().filter(|query| asked.insert(query.query.trim().to_owned()));
    let queries = queries.filter_map(|query| query.entry(outline)).collect();
    Ok([queries, personas.into_iter().filter_map(|persona| persona.entry(&mut ids)).collect()])
}

impl Query {
    fn entry(self, outline: &Outline<'_>) -> Option<Value> {
        let query = filled([self.query]).pop()?;
        let is_known =
            |term: &String| outline.project.mention(term) || outline.knowledge.mention(term);
        let mut terms = filled(self.terms);
        terms.retain(|term| !query.to_lowercase().contains(&term.to_lowercase()));
        let mut entry = json!({"query": query});
        if terms.iter().any(is_known) {
            entry["correctness"] = json!({"any_expected_in_answer": terms});
        } else {
            entry["correctness"] = json!({"llm_judge": [{"rule": filled([self.rule]).pop()?}]});
        }
        let mut tools = filled(self.tools);
        tools.retain(|tool| outline.project.mention(tool));
        if !tools.is_empty() {
            entry["path"] = json!({"expected_tools": tools});
        }
        Some(entry)
    }
}

impl Persona {
    fn entry(self, taken: &mut HashSet<String>) -> Option<Value> {
        let mut ids = HashSet::new();
        let scenarios =
            self.scenarios.into_iter().filter_map(|Scenario { id, goal, pass, fail }| {
                let grades = [("pass", filled(pass)), ("fail", filled(fail))];
                let grades: Value =
                    grades.into_iter().filter(|(_, list)| !list.is_empty()).collect();
                let goal = filled([goal]).pop().filter(|_| grades != json!({}))?;
                Some(json!({"id": unique_id(&id, &mut ids), "goal": goal, "grades": grades}))
            });
        let scenarios = Some(Vec::from_iter(scenarios)).filter(|all| !all.is_empty())?;
        let (id, description) = (unique_id(&self.id, taken), filled([self.description]).concat());
        Some(json!({"id": id, "description": description, "scenarios": scenarios}))
    }
}

/// The texts that are not blank, with nothing that a suite would take for a variable.
pub(super) fn filled(texts: impl IntoIterator<Item = String>) -> Vec<String> {
    let plain = texts.into_iter().map(|text| text.trim().replace("{{", "{ {").replace("${", "$ {"));
    plain.filter(|text| !text.is_empty()).collect()
}

pub(super) fn unique_id(wanted: &str, taken: &mut HashSet<String>) -> String {
    let words = wanted.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let stem = Vec::from_iter(words).join("-").to_lowercase();
    let numbered =
        (2..).map(|number| format!("{stem}-{number}").trim_start_matches('-').to_owned());
    let mut ids = [stem.clone()].into_iter().chain(numbered);
    ids.find(|id| !id.is_empty() && taken.insert(id.clone())).unwrap_or_default()
}

fn schema() -> Value {
    let list = |items| json!({"type": "array", "items": items});
    let text = json!({"type": "string"});
    let texts = list(text.clone());
    let query = object_of(json!({"query": text, "terms": texts, "tools": texts, "rule": text}));
    let scenario = object_of(json!({"id": text, "goal": text, "pass": texts, "fail": texts}));
    let persona = object_of(json!({"id": text, "description": text, "scenarios": list(scenario)}));
    object_of(json!({"queries": list(query), "personas": list(persona)}))
}
