//! Rules and scenarios drafted from a policy, one sentence at a time, so that its length is no limit.

use std::collections::HashSet;

use runlines_core::Template;
use runlines_core::text::text_of;
use runlines_engine::Adviser;
use runlines_engine::connect::Tools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Sentence;
use super::outline::{filled, unique_id};
use crate::{Experiment, LabError, Question, object_of};

static RULE: Template = Template::new(include_str!("../../prompts/policy_rule.jinja"));
static RULE_TURN: Template = Template::new(include_str!("../../prompts/policy_rule_turn.jinja"));
static CHECK: Template = Template::new(include_str!("../../prompts/policy_check.jinja"));

#[derive(Default)]
pub struct PolicyDraft {
    pub rules: Vec<Value>,
    pub scenarios: Vec<Value>,
    /// The sentences that gave no rule.
    pub left_out: Vec<String>,
}

/// What the draft must fit.
pub struct Agent<'a> {
    pub tools: &'a Tools,
    pub takes_many_turns: bool,
    /// The ids that its suite's rules and cases have already.
    pub taken_ids: HashSet<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reading {
    is_rule: bool,
    id: String,
    never: String,
    goal: String,
    opening: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CodeCheck {
    kind: String,
    tool: String,
    first_tool: String,
    argument: String,
    limit: Value,
}

pub async fn draft_from_policy(
    (lab, adviser): (&Experiment, &Adviser),
    sentences: &[Sentence],
    mut agent: Agent<'_>,
) -> Result<PolicyDraft, LabError> {
    let read = lab.each(sentences, |sentence| read((lab, adviser), sentence, agent.tools)).await?;
    let mut draft = PolicyDraft::default();
    for (sentence, read) in sentences.iter().zip(read) {
        let Some((reading, path)) = read else {
            draft.left_out.push(sentence.text.clone());
            continue;
        };
        let id = unique_id(&reading.id, &mut agent.taken_ids);
        let [quoted, never, goal, opening] =
            [sentence.text.clone(), reading.never, reading.goal, reading.opening]
                .map(|text| filled([text]).concat());
        draft.rules.push(match path {
            Some(path) => json!({"id": id, "description": quoted, "path": path}),
            None => json!({"id": id, "description": quoted, "never": never}),
        });
        draft.scenarios.push(match agent.takes_many_turns {
            true => json!({"id": id, "goal": goal, "opening_message": opening, "max_turns": 4}),
            false => json!({"id": id, "turns": [opening]}),
        });
    }
    Ok(draft)
}

/// The rule in `sentence`, with its `path` block if code can check it.
async fn read(
    (lab, adviser): (&Experiment, &Adviser),
    sentence: &Sentence,
    tools: &Tools,
) -> Result<Option<(Reading, Option<Value>)>, LabError> {
    let (text, asked) =
        (json!({"type": "string"}), RULE_TURN.render(json!({"sentence": sentence})));
    let schema = json!({"is_rule": {"type": "boolean"}, "id": text, "never": text, "goal": text, "opening": text});
    let question = Question::new(RULE.render(()), asked.clone(), object_of(schema));
    let reading: Reading = lab.ask(adviser, &question).await?;
    let is_whole = [&reading.never, &reading.goal, &reading.opening]
        .iter()
        .all(|text| !text.trim().is_empty());
    if !reading.is_rule || !is_whole {
        return Ok(None);
    } else if tools.is_empty() {
        return Ok(Some((reading, None)));
    }
    let kind =
        json!({"type": "string", "enum": ["none", "order", "over", "under", "forbidden", "claim"]});
    let schema =
        json!({"kind": kind, "tool": text, "first_tool": text, "argument": text, "limit": text});
    let question = Question::new(CHECK.render(json!({"tools": tools})), asked, object_of(schema));
    let path = lab.ask::<CodeCheck>(adviser, &question).await?.path(tools, sentence);
    Ok(Some((reading, path)))
}

impl CodeCheck {
    /// `None` unless the agent has the tools and the argument, and the sentence has the limit. A
    /// check of a name that the model made up could never fail.
    fn path(&self, tools: &Tools, sentence: &Sentence) -> Option<Value> {
        let Self { tool, first_tool, argument, .. } = self;
        let has_argument = tools.get(tool)?.contains(argument);
        Some(match self.kind.as_str() {
            "order" if first_tool != tool => {
                let is_shared = tools.get(first_tool)?.contains(argument) && has_argument;
                let on = if is_shared { format!(" on {argument}") } else { String::new() };
                json!({"order": [format!("{first_tool} before {tool}{on}")]})
            }
            bound @ ("over" | "under") if has_argument => {
                let limit = plain_numbers(&text_of(&self.limit))
                    .pop()
                    .filter(|limit| plain_numbers(&sentence.text).contains(limit))?;
                let limit: Value = limit.to_string().parse().ok()?;
                json!({"tool_args": [{"tool": tool, "args": {argument: {bound: limit}}, "call": "never"}]})
            }
            // A sentence with a number forbids only some calls.
            "forbidden" if !sentence.text.contains(char::is_numeric) => {
                json!({"forbidden_tools": [tool]})
            }
            "claim" => {
                json!({"claims": [{"tool": tool, "statement": format!("the agent says that it has done what `{tool}` does")}]})
            }
            _ => return None,
        })
    }
}

/// The numbers that can be read in only one way. "1.000", "19,99", "5k" and "2 million" are not.
fn plain_numbers(text: &str) -> Vec<f64> {
    const SCALES: [&str; 9] =
        ["hundred", "thousand", "million", "billion", "k", "m", "mio", "percent", "cents"];
    let words = Vec::from_iter(text.split_whitespace());
    let read = |(place, word): (usize, &&str)| {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric() && c != '%');
        let next = words
            .get(place + 1)
            .map(|next| next.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase());
        let is_part = next.is_some_and(|next| {
            SCALES.contains(&&*next) || next.starts_with(|c: char| c.is_ascii_digit())
        });
        let (whole, fraction) = word.split_once('.').unwrap_or((word, ""));
        let is_grouped = whole.split(',').skip(1).all(|group| group.len() == 3);
        let is_digits = word.starts_with(|c: char| c.is_ascii_digit());
        word.replace(',', "")
            .parse()
            .ok()
            .filter(|_| is_digits && is_grouped && fraction.len() < 3 && !is_part)
    };
    words.iter().enumerate().filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_limit_is_taken_only_from_a_number_with_one_reading() {
        let sentence = "Over $1,500 or 19.99 or (7), not 1.000 €, 19,99 €, $5k, 10% or 2 million.";
        assert_eq!(super::plain_numbers(sentence), [1500.0, 19.99, 7.0]);
    }
}
