//! The files that a model gets to read, without their secrets.

use std::io;
use std::path::{Path, PathBuf};

use runlines_core::env::{Env, Secrets, names_a_secret};
use serde::Serialize;

const FILE_CHARS: usize = 6000;
const TOTAL_CHARS: usize = 24_000;
const KNOWLEDGE_FOLDERS: [&str; 5] = ["knowledge_base", "kb", "docs", "data", "knowledge"];
const DOCUMENTS: [&str; 2] = ["md", "txt"];
const CODE: [&str; 9] = ["py", "js", "mjs", "ts", "go", "rs", "jinja", "j2", "prompt"];
const SKIPPED_FOLDERS: [&str; 9] = [
    "node_modules",
    "__pycache__",
    "site-packages",
    "venv",
    "target",
    "dist",
    "build",
    "runs",
    "tests",
];
const SECRET_FILES: [&str; 3] = ["secret", "credential", ".env"];
/// Files that contain these words are read first.
const SIGNS_OF_AN_AGENT: [&str; 5] = ["prompt", "tool", "agent", "policy", "assistant"];

#[derive(Debug, Default, Serialize)]
pub struct Sources {
    pub files: Vec<Source>,
    /// How many files were cut short or left out for their size.
    pub cut: usize,
}

#[derive(Debug, Serialize)]
pub struct Source {
    pub name: String,
    text: String,
}

pub fn find_knowledge_base(dir: &Path) -> Option<PathBuf> {
    let has_documents =
        |folder: &PathBuf| files_in(folder, &DOCUMENTS).is_ok_and(|f| !f.is_empty());
    KNOWLEDGE_FOLDERS.iter().map(|name| dir.join(name)).find(has_documents)
}

impl Sources {
    /// The Markdown and text files in a folder, or one such file.
    pub fn knowledge(path: &Path, env: &Env) -> io::Result<Self> {
        Ok(Self::fit(read_all(files_in(path, &DOCUMENTS)?, path, env)))
    }

    /// A project's code, prompts and documents, but for those in `knowledge`.
    pub fn project(dir: &Path, knowledge: Option<&Path>, env: &Env) -> io::Result<Self> {
        let knowledge = knowledge.map(Path::canonicalize).transpose()?;
        let dir = &dir.canonicalize()?;
        let mut files = files_in(dir, &[&CODE[..], &DOCUMENTS].concat())?;
        files.retain(|file| !knowledge.as_ref().is_some_and(|known| file.starts_with(known)));
        let mut sources = Vec::from_iter(read_all(files, dir, env));
        sources.sort_by_cached_key(|Source { name, text }| {
            let text = format!("{name} {text}").to_lowercase();
            SIGNS_OF_AN_AGENT.iter().filter(|word| !text.contains(*word)).count()
        });
        Ok(Self::fit(sources))
    }

    /// In any letter case.
    pub(super) fn mention(&self, term: &str) -> bool {
        let term = term.to_lowercase();
        self.files.iter().any(|file| file.text.to_lowercase().contains(&term))
    }

    fn fit(sources: impl IntoIterator<Item = Source>) -> Self {
        let (mut kept, mut room) = (Self::default(), TOTAL_CHARS);
        for Source { name, text: whole } in sources {
            let text: String = whole.chars().take(FILE_CHARS.min(room)).collect();
            room -= text.chars().count();
            kept.cut += usize::from(text.len() < whole.len());
            kept.files.extend((!text.trim().is_empty()).then_some(Source { name, text }));
        }
        kept
    }
}

/// A file that is not text is passed over.
fn read_all(files: Vec<PathBuf>, root: &Path, env: &Env) -> impl Iterator<Item = Source> {
    // All that only a `.env` file sets counts as secret, whatever its name.
    let private = env.iter().map(|(name, _)| name).filter(|name| std::env::var_os(name).is_none());
    let secrets = env.secrets(private);
    files.into_iter().filter_map(move |file| {
        let text = runlines_suite::read_text(&file).ok()?;
        // Well past the part that is sent, so that no secret is cut in two before it is hidden.
        let text = &text[..text.floor_char_boundary(FILE_CHARS * 8)];
        let name = file.strip_prefix(root).ok().filter(|name| *name != Path::new(""));
        let name = name.or(file.file_name().map(Path::new))?.to_string_lossy().into();
        Some(Source { name, text: without_secrets(text, &secrets) })
    })
}

/// In order. Hidden entries, links and files named for secrets are left out.
fn files_in(root: &Path, endings: &[&str]) -> io::Result<Vec<PathBuf>> {
    let (mut open, mut files) =
        (vec![(root.to_owned(), fs_err::metadata(root)?.file_type())], Vec::new());
    while let Some((path, kind)) = open.pop() {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_skipped = name.starts_with('.')
            || SKIPPED_FOLDERS.contains(&name.as_str())
            || path.join("pyvenv.cfg").exists();
        if SECRET_FILES.iter().any(|word| name.contains(word)) && (kind.is_file() || path != root) {
            continue;
        } else if kind.is_dir() && (path == root || !is_skipped) {
            for entry in fs_err::read_dir(&path)? {
                let entry = entry?;
                open.push((entry.path(), entry.file_type()?));
            }
        } else if kind.is_file() && !is_skipped {
            let is_wanted = name.rsplit_once('.').is_some_and(|(_, end)| endings.contains(&end));
            files.extend(is_wanted.then_some(path));
        }
    }
    files.sort();
    Ok(files)
}

/// Hides known secrets, and those that are written into the text itself.
fn without_secrets(text: &str, known: &Secrets) -> String {
    let in_token = |c: char| c.is_ascii_alphanumeric() || "_-+/=".contains(c);
    let is_random = |token: &&str| {
        token.len() >= 20
            && token.contains(|c: char| c.is_ascii_alphabetic())
            && token.chars().filter(char::is_ascii_digit).count() >= 3
    };
    let in_address = text.split("://").skip(1).filter_map(|rest| {
        let (login, _) = rest.split(['/', ' ', '\n']).next()?.rsplit_once('@')?;
        Some(login)
    });
    let found = text.split(|c| !in_token(c)).filter(is_random).chain(in_address);
    let found = found.chain(text.lines().flat_map(assigned_secrets));
    let mut found: Vec<_> = found.filter(|secret| secret.len() >= 4).collect();
    found.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let hide = |text: String, secret| text.replace(secret, "[secret]");
    found.into_iter().fold(known.hide(text).into_owned(), hide)
}

/// The values in `password = "…"`, `"api_key": "…"` and `API_TOKEN=…`.
fn assigned_secrets(line: &str) -> impl Iterator<Item = &str> {
    const QUOTES: [char; 3] = ['"', '\'', '`'];
    line.match_indices(['=', ':']).filter_map(|(at, _)| {
        let before = line[..at].trim_end_matches([' ', '"', '\'', ']']).trim_end_matches(": str");
        let name = before.rsplit(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).next()?;
        let value = line[at + 1..].trim_start();
        let value = match value.strip_prefix(QUOTES) {
            Some(quoted) => quoted.split(QUOTES).next(),
            None => Some(value.trim_end()).filter(|bare| !bare.contains([' ', '(', '['])),
        };
        value.filter(|_| names_a_secret(name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_written_into_code_are_hidden_and_the_rest_stays() {
        let code = r#"client = Client(api_key="hunter2", url="db://bob:letmein@host/x")
headers = {"Authorization": "Bearer opensesame"}
PASSWORD=swordfish
x = "sk-proj-4f9Ab2Zq81LmN0pQrS7t"
def search_knowledge_base_by_title(key=lookup()): "Returns take 30 days""#;
        let hidden = without_secrets(code, &Secrets::default());
        for secret in ["hunter2", "letmein", "opensesame", "swordfish", "4f9Ab2"] {
            assert!(!hidden.contains(secret), "{hidden}");
        }
        assert_eq!(hidden.lines().last(), code.lines().last());
    }
}
