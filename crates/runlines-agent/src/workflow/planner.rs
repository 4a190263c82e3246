//! Getting a valid graph of steps from a model.

use std::collections::HashSet;

use runlines_core::Message;
use runlines_core::text::text_of;
use runlines_llm::Request;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Step;
use super::plan::MOST_STEPS;
use crate::delegation::Subagent;
use crate::turn::Parent;
use crate::{Fatal, Model, ToolError, prompts};

const MOST_ASKS: usize = 2;
const MOST_RETRIES: u32 = 3;

/// Ids are values, since models write numbers as readily as strings.
#[derive(Deserialize)]
struct Planned {
    id: Option<Value>,
    title: Option<String>,
    description: Option<String>,
    depends_on: Option<Vec<Value>>,
    max_retries: Option<u32>,
}

pub(super) async fn plan(
    parent: &Parent<'_>,
    task: &str,
    model: Option<&str>,
) -> Result<Vec<Step>, Fatal> {
    let tools = Subagent::default().tool_names(parent).await?;
    let mut problem = String::new();
    for ask in 1..=MOST_ASKS {
        let prompt =
            json!({"task": task, "tools": tools, "problem": problem, "most_steps": MOST_STEPS});
        let messages = [Message::user(prompts::PLANNER.render(prompt))];
        let asker = parent.id_of(&format!("planner-{ask}"));
        let reply = parent.model_for(&asker, model).reply(Request::new(&messages)).await?;
        match steps_in(&reply.message.text()) {
            Ok(steps) => return Ok(steps),
            Err(why) => problem = why,
        }
    }
    Err(ToolError(format!("no usable plan in {MOST_ASKS} tries: {problem}")).into())
}

fn steps_in(reply: &str) -> Result<Vec<Step>, String> {
    let array = reply.find('[').zip(reply.rfind(']')).and_then(|(from, to)| reply.get(from..=to));
    let planned: Vec<Planned> =
        serde_json::from_str(array.ok_or("the reply contains no JSON array")?)
            .map_err(|error| format!("the reply is not an array of steps: {error}"))?;
    if !(1..=MOST_STEPS).contains(&planned.len()) {
        return Err(format!("a plan has 1 to {MOST_STEPS} steps, not {}", planned.len()));
    }
    let steps: Vec<_> = planned.into_iter().zip(1..).map(step_of).collect::<Result<_, _>>()?;
    validate(&steps)?;
    Ok(steps)
}

fn step_of((planned, number): (Planned, usize)) -> Result<Step, String> {
    let id = planned.id.as_ref().map_or_else(|| format!("step-{number}"), text_of);
    let description = planned.description.or_else(|| planned.title.clone());
    Ok(Step {
        description: description.ok_or_else(|| format!("{id} has no description"))?,
        title: planned.title.unwrap_or_else(|| id.clone()),
        depends_on: planned.depends_on.iter().flatten().map(text_of).collect(),
        max_retries: planned.max_retries.unwrap_or(0).min(MOST_RETRIES),
        id,
        ..Step::default()
    })
}

fn validate(steps: &[Step]) -> Result<(), String> {
    let mut waiting = HashSet::new();
    if let Some(twin) = steps.iter().find(|step| !waiting.insert(&step.id)) {
        return Err(format!("two steps have the id {:?}", twin.id));
    }
    for step in steps {
        if let Some(unknown) = step.depends_on.iter().find(|id| !waiting.contains(id)) {
            return Err(format!("{} depends on {unknown:?}, which is not a step", step.id));
        }
    }
    while let Some(free) = steps.iter().find(|step| {
        waiting.contains(&step.id) && step.depends_on.iter().all(|id| !waiting.contains(id))
    }) {
        waiting.remove(&free.id);
    }
    match steps.iter().find(|step| waiting.contains(&step.id)) {
        Some(stuck) => Err(format!("{} waits on a cycle of steps", stuck.id)),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_is_read_from_among_prose_with_its_defaults() {
        let reply = "Sure:\n```json\n[{\"id\": 1, \"title\": \"a\"}, {\"description\": \"b\", \"depends_on\": [1]}]\n```";
        let steps = steps_in(reply).unwrap();
        assert_eq!((steps[0].id.as_str(), steps[0].description.as_str()), ("1", "a"));
        assert_eq!(
            (steps[1].title.as_str(), &steps[1].depends_on[..]),
            ("step-2", &["1".into()][..])
        );
    }

    #[test]
    fn a_plan_that_could_not_end_is_refused() {
        let step = |id, on| format!(r#"{{"id": "{id}", "title": "t", "depends_on": [{on}]}}"#);
        let problem = |steps: &[String]| steps_in(&format!("[{}]", steps.join(","))).unwrap_err();
        assert_eq!(
            problem(&[step("a", "\"b\""), step("b", "\"a\"")]),
            "a waits on a cycle of steps"
        );
        assert_eq!(problem(&[step("a", "\"z\"")]), "a depends on \"z\", which is not a step");
        assert_eq!(problem(&[step("a", ""), step("a", "")]), "two steps have the id \"a\"");
        assert_eq!(problem(&[]), "a plan has 1 to 32 steps, not 0");
    }
}
