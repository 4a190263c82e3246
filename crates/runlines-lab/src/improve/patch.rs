use std::path::{Path, PathBuf};

use runlines_core::suite::Suite;
use runlines_suite::edit::{Editor, replace_text};
use runlines_suite::user_file::UserFile;
use runlines_suite::{load, load_text, read_text};
use similar::TextDiff;

use super::{Role, Wording};
use crate::LabError;

/// A change of wording as a change of the user's files.
pub struct Patch {
    pub diff: String,
    suite: Option<Editor>,
    files: Vec<FileChange>,
}

struct FileChange {
    file: PathBuf,
    /// `None` for a new file.
    before: Option<String>,
    after: String,
}

impl FileChange {
    /// With the line endings that the file has.
    fn new(file: &Path, before: Option<String>, after: &str) -> Self {
        let is_crlf = before.as_ref().is_some_and(|text| text.contains("\r\n"));
        let after = if is_crlf { after.replace('\n', "\r\n") } else { after.into() };
        Self { file: file.into(), before, after }
    }
}

impl Patch {
    /// Refused unless the files still contain the wording of `suite`, which is what was tested.
    pub fn to(suite: &Suite, role: Role, after: &Wording) -> Result<Self, LabError> {
        let refusal = |why: &str| LabError::Invalid(format!("the edit cannot be applied: {why}"));
        let file = suite.file.as_deref().ok_or_else(|| refusal("the suite has no file"))?;
        let before = role.wording(suite)?;
        if role.wording(&load(file)?.suite).ok().as_ref() != Some(&before) {
            let why = format!(
                "the {role}'s instructions in {} have changed\nName the file with --config.",
                file.display()
            );
            return Err(refusal(&why));
        }
        let mut editor = Editor::open(file)?;
        let (written, section) = (editor.text().to_owned(), role.to_string());
        let mut files = Vec::new();
        if let Some(file) = role.prompt_file(suite).filter(|_| before.prompt != after.prompt) {
            files.push(FileChange::new(file, Some(read_text(file)?), &after.prompt));
        } else if before.prompt != after.prompt {
            editor.set(&[section.as_str().into(), "system_prompt".into()], &*after.prompt)?;
            if role.wording(&load_text(editor.text(), file)?.suite)?.prompt != after.prompt {
                return Err(refusal("the suite does not take its prompt from `system_prompt`"));
            }
        }
        for (_, new) in before.skills.iter().zip(&after.skills).filter(|(old, new)| old != new) {
            let before = if role.agent(suite)?.skills.iter().any(|old| old.file == new.file) {
                Some(read_text(&new.file)?)
            } else if new.file.exists() {
                let why = format!("{} exists, and the suite does not use it", new.file.display());
                return Err(refusal(&why));
            } else {
                let folder = new.file.strip_prefix(&suite.dir).ok().and_then(Path::parent);
                let folder = folder.unwrap_or(&new.file).to_string_lossy();
                editor.append(&[section.as_str().into(), "skills".into()], folder)?;
                None
            };
            files.push(FileChange::new(&new.file, before, &new.text));
        }
        let of_files = files.iter().map(|s| unified(&s.file, s.before.as_deref(), &s.after));
        let diff = [unified(file, Some(&written), editor.text())].into_iter().chain(of_files);
        Ok(Self {
            diff: diff.collect(),
            suite: (written != editor.text()).then_some(editor),
            files,
        })
    }

    /// The diff of the instructions themselves, for when the files cannot take it.
    pub fn bare_diff(before: &Wording, after: &Wording) -> String {
        let skills = before.skills.iter().map(|skill| skill.file.as_path());
        let names = [Path::new("system_prompt")].into_iter().chain(skills);
        let parts = names.zip(before.parts().zip(after.parts()));
        parts.map(|(name, (old, new))| unified(name, Some(old), new)).collect()
    }

    pub fn apply(self) -> Result<(), LabError> {
        for FileChange { file, before, after } in self.files {
            match before {
                Some(before) => replace_text(&file, &before, &after)?,
                None => drop(UserFile::lock(&file)?.write_with_backup(after.as_bytes())?),
            }
        }
        Ok(self.suite.map_or(Ok(()), |mut editor| editor.save().map(drop))?)
    }
}

/// Named from the working folder, where `patch -p1` then applies it.
fn unified(file: &Path, before: Option<&str>, after: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let name = file.strip_prefix(here).unwrap_or(file).display();
    let old = if before.is_some() { format!("a/{name}") } else { "/dev/null".into() };
    let diff = TextDiff::from_lines(before.unwrap_or_default(), after);
    diff.unified_diff().header(&old, &format!("b/{name}")).to_string()
}
