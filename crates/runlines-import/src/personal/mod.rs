//! Replacing personal data with made-up values of the same shape.

mod cues;
mod emails;
mod find;
mod key;
mod made_up;
mod numbers;
mod phones;
mod table;
mod walk;

use std::io;
use std::ops::Range;

use regex::Regex;
use runlines_core::text::counted;

pub use key::project_key;

use crate::Conversation;
use find::Finder;
use made_up::MadeUp;
use walk::Walk;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Kind {
    Email,
    Phone,
    Card,
    Iban,
    NationalId,
    /// By one of the team's fields or patterns.
    Other,
}

#[derive(Debug)]
struct Found {
    kind: Kind,
    at: Range<usize>,
    /// The same however it is written: in lower case and, but for an email address, with only its
    /// letters and digits. Of a phone number, only what follows the country's code and a zero.
    value: String,
}

impl Found {
    fn new(kind: Kind, text: &str, at: Range<usize>) -> Self {
        let characters = text[at.clone()].chars().filter(|c| c.is_alphanumeric());
        Self { kind, value: characters.map(|c| c.to_lowercase().next().unwrap_or(c)).collect(), at }
    }
}

/// What a team counts as personal, beside what is always found.
#[derive(Clone, Debug, Default)]
pub struct PersonalRules {
    /// Names of JSON fields.
    pub fields: Vec<String>,
    /// Of a pattern with a group, only the first group is replaced.
    pub patterns: Vec<Regex>,
}

/// Whether `import` would replace `text` or a part of it, or the addresses of which it is the domain.
pub fn names_personal_data(text: &str) -> bool {
    let text = text.replace(['\\', '^', '$'], "");
    let mut finder = Finder::new(PersonalRules::default());
    let as_domain = (!text.contains(' ')).then(|| format!("a@{}", text.trim_start_matches('@')));
    as_domain.iter().chain([&text]).any(|text| !finder.find(text, &[]).is_empty())
}

/// Replaces personal data in one conversation after another, and counts it.
pub struct PersonalData {
    finder: Finder,
    key: Box<dyn Fn() -> io::Result<String> + Send + Sync>,
    made_up: Option<MadeUp>,
}

impl PersonalData {
    /// `key` is called when the first value is found.
    pub fn new(
        rules: PersonalRules,
        key: impl Fn() -> io::Result<String> + Send + Sync + 'static,
    ) -> Self {
        Self { finder: Finder::new(rules), key: Box::new(key), made_up: None }
    }

    pub fn replace(&mut self, conversation: &mut Conversation) -> io::Result<()> {
        // First all is read, since a value may be recognised in only one of the places that have it.
        let mut seen = Vec::new();
        self.finder.remember(&[]);
        conversation.rewrite(&mut Walk(&mut |text, field| {
            let found = self.finder.find(text, field).into_iter();
            seen.extend(found.map(|found| (text[found.at.clone()].to_owned(), found)));
            None
        }));
        if seen.is_empty() {
            return Ok(());
        }
        self.finder.remember(&seen);
        let made_up = match &mut self.made_up {
            Some(made_up) => made_up,
            none => none.insert(MadeUp::new(&(self.key)()?)),
        };
        conversation.rewrite(&mut Walk(&mut |text, field| {
            let (mut new, mut done) = (String::new(), 0);
            for found in self.finder.find(text, field) {
                new.extend([
                    &text[done..found.at.start],
                    &made_up.text(&found, &text[found.at.clone()]),
                ]);
                done = found.at.end;
            }
            (done > 0).then(|| new + &text[done..])
        }));
        Ok(())
    }

    /// How many different values of each kind were replaced, as `2 email addresses, 1 IBAN`.
    pub fn summary(&self) -> Option<String> {
        let counts = self.made_up.as_ref()?.counts().map(|(kind, count)| match kind {
            Kind::Email if count > 1 => format!("{count} email addresses"),
            Kind::Email => "1 email address".into(),
            Kind::Phone => counted(count, "phone number"),
            Kind::Card => counted(count, "card number"),
            Kind::Iban => counted(count, "IBAN"),
            Kind::NationalId => counted(count, "national id number"),
            Kind::Other => counted(count, "other value"),
        });
        Some(counts.collect::<Vec<_>>().join(", "))
    }
}
