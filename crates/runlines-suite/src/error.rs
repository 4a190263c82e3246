//! What is wrong with a file, and where.

use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

use runlines_core::env::names_a_secret;
use runlines_core::text::{excerpt, printable};
use serde::de::{Expected, Unexpected};

/// A whole diagnostic, safe to print: what is wrong, the file and line, and what to do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(String);

impl LoadError {
    /// About a file, or one of its lines, with nothing quoted from it.
    pub fn new(path: &Path, line: Option<u32>, message: impl fmt::Display) -> Self {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        Self(printable(&format!("{}{line}: {message}", path.display())).into_owned())
    }
}

/// A stretch of one of the files that a suite is read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mark {
    /// 0 is the suite file.
    pub source: u32,
    pub line: u32,
    /// Byte offsets. Both are 0 in a table, where only the line is known.
    pub start: u32,
    pub end: u32,
}

pub(crate) struct Source {
    pub path: PathBuf,
    /// Empty for a table.
    pub text: String,
}

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Debug, Default, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Problem {
    pub message: String,
    pub hint: Option<String>,
    pub at: Option<Mark>,
    /// The key that is not valid here, in case it is somewhere else.
    pub unknown_key: Option<String>,
    /// Its line contains a credential.
    pub secret: bool,
}

impl Mark {
    pub(crate) fn problem(self, message: impl Into<String>) -> Problem {
        Problem { message: message.into(), at: Some(self), ..Problem::default() }
    }
}

impl Problem {
    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub(crate) fn or_at(self, mark: Mark) -> Self {
        Self { at: self.at.or(Some(mark)), ..self }
    }

    pub(crate) fn as_warning(&self, sources: &[Source]) -> String {
        let at = self.at.unwrap_or_default();
        let hint = self.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
        let message = format!("{}{hint}", self.message);
        LoadError::new(&sources[at.source as usize].path, self.at.map(|at| at.line), message).0
    }

    pub(crate) fn render(&self, sources: &[Source]) -> LoadError {
        let source = &sources[self.at.unwrap_or_default().source as usize];
        let mut text = excerpt(&self.message, 600);
        if let Some(at) = self.at.filter(|_| !self.secret) {
            text += &snippet(&source.text, at).unwrap_or_default();
        }
        if let Some(hint) = &self.hint {
            let _ = write!(text, "\nhint: {hint}");
        }
        LoadError::new(&source.path, self.at.map(|at| at.line), text)
    }
}

fn snippet(text: &str, at: Mark) -> Option<String> {
    const CONTEXT: usize = 60;
    let (before, after) = text.split_at_checked(at.start as usize).filter(|_| !text.is_empty())?;
    let before = before.rsplit(['\n', '\r']).next()?;
    let after = after.split(['\n', '\r']).next()?;
    let lead: String =
        before.chars().skip(before.chars().count().saturating_sub(CONTEXT)).collect();
    let line =
        lead.chars().chain(after.chars().take(CONTEXT)).collect::<String>().replace('\t', " ");
    let secret_from = start_of_secret(&format!("{before}{after}"));
    let shown = match secret_from.map(|from| from.checked_sub(before.len() - lead.len())) {
        Some(from) => format!("{} …", line.get(..from?).unwrap_or(&line)),
        None => line,
    };
    let marked = after.get(..at.end.saturating_sub(at.start) as usize).unwrap_or(after);
    let carets = "^".repeat(marked.chars().count().clamp(1, CONTEXT));
    let (gutter, indent) = (at.line.to_string().len(), lead.chars().count());
    Some(format!("\n  {} | {shown}\n  {:gutter$} | {:indent$}{carets}", at.line, "", ""))
}

/// Where the value after a name such as `api_key:` starts.
fn start_of_secret(line: &str) -> Option<usize> {
    let is_secret = |end: &usize| {
        let name = line[..*end].trim_end_matches(['"', '\'']);
        name.rsplit(|c: char| !c.is_alphanumeric()).next().is_some_and(names_a_secret)
    };
    line.match_indices([':', '=']).map(|(end, _)| end).find(is_secret).map(|end| end + 1)
}

/// The known name that `name` is most likely a typo for.
pub(crate) fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = excerpt(name, 80).to_lowercase();
    let scored = known.into_iter().map(|candidate| {
        let likeness = strsim::normalized_damerau_levenshtein(&name, &candidate.to_lowercase());
        let is_part = name.len() > 3 && candidate.contains(&name);
        (if is_part { likeness.max(0.6) } else { likeness }, candidate)
    });
    scored
        .filter(|(score, _)| *score >= 0.6)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

pub(crate) fn choice_hint(name: &str, known: &[&str]) -> String {
    match nearest(name, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("valid here: {}", known.join(", ")),
    }
}

impl serde::de::Error for Problem {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self { message: message.to_string(), ..Self::default() }
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom(format!("`{key}` is missing"))
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::custom(format!("unknown key `{key}`")).hint(choice_hint(key, known))
    }

    fn unknown_variant(value: &str, known: &'static [&'static str]) -> Self {
        Self::custom(format!("unknown value `{value}`")).hint(choice_hint(value, known))
    }

    fn invalid_value(found: Unexpected<'_>, _: &dyn Expected) -> Self {
        Self::custom(format!("{found} is out of range"))
    }
}
