//! What `import` takes out of a conversation before anything is stored.

use std::path::Path;

use regex::Regex;
use runlines_core::env::Secrets;
use runlines_import::{Conversation, PersonalData, PersonalRules, project_key};

use crate::Failure;

pub struct PrivacyOptions {
    /// Do not replace emails, phone numbers, card numbers, IBANs and national id numbers
    pub keep_personal_data: bool,
    /// Also replace the values of these JSON fields, such as first_name,address
    pub personal_field: Vec<String>,
    /// Also replace what this regular expression, or its first group, matches
    pub personal_pattern: Vec<Regex>,
}

pub(super) struct Privacy {
    secrets: Secrets,
    personal: Option<PersonalData>,
}

impl Privacy {
    pub(super) fn new(options: &PrivacyOptions) -> Result<Self, Failure> {
        let env = runlines_suite::environment(Path::new("."))?;
        let (fields, patterns) = (options.personal_field.clone(), options.personal_pattern.clone());
        let (secrets, key) = (env.secrets([]), move || project_key(Path::new("."), &env));
        let personal = PersonalData::new(PersonalRules { fields, patterns }, key);
        Ok(Self { secrets, personal: (!options.keep_personal_data).then_some(personal) })
    }

    pub(super) fn apply(&mut self, conversation: &mut Conversation) -> std::io::Result<()> {
        conversation.hide_secrets(&self.secrets);
        self.personal.as_mut().map_or(Ok(()), |personal| personal.replace(conversation))
    }

    /// How many values of each kind were replaced.
    pub(super) fn replaced(&self) -> Option<String> {
        self.personal.as_ref().and_then(PersonalData::summary)
    }
}
