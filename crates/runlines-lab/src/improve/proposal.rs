//! Asks a model for one edit.

use runlines_core::Template;
use runlines_core::suite::Suite;
use runlines_core::text::excerpt;
use serde::Deserialize;
use serde_json::json;

use super::{Candidate, LEARNED_SKILL, Proposal, Role};
use crate::{Question, object_of};

const EXAMPLES_SHOWN: usize = 6;
const EDITS_SHOWN: usize = 6;

static FOR_TARGET: Template = Template::new(include_str!("../../prompts/improve_target.jinja"));
static FOR_TESTER: Template = Template::new(include_str!("../../prompts/improve_tester.jinja"));
static TEXT: Template = Template::new(include_str!("../../prompts/improve_turn.jinja"));

#[derive(Deserialize)]
pub(super) struct Edit {
    #[serde(default)]
    reason: String,
    #[serde(default)]
    part: String,
    #[serde(default)]
    remove: String,
    add: String,
}

/// The parts of a candidate's wording as the model sees them.
pub(super) struct Draft<'a> {
    role: Role,
    suite: &'a Suite,
    parent: &'a Candidate,
    names: Vec<String>,
    /// Places among the parts.
    editable: Vec<usize>,
}

impl<'a> Draft<'a> {
    pub(super) fn of(role: Role, suite: &'a Suite, parent: &'a Candidate) -> Self {
        let files = parent.wording.skills.iter().map(|skill| &skill.file);
        let files = files.map(|file| file.strip_prefix(&suite.dir).unwrap_or(file));
        let files = files.map(|file| file.to_string_lossy().replace('\\', "/"));
        let names: Vec<_> = ["system_prompt".to_owned()].into_iter().chain(files).collect();
        let is_editable = |place: &usize| role == Role::Target || names[*place] == LEARNED_SKILL;
        let editable = (0..names.len()).filter(is_editable).collect();
        Self { role, suite, parent, names, editable }
    }

    /// Each attempt is shown other examples, while there are any.
    pub(super) fn question(&self, tried: &[Candidate], attempt: u32) -> Question {
        let all = &self.parent.measure.examples;
        let skipped = (attempt as usize - 1) * EXAMPLES_SHOWN % all.len().max(1);
        let examples = all.iter().cycle().skip(skipped).take(EXAMPLES_SHOWN.min(all.len()));
        let parts = self.names.iter().zip(self.parent.wording.parts());
        let is_kept = |edit: &&Candidate| {
            self.parent.wording.parts().any(|part| part.contains(edit.addition.trim()))
        };
        let others = tried.iter().rev().filter(|edit| !is_kept(edit)).take(EDITS_SHOWN);
        let text = TEXT.render(json!({
            "policy": self.suite.policy.as_ref().filter(|_| self.role == Role::Target),
            "parts": Vec::from_iter(parts.map(|(name, text)| json!({"name": name, "text": text}))),
            "examples": Vec::from_iter(examples),
            "tried": Vec::from_iter(others.map(|edit| excerpt(&edit.addition, 300))),
        }));
        let choices: Vec<_> = self.editable.iter().map(|place| &self.names[*place]).collect();
        let extra = self.suite.tester_evolution.as_ref().map(|given| &given.extra_instructions);
        let system = if self.role == Role::Target { &FOR_TARGET } else { &FOR_TESTER };
        let string = json!({"type": "string"});
        let part = json!({"type": "string", "enum": choices});
        let schema =
            object_of(json!({"reason": string, "part": part, "remove": string, "add": string}));
        let fake = json!({"reason": "A fake model reads nothing.", "add": "A fake model's edit."});
        Question::new(system.render(json!({"parts": choices, "extra": extra})), text, schema)
            .faked_as(fake)
            .sample(attempt)
    }

    pub(super) fn with(&self, Edit { reason, part, remove, add }: Edit) -> Option<Proposal> {
        let named = self.editable.iter().find(|place| self.names[**place] == part);
        let wording = self.parent.wording.edited(*named.or(self.editable.first())?, &remove, &add);
        Some(Proposal { wording, reason: excerpt(&reason, 300), addition: add, refusal: None })
    }
}
