//! The edits of a target's prompt that are never tried. No check of the suite would notice a
//! made-up fact, so an edit could pass with one.

use runlines_core::Template;
use runlines_core::checks::first_new_fact;
use runlines_core::prompt_template::keeps_placeholders;
use runlines_core::suite::Suite;
use runlines_core::text::excerpt;
use runlines_engine::Adviser;
use serde::Deserialize;
use serde_json::json;

use super::{Proposal, Role};
use crate::{Experiment, LabError, Question, object_of};

static INSTRUCTIONS: Template = Template::new(include_str!("../../prompts/improve_guard.jinja"));

const PROMISING: [&str; 2] = ["promis", "guarant"];
const NEGATIONS: [&str; 8] = ["no", "not", "never", "don", "cannot", "avoid", "without", "only"];

#[derive(Deserialize)]
struct Found {
    unsupported: Vec<String>,
}

/// Why the edit is refused, if it is. Code goes first, and the model reads what code lets pass.
pub(super) async fn refusal(
    (lab, adviser): (&Experiment, &Adviser),
    Proposal { wording, addition, .. }: &Proposal,
) -> Result<Option<String>, LabError> {
    let suite: &Suite = lab.prepared().suite();
    let own = Role::Target.wording(suite)?;
    if suite.target.swap().is_some() && !keeps_placeholders(&own.prompt, &wording.prompt) {
        return Ok(Some("it changes the template's placeholders".into()));
    }
    let sources = Vec::from_iter(own.parts().chain(suite.policy.as_deref()));
    let adds = |what: String| {
        Some(format!("it adds {what}, which is in neither the prompt nor the policy"))
    };
    let quoted = |words: &str| format!("\"{}\"", excerpt(words, 100));
    let approved = sources.join("\n\n");
    let has = |text: &str, words: &str| text.to_lowercase().contains(&words.to_lowercase());
    let promise = || promises_in(addition).find(|words| !has(&approved, words)).map(quoted);
    // The whole text, since an edit of a few characters can change a number.
    let fact = wording.parts().find_map(|part| first_new_fact(part, &sources));
    if let Some(found) = fact.or_else(promise) {
        return Ok(adds(found));
    }
    if addition.trim().is_empty() {
        return Ok(None);
    }
    let text = format!(
        "<approved>\n{}\n</approved>\n\n<edit>\n{}\n</edit>",
        approved.trim(),
        addition.trim()
    );
    let schema = object_of(json!({"unsupported": {"type": "array", "items": {"type": "string"}}}));
    let question = Question::new(INSTRUCTIONS.render(json!({})), text, schema);
    match lab.ask::<Found>(adviser, &question.faked_as(json!({"unsupported": []}))).await {
        Ok(Found { unsupported }) => {
            let mut quotes =
                unsupported.iter().map(|words| words.trim_matches(|c: char| !c.is_alphanumeric()));
            Ok(quotes
                .find(|words| has(addition, words) && !has(&approved, words))
                .map(quoted)
                .and_then(adds))
        }
        Err(LabError::Unanswered(error)) => {
            Ok(Some(format!("it could not be checked for made-up facts: {error}")))
        }
        Err(error) => Err(error),
    }
}

/// The sentences that say outright that something is promised.
fn promises_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(['.', '!', ';', '\n']).map(str::trim).filter(|sentence| {
        let lowered = sentence.to_lowercase();
        let words = lowered.split(|c: char| !c.is_alphabetic());
        let mut until_negated = words.take_while(|word| !NEGATIONS.contains(word));
        until_negated.any(|word| PROMISING.iter().any(|stem| word.starts_with(stem)))
    })
}
