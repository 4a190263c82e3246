use std::fmt;
use std::path::Path;

use runlines_core::prompt_template::place_for_addition;
use runlines_core::suite::{AgentSpec, Skill, Suite};
use serde::Serialize;

use crate::LabError;

/// The one file of the tester's that is edited, from the suite's folder.
pub const LEARNED_SKILL: &str = "skills/tester/learned-probes/SKILL.md";

/// Whose instructions are improved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Target,
    Tester,
}

/// One version of a role's instructions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wording {
    pub prompt: String,
    pub skills: Vec<Skill>,
}

impl Role {
    pub fn agent(self, suite: &Suite) -> Result<&AgentSpec, LabError> {
        let why = match (self, suite.target.agent(), &suite.tester) {
            (Self::Target, Some(agent), _) => return Ok(agent),
            (Self::Target, ..) if suite.target.swap().is_some() => {
                "the suite does not name the agent's prompt, so there is nothing to edit\n\
                 Name the file that the agent reads it from in `target.prompt_file`."
            }
            (Self::Target, ..) => {
                "this target's model calls do not pass the capture proxy, so there is nothing to edit\n\
                 This needs a `model` target, or a runner or a command with capture."
            }
            (Self::Tester, _, Some(tester)) if suite.cases.iter().any(|case| case.simulated) => {
                return Ok(tester);
            }
            (Self::Tester, ..) => {
                "no case has a simulated user, so there is no tester to improve\n\
                 Add `personas` with scenarios."
            }
        };
        Err(LabError::Invalid(why.into()))
    }

    /// The file that contains its prompt, if the suite does not.
    pub(super) fn prompt_file(self, suite: &Suite) -> Option<&Path> {
        let of_model = suite.target.agent().and_then(|agent| agent.prompt_file.as_deref());
        let of_process = suite.target.swap().and_then(|swap| swap.own_prompt.as_ref());
        of_model.or(of_process.map(|own| &*own.file)).filter(|_| self == Self::Target)
    }

    /// The tester's has the learned skill, empty if the suite does not name it yet.
    pub fn wording(self, suite: &Suite) -> Result<Wording, LabError> {
        let own = suite.target.swap().and_then(|swap| swap.own_prompt.as_ref());
        if let Some(own) = own.filter(|_| self == Self::Target) {
            return Ok(Wording { prompt: own.text.clone(), skills: Vec::new() });
        }
        let agent = self.agent(suite)?;
        let (mut skills, file) = (agent.skills.clone(), suite.dir.join(LEARNED_SKILL));
        if self == Self::Tester && skills.iter().all(|skill| skill.file != file) {
            skills.push(Skill { file, text: String::new() });
        }
        Ok(Wording { prompt: agent.system_prompt.clone(), skills })
    }

    pub(super) fn reworded(self, suite: &Suite, wording: &Wording) -> Suite {
        let mut suite = suite.clone();
        if let Some(swap) = suite.target.swap_mut().filter(|_| self == Self::Target) {
            swap.prompt = Some(wording.prompt.clone());
        }
        let agent = match self {
            Self::Tester => suite.tester.as_mut(),
            Self::Target => suite.target.agent_mut(),
        };
        if let Some(agent) = agent {
            agent.system_prompt.clone_from(&wording.prompt);
            agent.skills.clone_from(&wording.skills);
        }
        suite
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Target => "target",
            Self::Tester => "tester",
        })
    }
}

impl Wording {
    /// The prompt, then each skill.
    pub fn parts(&self) -> impl Iterator<Item = &str> {
        [self.prompt.as_str()].into_iter().chain(self.skills.iter().map(|skill| &*skill.text))
    }

    /// With `add` in place of `remove` in a part, or at its end if `remove` is not there.
    pub(super) fn edited(&self, part: usize, remove: &str, add: &str) -> Self {
        let mut edited = self.clone();
        let skill = part.checked_sub(1).and_then(|place| edited.skills.get_mut(place));
        let text = skill.map_or(&mut edited.prompt, |skill| &mut skill.text);
        let (remove, add) = (remove.trim(), plain(add));
        if !remove.is_empty() && text.contains(remove) {
            *text = text.replacen(remove, &add, 1);
        } else if !text.contains(&add) {
            let (before, after) = text.trim_end().split_at(place_for_addition(text));
            let gap = if before.is_empty() { "\n" } else { "" };
            *text = format!("{}\n", format!("{before}\n{add}{gap}{after}").trim());
        }
        edited
    }
}

/// Without what a diff would not show, so that what is read is what was tested.
fn plain(text: &str) -> String {
    let is_hidden = |c: char| {
        (c.is_control() && c != '\t')
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
    };
    let lines = text.lines().map(|line| line.replace(is_hidden, "").trim_end().to_owned());
    lines.collect::<Vec<_>>().join("\n").trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_replaces_or_else_appends_once() {
        let wording = Wording { prompt: "Be long. Be kind.".into(), skills: Vec::new() };
        assert_eq!(wording.edited(0, "Be long.", "Be brief.").prompt, "Be brief. Be kind.");
        let added = wording.edited(0, "Not there.", "Cite.\x1b \r\n");
        assert_eq!(added.prompt, "Be long. Be kind.\nCite.\n");
        assert_eq!(added.edited(0, "", "Cite."), added);
        assert_eq!(wording.edited(0, "", " "), wording);
    }
}
