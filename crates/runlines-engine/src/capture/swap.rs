//! Another model or prompt for an agent that makes its own calls.

use std::collections::BTreeSet;

use runlines_core::prompt_template::swap_prompt;
use runlines_core::suite::{Swap, SwapPart};
use runlines_core::text::fits;
use runlines_llm::wire::EditableRequest;
use runlines_llm::without_provider;

const SEVERAL_PROMPTS: &str = "the agent sent different system prompts in one turn, so it is not \
    clear which to replace; name its file in `target.prompt_file`, or its model in `replace_model`";

/// The swaps of one turn.
#[derive(Default)]
pub(super) struct TurnSwaps {
    /// What has been in no answered call so far.
    pub(super) missed: BTreeSet<SwapPart>,
    /// The system prompt that was replaced whole.
    replaced: Option<String>,
}

impl TurnSwaps {
    pub(super) fn of(swap: Option<&Swap>) -> Self {
        Self { missed: swap.iter().flat_map(|swap| swap.parts()).collect(), replaced: None }
    }

    /// Gives what it changed in `request`.
    pub(super) fn apply(
        &mut self,
        swap: &Swap,
        request: &mut EditableRequest,
    ) -> Result<Vec<SwapPart>, String> {
        let model = request.model().unwrap_or_default();
        let is_named =
            swap.replace_model.as_ref().is_none_or(|name| fits(without_provider(name), &model));
        let has_prompt = match (&swap.prompt, &swap.own_prompt) {
            (Some(new), Some(own)) => {
                replace_text(request.system_texts(), &own.text, new)?
                    || replace_text(request.user_texts(), &own.text, new)?
            }
            (Some(new), None) if is_named => self.replace_system_prompt(request, new)?,
            _ => false,
        };
        let mut changed = Vec::from_iter(has_prompt.then_some(SwapPart::Prompt));
        if let Some(model) = swap.model.as_ref().filter(|_| is_named) {
            request.set_model(without_provider(model));
            changed.push(SwapPart::Model);
        }
        Ok(changed)
    }

    fn replace_system_prompt(
        &mut self,
        request: &mut EditableRequest,
        new: &str,
    ) -> Result<bool, String> {
        let mut texts = request.system_texts().into_iter();
        let Some(first) = texts.find(|text| !text.trim().is_empty()) else { return Ok(false) };
        let old = std::mem::replace(first, new.trim().into());
        let is_same = *self.replaced.get_or_insert_with(|| old.clone()) == old;
        is_same.then_some(true).ok_or_else(|| SEVERAL_PROMPTS.into())
    }
}

/// In the first of `texts` that contains `own`.
fn replace_text(texts: Vec<&mut String>, own: &str, new: &str) -> Result<bool, String> {
    for text in texts {
        if let Some(swapped) = swap_prompt(own, new, text) {
            *text = swapped.map_err(|why| why.to_string())?;
            return Ok(true);
        }
    }
    Ok(false)
}
