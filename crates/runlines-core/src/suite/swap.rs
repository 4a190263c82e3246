//! What the capture proxy changes in the model calls of a runner or a command.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Swap {
    /// Sent in place of the agent's model.
    pub model: Option<String>,
    /// Sent in place of the agent's prompt.
    pub prompt: Option<String>,
    /// Only the calls to this model are changed. `*` stands for any text.
    pub replace_model: Option<String>,
    /// The file that the agent reads its prompt from. Without it, its system prompt is replaced.
    pub own_prompt: Option<PromptFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PromptFile {
    pub file: PathBuf,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SwapPart {
    Model,
    Prompt,
}

impl Swap {
    /// What it changes.
    pub fn parts(&self) -> impl Iterator<Item = SwapPart> + use<> {
        let model = self.model.is_some().then_some(SwapPart::Model);
        model.into_iter().chain(self.prompt.is_some().then_some(SwapPart::Prompt))
    }

    /// Why `part` may have matched no call, and what to do.
    pub fn why_missed(&self, part: SwapPart) -> String {
        let to = self.replace_model.as_ref().map(|model| format!(" to {model}"));
        let to = to.unwrap_or_default();
        let why = match (part, &self.own_prompt) {
            (SwapPart::Model, _) => {
                format!("no call{to} passed the capture proxy and was answered")
            }
            (SwapPart::Prompt, None) => format!("no answered call{to} has a system prompt"),
            (SwapPart::Prompt, Some(own)) => {
                let name = own.file.file_name().unwrap_or_default().display();
                format!("no answered call contains the text of {name}")
            }
        };
        format!("{why}. `runlines doctor` says what can be seen of the agent")
    }
}

impl fmt::Display for SwapPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Model => "model",
            Self::Prompt => "prompt",
        })
    }
}
