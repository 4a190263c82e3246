//! The models that play a role for which the user named none.

use crate::env::Env;

pub struct DefaultModels {
    pub key_variable: &'static str,
    /// Judges, and drafts checks.
    pub large: &'static str,
    /// Plays the user.
    pub small: &'static str,
}

impl DefaultModels {
    pub const ANTHROPIC: Self = Self {
        key_variable: "ANTHROPIC_API_KEY",
        large: "claude-sonnet-5-5",
        small: "claude-haiku-5-5",
    };
    pub const OPENAI: Self =
        Self { key_variable: "OPENAI_API_KEY", large: "gpt-5.4", small: "gpt-5.4-mini" };

    /// Those of the first provider whose key is set.
    pub fn with_key(env: &Env) -> Option<Self> {
        [Self::ANTHROPIC, Self::OPENAI].into_iter().find(|own| env.get(own.key_variable).is_some())
    }
}
