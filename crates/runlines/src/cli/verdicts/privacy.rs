//! What `import` takes out of a conversation before anything is stored.

use std::path::Path;

use regex::Regex;
use runlines_core::env::Secrets;
use runlines_import::{Conversation, PersonalData, PersonalRules, project_key};

use crate::cli::shared::{Failure, print_note};

#[derive(clap::Args)]
#[command(next_help_heading = "Personal data")]
pub(super) struct PrivacyFlags {
    /// Do not replace emails, phone numbers, card numbers, IBANs and national id numbers
    #[arg(long, conflicts_with_all = ["personal_field", "personal_pattern"])]
    keep_personal_data: bool,
    /// Also replace the values of these JSON fields, such as first_name,address
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    personal_field: Vec<String>,
    /// Also replace what this regular expression, or its first group, matches. May be repeated
    #[arg(long, value_name = "REGEX")]
    personal_pattern: Vec<Regex>,
}

pub(super) struct Privacy {
    secrets: Secrets,
    personal: Option<PersonalData>,
}

impl Privacy {
    pub(super) fn new(flags: &PrivacyFlags) -> Result<Self, Failure> {
        let env = runlines_suite::environment(Path::new("."))?;
        let (fields, patterns) = (flags.personal_field.clone(), flags.personal_pattern.clone());
        let (secrets, key) = (env.secrets([]), move || project_key(Path::new("."), &env));
        let personal = PersonalData::new(PersonalRules { fields, patterns }, key);
        Ok(Self { secrets, personal: (!flags.keep_personal_data).then_some(personal) })
    }

    pub(super) fn apply(&mut self, conversation: &mut Conversation) -> std::io::Result<()> {
        conversation.hide_secrets(&self.secrets);
        self.personal.as_mut().map_or(Ok(()), |personal| personal.replace(conversation))
    }

    pub(super) fn print_replaced(&self) {
        if let Some(replaced) = self.personal.as_ref().and_then(PersonalData::summary) {
            print_note(format_args!(
                "Replaced {replaced} with made-up values. Names and street addresses are found only by --personal-field."
            ));
        }
    }
}
